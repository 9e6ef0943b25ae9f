#pragma once

#include <cstdint>

namespace colonnade::codec {

enum class Compression : uint8_t { kNone, kLz4, kZstd };
enum class Effort : uint8_t { kFull, kFast };
enum class BloomMode : uint8_t { kAuto, kOff, kOn };

struct EncodeOptions {
  Compression compression = Compression::kZstd;  // For small blocks, where it clearly beats every other encoding.
  int compression_level = 1;
  Effort effort = Effort::kFull;
  uint32_t sample_rows = 2048;  // 0 tries every encoding on all rows.
  BloomMode bloom = BloomMode::kAuto;
};

}  // namespace colonnade::codec
