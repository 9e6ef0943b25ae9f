#pragma once

#include <cstdint>
#include <optional>

namespace colonnade::codec {

enum class Compression : uint8_t { kNone, kLz4, kZstd };
enum class Effort : uint8_t { kFull, kFast };
enum class BloomMode : uint8_t { kAuto, kOff, kOn };

// How a vector's values become integers and a payload. Stored on disk: never renumbered or reused.
enum class EncodingId : uint8_t {
  kWords = 0,
  kScaledNumeric = 1,
  kMixedNumeric = 2,
  kPlain = 3,
  kDictionary = 4,
  kWordDictionary = 5,
  kAlp = 6,
  kNumbered = 7,
  kAlphabet = 8,
  kFsst = 9,
  kLz4 = 10,
  kZstd = 11,
};

// How those integers are laid out. Stored on disk: never renumbered or reused.
enum class LayoutId : uint8_t {
  kConstant = 0,
  kBitPacking = 1,
  kRunLength = 2,
  kRunMarks = 3,
  kPatched = 4,
  kDelta = 5,
  kStairs = 6,
};

struct EncodeOptions {
  Compression compression = Compression::kZstd;  // For small blocks, where it clearly beats every other encoding.
  int compression_level = 1;
  Effort effort = Effort::kFull;
  uint32_t sample_rows = 2048;  // 0 tries every encoding on all rows.
  BloomMode bloom = BloomMode::kAuto;
  bool keeps_sums = false;        // The values are integers or numerics that a query may add up.
  bool splits_documents = false;  // The bytes are jsonb, whose frequent paths get segments of their own.

  // For tests: used wherever they can hold the values, whatever the size.
  std::optional<EncodingId> forced_encoding;
  std::optional<LayoutId> forced_layout;
};

}  // namespace colonnade::codec
