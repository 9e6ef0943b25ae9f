#pragma once

#include "interchange/parquet/thrift.h"

namespace colonnade::interchange {

// Parquet's mix of repeated and bit-packed runs, for levels, codes and booleans. The bytes are followed by kSlack more.
// Throws thrift::Malformed.
class RunDecoder {
 public:
  // So many words after those that read() gives may be overwritten.
  static constexpr uint32_t kSpareWords = 64;

  RunDecoder() = default;
  RunDecoder(std::string_view bytes, uint32_t width);
  // Bits with no header before them.
  static RunDecoder of_bits(std::string_view bytes);

  void read(int64_t* out, uint32_t count);
  void skip(uint64_t count);
  // Skips them only if they are all in one run of that value.
  bool skip_repeats_of(uint64_t value, uint64_t count);

 private:
  void open_run();

  thrift::Reader in_{{}};
  uint32_t width_ = 0;
  uint64_t left_ = 0;
  uint64_t value_ = 0;
  const uint8_t* packed_ = nullptr;  // Null in a repeated run.
  uint64_t position_ = 0;            // In a packed one.
};

}  // namespace colonnade::interchange
