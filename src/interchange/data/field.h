// A column of a file, or a part of a nested one, without the details of its layout in memory.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace colonnade::interchange {

// A file whose types nest deeper than this is refused.
inline constexpr int kMaxNesting = 60;

enum class Kind : uint8_t {
  kNull,
  kBool,
  kSigned,
  kUnsigned,
  kFloat,
  kDecimal,  // A little-endian integer, to be divided by 10^scale.
  kText,
  kJson,
  kBinary,
  kUuid,
  kDate,       // Days since 1970, or milliseconds where the width is 8.
  kTime,       // Ticks since midnight.
  kTimestamp,  // Ticks since 1970.
  kDuration,   // Ticks.
  kInterval,   // Its width tells which of the four layouts in data/temporal.h it has.
  kList,       // One child.
  kMap,        // One child, a struct of key and value.
  kStruct,
  kUnion,
};

struct Field {
  std::string name;  // In UTF-8, if the file is sound.
  Kind kind = Kind::kNull;
  bool nullable = true;
  int width = 0;  // The bytes of a value, where that is fixed.
  int precision = 0;
  int scale = 0;
  int64_t ticks_per_second = 0;
  bool zoned = false;     // A timestamp that is an instant, not a wall-clock time.
  std::string type_name;  // Arrow's name for the type, for messages.
  std::string sql_type;   // The type that the column had, if we exported it.
  std::vector<Field> children;

  bool is_nested() const { return kind >= Kind::kList; }
};

}  // namespace colonnade::interchange
