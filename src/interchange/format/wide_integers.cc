// A flatbuffer is tables and lists that point to each other with 32-bit offsets. A table begins with the distance to a
// directory of 16-bit words: two sizes, then the offset of each member, or zero where it has its default.
#include "interchange/format/wide_integers.h"

#include <cstring>

#include "interchange/data/array.h"
#include "interchange/data/decimal.h"

namespace colonnade::interchange {
namespace {

// The numbers of members in Arrow's tables.
constexpr int kSchemaOfMessage = 2;
constexpr int kSchemaOfFooter = 1;
constexpr int kFieldsOfSchema = 1;
constexpr int kTypeCodeOfField = 2;
constexpr int kTypeOfField = 3;
constexpr int kChildrenOfField = 5;
constexpr int kWidthOfType = 0;  // In bits for an integer, and in bytes for fixed binary.
constexpr int kIsSignedOfInteger = 1;

constexpr uint8_t kIntegerCode = 2;
constexpr uint8_t kFixedBinaryCode = 15;
constexpr int32_t kWidth = 16;
constexpr size_t kAbsent = 0;

struct Malformed {};

}  // namespace

class WideIntegers::Flatbuffer {
 public:
  explicit Flatbuffer(std::span<const char> bytes) : bytes_(bytes), reads_left_(16 * bytes.size()) {}

  template <class T>
  T at(size_t position) {
    // Tables that share their children could make a small buffer a huge tree.
    if (position > bytes_.size() || sizeof(T) > bytes_.size() - position || reads_left_-- == 0) throw Malformed{};
    return load<T>(&bytes_[position]);
  }
  size_t follow(size_t position) { return position + at<uint32_t>(position); }

  // The position of the member itself.
  size_t member(size_t table, int number) {
    const size_t directory = table - at<int32_t>(table);
    const size_t entry = (2 + number) * sizeof(uint16_t);
    const uint16_t offset = entry < at<uint16_t>(directory) ? at<uint16_t>(directory + entry) : 0;
    return offset == 0 ? kAbsent : table + offset;
  }
  template <class T>
  T scalar(size_t table, int number) {
    const size_t position = member(table, number);
    return position == kAbsent ? 0 : at<T>(position);
  }
  // The position of the table or list that the member points to.
  size_t target(size_t table, int number) {
    const size_t position = table == kAbsent ? kAbsent : member(table, number);
    return position == kAbsent ? kAbsent : follow(position);
  }

 private:
  std::span<const char> bytes_;
  size_t reads_left_;
};

WideIntegers::WideIntegers(std::span<char> flatbuffer, Holder holder) {
  try {
    Flatbuffer buffer(flatbuffer);
    const size_t schema =
        buffer.target(buffer.follow(0), holder == Holder::kMessage ? kSchemaOfMessage : kSchemaOfFooter);
    std::vector<size_t> path;
    search(buffer, buffer.target(schema, kFieldsOfSchema), path);
  } catch (const Malformed&) {
    found_.clear();
  }
  // Only now, since fields may share the table of their type.
  for (const Found& found : found_) {
    flatbuffer[found.type_code_position] = kFixedBinaryCode;
    std::memcpy(&flatbuffer[found.width_position], &kWidth, sizeof(kWidth));
  }
}

void WideIntegers::search(Flatbuffer& buffer, size_t list, std::vector<size_t>& path) {
  if (list == kAbsent || path.size() > kMaxNesting) return;
  const auto count = buffer.at<uint32_t>(list);
  for (size_t i = 0; i < count; ++i) {
    path.push_back(i);
    const size_t field = buffer.follow(list + (1 + i) * sizeof(uint32_t));
    const size_t type = buffer.target(field, kTypeOfField);
    if (type != kAbsent && buffer.scalar<uint8_t>(field, kTypeCodeOfField) == kIntegerCode &&
        buffer.scalar<int32_t>(type, kWidthOfType) == 8 * kWidth) {
      found_.push_back({.path = path,
                        .type_code_position = buffer.member(field, kTypeCodeOfField),
                        .width_position = buffer.member(type, kWidthOfType),
                        .is_signed = buffer.scalar<uint8_t>(type, kIsSignedOfInteger) != 0});
    }
    search(buffer, buffer.target(field, kChildrenOfField), path);
    path.pop_back();
  }
}

void WideIntegers::restore(std::vector<Field>& fields) const {
  for (const Found& found : found_) {
    Field* field = nullptr;
    for (const size_t index : found.path) {
      std::vector<Field>& level = field == nullptr ? fields : field->children;
      if (index < level.size()) field = &level[index];  // Run-end encoding has a level that fields lack.
    }
    if (field == nullptr || field->kind != Kind::kBinary || field->width != kWidth) continue;
    field->kind = found.is_signed ? Kind::kDecimal : Kind::kUnsigned;
    field->precision = kMaxInt128Digits;
    field->type_name = found.is_signed ? "int128" : "uint128";
  }
}

}  // namespace colonnade::interchange
