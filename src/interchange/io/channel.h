// Where a file's bytes come from and go to. All of it is ordinary C++.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace colonnade::interchange {

struct ByteRange {
  uint64_t offset = 0;
  uint64_t length = 0;
};

class Input {
 public:
  // This many bytes at the start can always be read again.
  static constexpr size_t kHeadSize = 8;

  virtual ~Input() = default;

  // For messages: `file "/tmp/a.parquet"`.
  virtual std::string name() const = 0;
  // Fills `out` unless the input ends, and returns the number of bytes. Until size() is called, reads go forward only.
  virtual size_t read(uint64_t offset, std::span<char> out) = 0;
  virtual uint64_t size() = 0;
  // Whether each read has a long way to go, so that it pays to announce them.
  virtual bool is_remote() const { return false; }
  // Tells apart versions that FoundFile could not.
  virtual size_t version() { return 0; }
  // These will be read soon, after those of the call before. What earlier calls announced is no longer needed.
  virtual void expect(std::span<const ByteRange> /*ranges*/) {}
  // Releases what only the server can release. Not needed after an error.
  virtual void close() {}

  uint64_t bytes_read() const { return bytes_read_; }

 protected:
  uint64_t bytes_read_ = 0;
};

class Output {
 public:
  // Discards what was written, as far as it can, unless commit() was called.
  virtual ~Output() = default;

  virtual void write(std::string_view bytes) = 0;
  virtual void commit() = 0;
};

}  // namespace colonnade::interchange
