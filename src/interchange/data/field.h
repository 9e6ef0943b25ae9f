// A column of a file, or a part of a nested one, without the details of its layout in memory.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace colonnade {
struct Error;
}

namespace colonnade::interchange {

// A column whose types nest deeper than this cannot be read.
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
  kTimestamp,  // Ticks since 1970, or an Int96 where the width is 12.
  kDuration,   // Ticks.
  kInterval,   // Its width tells which of the four layouts in data/temporal.h it has.
  kList,       // One child.
  kMap,        // One child, a struct of key and value.
  kStruct,
  kUnion,
  kVariant,  // Parquet's. Its children are those of the struct that stores it.
};

// How days before 15 October 1582 are counted.
enum class Calendar : uint8_t {
  kGregorian,
  kJulian,
  kJulianInLocalTime,  // Times before 1900 also depend on the writer's idea of a zone's history.
};

struct Field {
  std::string name;  // In UTF-8, if the file is sound.
  int id = 0;        // Iceberg's, or 0.
  Kind kind = Kind::kNull;
  bool nullable = true;
  int width = 0;  // The bytes of a value, where that is fixed.
  int precision = 0;
  int scale = 0;
  int64_t ticks_per_second = 0;
  bool zoned = false;   // A timestamp that is an instant, not a wall-clock time.
  bool is_utc = false;  // A time or timestamp that its writer may have meant either way. As an instant, it is in UTC.
  Calendar calendar = Calendar::kGregorian;
  bool is_tuple = false;      // A struct whose names don't tell its members apart.
  bool has_one_null = false;  // A variant whose writer stores NULL as the variant's own null.
  std::string type_name;      // Arrow's name for the type, for messages.
  std::string sql_type;       // The type that the column had, if we exported it.
  std::vector<Field> children;

  // These are about a whole column.
  bool is_from_folder = false;           // Its one value is in the name of a folder.
  bool is_dispensable = false;           // A load need not have a place for it.
  std::shared_ptr<const Error> problem;  // If it cannot be read. Then only its name is known.

  bool is_nested() const { return kind >= Kind::kList; }
};

}  // namespace colonnade::interchange
