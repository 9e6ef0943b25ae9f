#include <arrow/record_batch.h>
#include <arrow/util/thread_pool.h>
#include <parquet/arrow/writer.h>

#include <algorithm>
#include <csignal>
#include <mutex>

#include "interchange/format/arrow_bridge.h"
#include "interchange/format/arrow_streams.h"
#include "interchange/format/writer.h"

namespace colonnade::interchange {
namespace {

// A row group stays in memory until it is complete.
constexpr size_t kMaxRowGroupBytes = size_t{128} << 20;
// A first batch that is smaller is also the last, and not worth a thread.
constexpr size_t kLeastBytesForThreads = size_t{256} << 10;

// Columns share a budget, since building a dictionary takes many times its size.
int64_t dictionary_bytes_for(int columns) {
  constexpr int64_t kAllColumns = int64_t{16} << 20;
  return std::min(kAllColumns / columns, parquet::DEFAULT_DICTIONARY_PAGE_SIZE_LIMIT);
}

// A new thread inherits the mask of its maker, and the server's signal handlers must not run on it.
class BlockedSignals {
 public:
  BlockedSignals() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

class ParquetWriter final : public Writer {
 public:
  ParquetWriter(Output& output, std::span<const Field> fields, FileCompression compression, int64_t row_group_rows,
                int threads)
      : sink_(std::make_shared<ArrowSink>(output)),
        schema_(to_arrow(fields)),
        thread_count_(std::min({threads, schema_->num_fields(), int(std::thread::hardware_concurrency())})) {
    pages_.memory_pool(arrow::system_memory_pool())
        ->compression(arrow_compression(compression, arrow::Compression::LZ4))
        ->max_row_group_length(row_group_rows)
        ->dictionary_pagesize_limit(dictionary_bytes_for(schema_->num_fields()))
        ->enable_store_decimal_as_integer()
        ->enable_page_checksum();
  }

  ~ParquetWriter() override { sink_->abandon(); }

  void write(std::span<const ArrayBuffer> columns) override {
    size_t bytes = 0;
    for (const ArrayBuffer& column : columns) bytes += column.size_in_bytes();
    sink_->guard([&] {
      if (writer_ == nullptr) open(bytes >= kLeastBytesForThreads);
      if (group_bytes_ >= kMaxRowGroupBytes) {
        sink_->check(writer_->NewBufferedRowGroup());
        group_bytes_ = 0;
      }
      const uint64_t position = sink_->position();
      sink_->check(writer_->WriteRecordBatch(*to_arrow(schema_, columns)));
      // Bytes come out only when a group ends, here at its limit of rows.
      if (sink_->position() != position) group_bytes_ = 0;
    });
    group_bytes_ += bytes;
  }

  void finish() override {
    sink_->guard([&] {
      if (writer_ == nullptr) open(false);
      sink_->check(writer_->Close());
    });
    sink_->flush();
  }

  uint64_t bytes_written() const override { return sink_->position(); }

 private:
  void open(bool is_large) {
    parquet::ArrowWriterProperties::Builder arrays;
    arrays.store_schema();
    if (is_large && thread_count_ > 1) {
      start_threads();
      arrays.set_use_threads(true)->set_executor(threads_.get());
    }
    writer_ = sink_->check(
        parquet::arrow::FileWriter::Open(*schema_, arrow::system_memory_pool(), sink_, pages_.build(), arrays.build()));
  }

  // The pool starts a thread whenever a task finds all the others busy. So these tasks wait until all have begun.
  void start_threads() {
    const BlockedSignals blocked;
    threads_ = sink_->check(arrow::internal::ThreadPool::Make(thread_count_));
    const auto gate = std::make_shared<std::mutex>();
    const std::lock_guard closed(*gate);
    for (int i = 0; i < thread_count_; ++i)
      sink_->check(threads_->Spawn([gate] { const std::lock_guard pass(*gate); }));
  }

  std::shared_ptr<ArrowSink> sink_;
  std::shared_ptr<arrow::Schema> schema_;
  int thread_count_;
  parquet::WriterProperties::Builder pages_;
  std::shared_ptr<arrow::internal::ThreadPool> threads_;
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
  size_t group_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Writer> open_parquet_writer(Output& output, std::span<const Field> fields, FileCompression compression,
                                            int64_t row_group_rows, int threads) {
  return std::make_unique<ParquetWriter>(output, fields, compression, row_group_rows, threads);
}

}  // namespace colonnade::interchange
