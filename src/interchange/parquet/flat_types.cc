#include "interchange/parquet/flat_types.h"

#include <array>

namespace colonnade::interchange {
namespace {

// These have Parquet's numbers.
enum Logical : int16_t {
  kNoType,
  kString,
  kEnum = 4,
  kDecimal,
  kDate,
  kTime,
  kTimestamp,
  kInteger = 10,
  kJson = 12,
  kUuid = 14
};
enum Converted : int32_t {
  kUtf8,
  kOldEnum = 4,
  kOldDecimal,
  kOldDate,
  kUint8 = 11,
  kUint64 = 14,
  kInt64 = 18,
  kOldJson
};
enum Repetition : int32_t { kRequired, kOptional };

struct Annotation {
  int16_t type = kNoType;
  int32_t scale = 0;
  int32_t precision = 0;
  bool flag = true;  // Of an integer that it is signed, and of a time that it is in UTC.
  int64_t ticks_per_second = 0;
};

Annotation read_annotation(thrift::Reader& in, uint8_t type) {
  Annotation note;
  const auto read_unit = [&](int16_t unit, uint8_t /*type*/) {
    note.ticks_per_second = unit == 1 ? 1000 : unit == 2 ? 1'000'000 : unit == 3 ? 1'000'000'000 : 0;
    return false;
  };
  in.read_fields(type, [&](int16_t member, uint8_t member_type) {
    note.type = member;
    in.read_fields(member_type, [&](int16_t id, uint8_t detail) {
      if (detail == thrift::kFalse) note.flag = false;
      if (member == kDecimal && id <= 2) return in.read(detail, id == 1 ? note.scale : note.precision);
      if ((member != kTime && member != kTimestamp) || id != 2) return false;
      in.read_fields(detail, read_unit);
      return true;
    });
    return true;
  });
  return note;
}

// Readers disagree on the old annotations of times, so those stay unknown.
Annotation from_converted(int32_t converted, Annotation note) {
  constexpr int16_t kUnknown = -1;
  note.flag = converted < kUint8 || converted > kUint64;
  note.type = converted == kUtf8 || converted == kOldEnum  ? kString
              : converted == kOldDecimal                   ? kDecimal
              : converted == kOldDate                      ? kDate
              : converted >= kUint8 && converted <= kInt64 ? kInteger
              : converted == kOldJson                      ? kJson
                                                           : Logical{kUnknown};
  return note;
}

bool describe_integer(Field& field, const Annotation& note) {
  const bool is_wide = field.width == sizeof(int64_t);
  if (note.type == kNoType || note.type == kInteger) field.kind = note.flag ? Kind::kSigned : Kind::kUnsigned;
  if (note.type == kDate && !is_wide) field.kind = Kind::kDate;
  if (note.type == kTime && is_wide == (note.ticks_per_second > 1000)) field.kind = Kind::kTime;
  if (note.type == kTimestamp && is_wide) field.kind = Kind::kTimestamp;
  if (note.type != kTime && note.type != kTimestamp) return field.kind != Kind::kNull;
  field.ticks_per_second = note.ticks_per_second;
  (note.type == kTime ? field.is_utc : field.zoned) = note.flag;
  return field.kind != Kind::kNull && note.ticks_per_second > 0;
}

bool describe_decimal(Field& field, Physical physical, const Annotation& note) {
  constexpr int kWidest = 16;
  const int most_digits = physical == Physical::kInt32 ? 9 : physical == Physical::kInt64 ? 18 : 38;
  const bool fits = physical == Physical::kInt32 || physical == Physical::kInt64 ||
                    (physical == Physical::kFixedBytes && field.width <= kWidest);
  field.kind = Kind::kDecimal;
  field.precision = note.precision;
  field.scale = note.scale;
  if (physical == Physical::kFixedBytes) field.width = kWidest;
  return fits && note.precision > 0 && note.precision <= most_digits && note.scale >= 0 && note.scale <= note.precision;
}

// False for a type that we leave to libparquet.
bool describe(Field& field, Physical physical, const Annotation& note) {
  if (note.type == kDecimal) return describe_decimal(field, physical, note);
  switch (physical) {
    case Physical::kInt32:
    case Physical::kInt64: return describe_integer(field, note);
    case Physical::kBoolean: field.kind = Kind::kBool; break;
    case Physical::kInt96: field.kind = Kind::kTimestamp; break;
    case Physical::kFloat:
    case Physical::kDouble: field.kind = Kind::kFloat; break;
    case Physical::kByteArray:
      field.kind = note.type == kNoType ? Kind::kBinary : note.type == kJson ? Kind::kJson : Kind::kText;
      return note.type == kNoType || note.type == kString || note.type == kEnum || note.type == kJson;
    case Physical::kFixedBytes:
      field.kind = note.type == kUuid ? Kind::kUuid : Kind::kBinary;
      return note.type == kNoType || (note.type == kUuid && field.width == 16);
  }
  return note.type == kNoType;
}

}  // namespace

SchemaNode read_schema_node(thrift::Reader& in) {
  constexpr std::array kWidths = {0, 4, 8, 12, 4, 8, 0};
  constexpr std::array kNames = {"boolean", "int32", "int64", "int96", "float", "double", "byte array", "fixed bytes"};
  SchemaNode node;
  std::optional<uint32_t> physical;
  std::optional<int32_t> converted;
  std::optional<Annotation> annotation;
  Annotation old_digits;
  int32_t length = 0;
  int32_t repetition = -1;
  std::string_view name;
  in.read_fields(thrift::kStruct, [&](int16_t id, uint8_t type) {
    switch (id) {
      case 1: return in.read(type, physical);
      case 2: return in.read(type, length);
      case 3: return in.read(type, repetition);
      case 4: return in.read(type, name);
      case 5: return in.read(type, node.children);
      case 6: return in.read(type, converted);
      case 7: return in.read(type, old_digits.scale);
      case 8: return in.read(type, old_digits.precision);
      case 9: return in.read(type, node.field.id);
      case 10: annotation = read_annotation(in, type); return true;
      default: return false;
    }
  });
  node.field.name = name;
  node.is_leaf = node.children == 0 && physical.has_value();
  thrift::Reader::require(node.children >= 0);
  if (!node.is_leaf || *physical >= kNames.size() || (repetition != kRequired && repetition != kOptional)) return node;
  node.column.physical = static_cast<Physical>(*physical);
  if (node.column.physical == Physical::kFixedBytes && length <= 0) return node;
  node.field.width = node.column.stored_width = *physical < kWidths.size() ? kWidths[*physical] : length;
  node.field.nullable = repetition == kOptional;
  node.field.type_name = kNames[*physical];
  if (!annotation && converted) annotation = from_converted(*converted, old_digits);
  node.column.is_flat = describe(node.field, node.column.physical, annotation.value_or(Annotation{}));
  return node;
}

}  // namespace colonnade::interchange
