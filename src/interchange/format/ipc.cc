#include "interchange/format/ipc.h"

#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>

#include "interchange/format/arrow_reader.h"
#include "interchange/format/wide_integers.h"
#include "interchange/format/writer.h"

namespace colonnade::interchange {
namespace {

arrow::ipc::IpcReadOptions read_options(ArrowSource& source) {
  arrow::ipc::IpcReadOptions options;
  options.memory_pool = source.pool();
  options.use_threads = false;
  return options;
}

class StreamReader final : public ArrowReader {
 public:
  explicit StreamReader(Input& input) : ArrowReader(input) {
    const WideIntegers wide(hold_schema(), WideIntegers::Holder::kMessage);
    reader_ = source_->check(arrow::ipc::RecordBatchStreamReader::Open(source_.get(), read_options(*source_)));
    fields_ = from_arrow(*reader_->schema());
    wide.restore(fields_);
  }

 private:
  // It is the first message, and follows a marker and its length.
  std::span<char> hold_schema() {
    constexpr size_t kPrefixSize = 2 * sizeof(int32_t);
    const std::string prefix = source_->read_range(0, kPrefixSize);
    const int32_t length = prefix.size() == kPrefixSize ? load<int32_t>(prefix.data(), 1) : 0;
    return length > 0 ? source_->hold_range(kPrefixSize, length) : std::span<char>();
  }

  std::shared_ptr<arrow::RecordBatch> read_batch() override {
    auto batch = source_->check(reader_->Next());
    if (batch != nullptr) return batch;
    // The format lets a stream just stop, but that is also what a writer leaves when it dies.
    if (source_->ran_out()) source_->throw_truncated("The stream has no end marker, which its writer adds on closing.");
    if (!source_->read_range(source_->check(source_->Tell()), 1).empty()) {
      source_->throw_damaged("More data follows the end of the stream.");
    }
    return nullptr;
  }

  std::shared_ptr<arrow::ipc::RecordBatchStreamReader> reader_;
};

class FileReader final : public ArrowReader {
 public:
  explicit FileReader(Input& input) : ArrowReader(input) {
    constexpr std::string_view kMagic = "ARROW1";
    if (input.size() < 2 * kMagic.size() ||
        source_->read_range(input.size() - kMagic.size(), kMagic.size()) != kMagic) {
      source_->throw_truncated("It does not end with Arrow's magic bytes.");
    }
    const WideIntegers wide(hold_footer(input.size() - kMagic.size() - sizeof(int32_t)), WideIntegers::Holder::kFooter);
    open();
    fields_ = from_arrow(*reader_->schema());
    wide.restore(fields_);
  }

  void select(const std::vector<int>& fields) override {
    ArrowReader::select(fields);
    if (fields.size() < fields_.size()) open();
  }

 private:
  // Its length follows it, at `end`.
  std::span<char> hold_footer(uint64_t end) {
    const auto length = load<int32_t>(source_->read_range(end, sizeof(int32_t)).data());
    if (length <= 0 || std::cmp_greater(length, end)) source_->throw_damaged("Its footer has an impossible length.");
    return source_->hold_range(static_cast<int64_t>(end) - length, length);
  }

  void open() {
    arrow::ipc::IpcReadOptions options = read_options(*source_);
    options.included_fields = selected_;
    reader_ = source_->check(arrow::ipc::RecordBatchFileReader::Open(source_, options));
  }

  std::shared_ptr<arrow::RecordBatch> read_batch() override {
    if (next_batch_ == reader_->num_record_batches()) return nullptr;
    source_->count_reads_from_now();  // Given only some fields, the reader does not use our pool.
    return source_->check(reader_->ReadRecordBatch(next_batch_++));
  }

  std::shared_ptr<arrow::ipc::RecordBatchFileReader> reader_;
  int next_batch_ = 0;
};

class IpcWriter final : public Writer {
 public:
  IpcWriter(Output& output, std::span<const Field> fields, FileCompression compression, IpcFormat format)
      : sink_(output), schema_(to_arrow(fields)) {
    arrow::ipc::IpcWriteOptions options;
    options.memory_pool = sink_.pool();
    options.use_threads = false;
    options.codec =
        sink_.check(arrow::util::Codec::Create(arrow_compression(compression, arrow::Compression::LZ4_FRAME)));
    writer_ = sink_.check(format == IpcFormat::kFile ? arrow::ipc::MakeFileWriter(&sink_, schema_, options)
                                                     : arrow::ipc::MakeStreamWriter(&sink_, schema_, options));
  }

  ~IpcWriter() override { sink_.abandon(); }

  void write(std::vector<ArrayBuffer>& columns) override {
    sink_.check(writer_->WriteRecordBatch(*to_arrow(schema_, columns)));
  }

  void finish() override {
    sink_.check(writer_->Close());
    sink_.flush();
  }

  uint64_t bytes_written() const override { return sink_.position(); }

 private:
  ArrowSink sink_;
  std::shared_ptr<arrow::Schema> schema_;
  std::shared_ptr<arrow::ipc::RecordBatchWriter> writer_;
};

}  // namespace

std::unique_ptr<Reader> open_ipc_stream_reader(Input& input) { return std::make_unique<StreamReader>(input); }
std::unique_ptr<Reader> open_ipc_file_reader(Input& input) { return std::make_unique<FileReader>(input); }

std::unique_ptr<Writer> open_ipc_writer(Output& output, std::span<const Field> fields, FileCompression compression,
                                        IpcFormat format) {
  return std::make_unique<IpcWriter>(output, fields, compression, format);
}

}  // namespace colonnade::interchange
