#include <arrow/record_batch.h>
#include <parquet/arrow/writer.h>

#include <algorithm>
#include <optional>
#include <thread>
#include <tuple>

#include "interchange/format/arrow_bridge.h"
#include "interchange/format/arrow_streams.h"
#include "interchange/format/encoder_threads.h"
#include "interchange/format/writer.h"
#include "interchange_loader/interchange_library.h"

namespace colonnade::interchange {
namespace {

// A first batch that is smaller is also the last, and not worth a thread.
constexpr size_t kLeastBytesForThreads = size_t{256} << 10;

// A row group stays in memory until it is complete. Its pages get half of the limit, and take up to four times the size
// of their values.
size_t row_group_bytes() { return std::min(int64_t{128} << 20, interchange_loader::file_memory_limit() / 2 / 4); }

// The dictionaries share the other half. Building one takes many times its size, and a small one no less than 128 kB.
void limit_dictionaries(parquet::WriterProperties::Builder& pages, int columns) {
  constexpr int64_t kTimesItsSize = 32;
  const int64_t share = std::min(int64_t{512} << 20, interchange_loader::file_memory_limit() / 2) / columns;
  pages.dictionary_pagesize_limit(std::min(share / kTimesItsSize, parquet::DEFAULT_DICTIONARY_PAGE_SIZE_LIMIT));
  if (share < int64_t{128} << 10) pages.disable_dictionary();
}

// Dictionaries and statistics each copy a value, and neither is of use for such long ones.
bool has_huge_values(const ArrayBuffer& column) {
  constexpr size_t kHugeBytes = size_t{1} << 20;
  return column.children().empty() && column.values().size() > kHugeBytes * column.length();
}

class ParquetWriter final : public Writer {
 public:
  ParquetWriter(Output& output, std::span<const Field> fields, FileCompression compression, int64_t row_group_rows,
                int threads)
      : sink_(std::make_shared<ArrowSink>(output)),
        schema_(to_arrow(fields)),
        most_group_rows_(row_group_rows),
        thread_count_(std::min({threads, schema_->num_fields(), int(std::thread::hardware_concurrency())})) {
    pages_.memory_pool(sink_->pool())
        ->compression(arrow_compression(compression, arrow::Compression::LZ4))
        ->max_row_group_length(INT64_MAX)
        ->enable_store_decimal_as_integer()
        ->enable_page_checksum();
    limit_dictionaries(pages_, schema_->num_fields());
    // The index of pages stays in memory to the end, and is of little use where a column has few pages in a group.
    if (row_group_bytes() / schema_->num_fields() < parquet::kDefaultDataPageSize) pages_.disable_write_page_index();
  }

  ~ParquetWriter() override {
    rows_added_.Wait();  // It still needs the other threads.
    if (rows_added_.status().IsOutOfMemory()) std::ignore = writer_.release();
    sink_->abandon();
  }

  void write(std::vector<ArrayBuffer>& columns) override {
    size_t bytes = 0;
    for (const ArrayBuffer& column : columns) bytes += column.size_in_bytes();
    encode([&] {
      if (writer_ == nullptr) open(columns, bytes >= kLeastBytesForThreads);
      await_rows();
      const auto batch = to_arrow(schema_, columns);
      if (!held_.empty()) held_.swap(columns);
      for (int64_t first = 0; first < batch->num_rows();) {
        await_rows();
        // Only a group's end writes to the output, so that stays on this thread.
        if (group_rows_ % most_group_rows_ == 0 || group_bytes_ >= row_group_bytes()) {
          sink_->check(writer_->NewBufferedRowGroup());
          group_rows_ = group_bytes_ = 0;
        }
        const auto rows = batch->Slice(first, most_group_rows_ - group_rows_);
        first += rows->num_rows();
        group_rows_ += rows->num_rows();
        group_bytes_ += bytes * rows->num_rows() / batch->num_rows();
        const auto add_rows = [writer = writer_.get(), rows] { return writer->WriteRecordBatch(*rows); };
        rows_added_ =
            held_.empty() ? arrow::Future<>::MakeFinished(add_rows()) : sink_->check(threads_->Submit(add_rows));
      }
      if (held_.empty()) await_rows();
    });
  }

  void finish() override {
    encode([&] {
      if (writer_ == nullptr) open({}, false);
      await_rows();
      sink_->check(writer_->Close());
    });
    sink_->flush();
  }

  uint64_t bytes_written() const override { return sink_->position(); }

 private:
  template <class Step>
  void encode(Step step) try {
    sink_->guard(step);
  } catch (const std::bad_alloc&) {
    // Its destructor would go on to close the columns that it left half changed, and crash. So its memory is lost.
    std::ignore = writer_.release();
    throw;
  }

  void await_rows() {
    if (threads_) threads_->help_with(rows_added_);
    sink_->check(rows_added_.status());
  }

  void open(std::span<const ArrayBuffer> first_batch, bool is_large) {
    for (int i = 0; i < std::ssize(first_batch); ++i) {
      const std::string& name = schema_->field(i)->name();
      if (has_huge_values(first_batch[i])) pages_.disable_dictionary(name)->disable_statistics(name);
    }
    parquet::ArrowWriterProperties::Builder arrays;
    arrays.store_schema();
    // One of them only waits for the others, and the caller makes up for that.
    if (is_large && thread_count_ > 1) threads_.emplace(thread_count_);
    if (threads_ && threads_->GetCapacity() > 1) {
      arrays.set_use_threads(true)->set_executor(&*threads_);
      held_.assign(first_batch.begin(), first_batch.end());
    }
    writer_ =
        sink_->check(parquet::arrow::FileWriter::Open(*schema_, sink_->pool(), sink_, pages_.build(), arrays.build()));
  }

  std::shared_ptr<ArrowSink> sink_;
  std::shared_ptr<arrow::Schema> schema_;
  int64_t most_group_rows_;
  int thread_count_;
  parquet::WriterProperties::Builder pages_;
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
  std::vector<ArrayBuffer> held_;          // What the threads encode. Empty without them.
  std::optional<EncoderThreads> threads_;  // They end before the writer and the buffers that they work on.
  arrow::Future<> rows_added_ = arrow::Future<>::MakeFinished();
  int64_t group_rows_ = 0;
  size_t group_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Writer> open_parquet_writer(Output& output, std::span<const Field> fields, FileCompression compression,
                                            int64_t row_group_rows, int threads) {
  return std::make_unique<ParquetWriter>(output, fields, compression, row_group_rows, threads);
}

}  // namespace colonnade::interchange
