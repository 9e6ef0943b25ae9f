// An Input or Output as Arrow's libraries want it, and their failures as our errors.
//
// No exception of ours crosses those libraries, whose destructors would swallow it. A stream keeps it and reports a
// plain failure, and check() throws it again.
#pragma once

#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>
#include <arrow/result.h>
#include <arrow/util/type_fwd.h>

#include <exception>
#include <memory>
#include <string>
#include <thread>
#include <utility>

#include "interchange/format/writer.h"
#include "interchange/io/channel.h"

namespace colonnade::interchange {

// A library's message, as the detail of an error.
std::string sentence(const arrow::Status& status);

class ArrowStream {
 public:
  virtual ~ArrowStream();

  // For the library's buffers, which must not outlive the stream.
  virtual arrow::MemoryPool* pool() { return &counted_; }

  void check(const arrow::Status& status);

  template <class T>
  T check(arrow::Result<T> result) {
    check(result.status());
    return std::move(result).ValueUnsafe();
  }

  // Runs library code that may throw instead of returning a status.
  template <class F>
  auto guard(F&& call) try {
    return call();
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    check(arrow::Status::IOError(error.what()));
    throw;
  }

 protected:
  // Runs our code for the library.
  template <class F>
  arrow::Status relay(F&& call) noexcept {
    if (std::this_thread::get_id() != backend_)
      return arrow::Status::Invalid("I/O on a thread that is not the server's");
    try {
      if (!failure_) call();
    } catch (...) {
      failure_ = std::current_exception();
    }
    return failure_ ? arrow::Status::Cancelled("stopped") : arrow::Status::OK();
  }

  [[noreturn]] virtual void throw_error(const arrow::Status& status) const = 0;

 private:
  arrow::ProxyMemoryPool counted_{arrow::system_memory_pool()};
  std::exception_ptr failure_;
  std::thread::id backend_ = std::this_thread::get_id();
};

class ArrowSource final : public ArrowStream, public arrow::io::RandomAccessFile {
 public:
  explicit ArrowSource(Input& input);

  // Refuses to hold more than colonnade.file_memory_limit.
  arrow::MemoryPool* pool() override { return &capped_; }
  // Applies the same limit to the sum of the next reads, for when the library puts them in memory of its own.
  void count_reads_from_now();
  // Whether a read has asked for more than there is.
  bool ran_out() const { return ran_out_; }
  std::string read_range(uint64_t offset, size_t size);
  // Reads these bytes now, and gives later reads whatever the caller makes of them. It may return fewer.
  std::span<char> hold_range(int64_t offset, int64_t size);

  [[noreturn]] void throw_damaged(const std::string& cause) const;
  [[noreturn]] void throw_truncated(const std::string& cause) const;
  [[noreturn]] void throw_encrypted() const;
  [[noreturn]] void throw_over_limit() const;

  arrow::Result<int64_t> GetSize() override;
  arrow::Result<int64_t> Read(int64_t size, void* out) override;
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t size) override;
  // The default would read on another thread.
  arrow::Future<std::shared_ptr<arrow::Buffer>> ReadAsync(const arrow::io::IOContext& context, int64_t position,
                                                          int64_t size, bool allow_short_read) override;
  arrow::Future<std::shared_ptr<arrow::Buffer>> ReadAsync(const arrow::io::IOContext& context, int64_t position,
                                                          int64_t size) override;
  arrow::Status Seek(int64_t position) override;
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  [[noreturn]] void throw_error(const arrow::Status& status) const override;

  size_t read_at_position(std::span<char> out);

  Input& input_;
  int64_t position_ = 0;
  int64_t read_budget_ = INT64_MAX;
  bool ran_out_ = false;
  arrow::CappedMemoryPool capped_;
  int64_t held_offset_ = 0;
  std::shared_ptr<arrow::Buffer> held_;
};

class ArrowSink final : public ArrowStream, public arrow::io::OutputStream {
 public:
  explicit ArrowSink(Output& output) : output_(&output) {}

  uint64_t position() const { return position_; }
  void flush();
  // A library's writer ends its file when it is destroyed, which after an error would pass a part for the whole.
  void abandon() { output_ = nullptr; }

  arrow::Status Write(const void* data, int64_t size) override;
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  [[noreturn]] void throw_error(const arrow::Status& status) const override;

  Output* output_;
  int64_t position_ = 0;
  std::string small_writes_;
};

// `lz4` is the format's own framing of that algorithm.
arrow::Compression::type arrow_compression(FileCompression compression, arrow::Compression::type lz4);

}  // namespace colonnade::interchange
