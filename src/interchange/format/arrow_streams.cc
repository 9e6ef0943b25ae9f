#include "interchange/format/arrow_streams.h"

#include <arrow/buffer.h>
#include <arrow/util/future.h>

#include <cstdlib>
#include <utility>

#include "interchange/data/describe.h"
#include "interchange/io/reader.h"
#include "interchange_loader/interchange_library.h"
#include "pg/boundary.h"

namespace colonnade::interchange {
namespace {

constexpr size_t kSmallWriteBytes = size_t{64} * 1024;

// libparquet turns some statuses into the text of another, so only their words tell them apart.
bool says(const arrow::Status& status, std::string_view words) {
  return status.message().find(words) != std::string::npos;
}

// The system had none to give, and not because a damaged length asked for more than the limit.
bool is_out_of_memory(const arrow::Status& status) {
  constexpr std::string_view kBeforeSize = "alloc of size ";
  const size_t found = status.message().find(kBeforeSize);
  if (found == std::string::npos) return says(status, "not enough memory");
  return std::strtoll(&status.message()[found + kBeforeSize.size()], nullptr, 10) <=
         interchange_loader::file_memory_limit();
}

// Anyone refused it: the system, a capped pool, or a check of the size.
bool was_refused_memory(const arrow::Status& status) { return status.IsOutOfMemory() || says(status, "Out of memory"); }

}  // namespace

std::string sentence(const arrow::Status& status) {
  constexpr size_t kMaxLength = 500;
  std::string text = printable(status.message().substr(0, kMaxLength));
  text.erase(text.find_last_not_of(". \n") + 1);
  return text + '.';
}

// The many small buffers of a wide file leave holes in the heap, which the allocator would keep for the whole session.
ArrowStream::~ArrowStream() {
  constexpr int64_t kMostKeptBytes = int64_t{64} << 20;
  if (counted_.max_memory() > kMostKeptBytes) arrow::system_memory_pool()->ReleaseUnused();
}

void ArrowStream::check(const arrow::Status& status) {
  if (failure_) std::rethrow_exception(failure_);
  if (!status.ok()) throw_error(status);
}

ArrowSource::ArrowSource(Input& input)
    : input_(input), capped_(ArrowStream::pool(), interchange_loader::file_memory_limit()) {}

void ArrowSource::count_reads_from_now() { read_budget_ = interchange_loader::file_memory_limit(); }

std::string ArrowSource::read_range(uint64_t offset, size_t size) {
  std::string bytes(size, 0);
  bytes.resize(input_.read(offset, bytes));
  return bytes;
}

std::span<char> ArrowSource::hold_range(int64_t offset, int64_t size) {
  const int64_t resume = std::exchange(position_, offset);
  held_ = check(Read(size));
  held_offset_ = offset;
  position_ = resume;
  return {held_->mutable_data_as<char>(), static_cast<size_t>(held_->size())};
}

// The client's input cannot be read twice, so what is held is not asked for again.
size_t ArrowSource::read_at_position(std::span<char> out) {
  size_t held = 0;
  if (held_ != nullptr && position_ >= held_offset_ && position_ - held_offset_ < held_->size()) {
    held = std::string_view(*held_).copy(out.data(), out.size(), position_ - held_offset_);
    if (held == out.size()) return held;
  }
  return held + input_.read(position_ + held, out.subspan(held));
}

arrow::Result<int64_t> ArrowSource::GetSize() {
  int64_t size = 0;
  ARROW_RETURN_NOT_OK(relay([&] { size = static_cast<int64_t>(input_.size()); }));
  return size;
}

arrow::Result<int64_t> ArrowSource::Read(int64_t size, void* out) {
  if (size < 0) return arrow::Status::Invalid("a length is negative");
  int64_t count = 0;
  const std::span bytes(static_cast<char*>(out), size);
  ARROW_RETURN_NOT_OK(relay([&] {
    if (size > read_budget_) throw_over_limit();
    count = static_cast<int64_t>(read_at_position(bytes));
  }));
  read_budget_ -= count;
  position_ += count;
  ran_out_ |= count < size;
  return count;
}

arrow::Result<std::shared_ptr<arrow::Buffer>> ArrowSource::Read(int64_t size) {
  ARROW_ASSIGN_OR_RAISE(auto buffer, arrow::AllocateResizableBuffer(size, pool()));
  ARROW_ASSIGN_OR_RAISE(const int64_t count, Read(size, buffer->mutable_data()));
  ARROW_RETURN_NOT_OK(buffer->Resize(count, false));
  return std::shared_ptr<arrow::Buffer>(std::move(buffer));
}

arrow::Future<std::shared_ptr<arrow::Buffer>> ArrowSource::ReadAsync(const arrow::io::IOContext& /*context*/,
                                                                     int64_t position, int64_t size,
                                                                     bool allow_short_read) {
  return arrow::Future<std::shared_ptr<arrow::Buffer>>::MakeFinished(ReadAt(position, size, allow_short_read));
}

arrow::Future<std::shared_ptr<arrow::Buffer>> ArrowSource::ReadAsync(const arrow::io::IOContext& context,
                                                                     int64_t position, int64_t size) {
  return ReadAsync(context, position, size, true);
}

arrow::Status ArrowSource::Seek(int64_t position) {
  if (position < 0) return arrow::Status::Invalid("an offset is negative");
  position_ = position;
  return arrow::Status::OK();
}

void ArrowSource::throw_damaged(const std::string& cause) const {
  throw Error{.code = ERRCODE_BAD_COPY_FILE_FORMAT, .message = input_.name() + " is damaged", .detail = cause};
}

void ArrowSource::throw_truncated(const std::string& cause) const {
  throw Error{.code = ERRCODE_BAD_COPY_FILE_FORMAT, .message = input_.name() + " is truncated", .detail = cause};
}

void ArrowSource::throw_encrypted() const {
  throw Error{.code = ERRCODE_FEATURE_NOT_SUPPORTED,
              .message = input_.name() + " is encrypted",
              .hint = "Write a copy without encryption, with a tool that has the keys."};
}

void ArrowSource::throw_over_limit() const { throw over_memory_limit(input_); }

void ArrowSource::throw_error(const arrow::Status& status) const {
  if (is_out_of_memory(status)) throw std::bad_alloc();
  if (was_refused_memory(status)) throw_over_limit();
  if (status.IsNotImplemented()) {
    throw Error{.code = ERRCODE_FEATURE_NOT_SUPPORTED,
                .message = input_.name() + " uses a feature that is not supported",
                .detail = sentence(status)};
  }
  if (ran_out_) throw_truncated(sentence(status));
  throw_damaged(sentence(status));
}

void ArrowSink::flush() {
  output_->write(small_writes_);
  small_writes_.clear();
}

arrow::Status ArrowSink::Write(const void* data, int64_t size) {
  position_ += size;
  if (output_ == nullptr) return arrow::Status::OK();
  return relay([&] {
    const std::string_view bytes(static_cast<const char*>(data), size);
    if (small_writes_.size() + bytes.size() > kSmallWriteBytes) flush();
    if (bytes.size() > kSmallWriteBytes) {
      output_->write(bytes);
    } else {
      small_writes_ += bytes;
    }
  });
}

void ArrowSink::throw_error(const arrow::Status& status) const {
  if (is_out_of_memory(status) || was_refused_memory(status)) throw std::bad_alloc();
  throw Error{.code = status.IsNotImplemented() ? ERRCODE_FEATURE_NOT_SUPPORTED : ERRCODE_DATA_EXCEPTION,
              .message = "could not encode the rows",
              .detail = sentence(status)};
}

arrow::Compression::type arrow_compression(FileCompression compression, arrow::Compression::type lz4) {
  switch (compression) {
    case FileCompression::kZstd: return arrow::Compression::ZSTD;
    case FileCompression::kLz4: return lz4;
    case FileCompression::kSnappy: return arrow::Compression::SNAPPY;
    case FileCompression::kGzip: return arrow::Compression::GZIP;
    case FileCompression::kBrotli: return arrow::Compression::BROTLI;
    default: return arrow::Compression::UNCOMPRESSED;
  }
}

}  // namespace colonnade::interchange
