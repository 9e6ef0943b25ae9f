// Reads Thrift's compact protocol, in which a Parquet file describes itself.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

namespace colonnade::interchange::thrift {

enum Type : uint8_t { kStop, kTrue, kFalse, kByte, kI16, kI32, kI64, kDouble, kBinary, kList, kSet, kMap, kStruct };

inline constexpr uint8_t kSizeFollows = 15;  // In a list's header.

struct Malformed {};

// Its methods throw Malformed rather than read past the bytes.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }
  std::string_view read_since(std::string_view start) const { return start.substr(0, start.size() - rest_.size()); }
  // The members of the outer lists that have been skipped.
  size_t entries_skipped() const { return entries_skipped_; }

  // `read_field(id, type)` must read or skip the field.
  template <class ReadField>
  void read_struct(ReadField read_field) {
    int16_t id = 0;
    for (uint8_t header = read_byte(); header % 16 != kStop; header = read_byte()) {
      id = static_cast<int16_t>(header / 16 != 0 ? id + header / 16 : read_signed());
      read_field(id, static_cast<uint8_t>(header % 16));
    }
  }

  // For a field or a member that must be a struct. `read_field` returns false to have a field skipped.
  template <class ReadField>
  void read_fields(uint8_t type, ReadField read_field) {
    require(type == kStruct);
    read_struct([&](int16_t id, uint8_t member) {
      if (!read_field(id, member)) skip_field(member);
    });
  }

  // `read_member(type)` must read or skip it.
  template <class ReadMember>
  void read_list(uint8_t type, ReadMember read_member) {
    require(type == kList);
    const uint8_t header = read_byte();
    for (uint64_t left = header / 16 == kSizeFollows ? read_varint() : header / 16; left > 0; --left)
      read_member(static_cast<uint8_t>(header % 16));
  }

  // These return true, for read_fields().
  template <class Integer>
  bool read(uint8_t type, Integer& out) {
    require(type >= kI16 && type <= kI64);
    out = static_cast<Integer>(read_signed());
    return true;
  }
  bool read(uint8_t type, std::string_view& out) {
    require(type == kBinary);
    out = read_bytes(read_varint());
    return true;
  }
  template <class T>
  bool read(uint8_t type, std::optional<T>& out) {
    return read(type, out.emplace());
  }

  // A boolean field has its value in its type.
  void skip_field(uint8_t type, int depth = 0) {
    if (type != kTrue && type != kFalse) skip_value(type, depth);
  }
  void skip_value(uint8_t type, int depth = 0) {
    constexpr int kChunkListDepth = 2;  // Inside the list of row groups, and one of those.
    constexpr int kMaxDepth = 32;
    require(depth <= kMaxDepth);
    switch (type) {
      case kTrue:
      case kFalse:
      case kByte: read_bytes(1); break;
      case kI16:
      case kI32:
      case kI64: read_varint(); break;
      case kDouble: read_bytes(sizeof(double)); break;
      case kBinary: read_bytes(read_varint()); break;
      case kList:
        read_list(type, [&](uint8_t member) {
          skip_value(member, depth + 1);
          if (depth <= kChunkListDepth) ++entries_skipped_;
        });
        break;
      case kStruct: read_struct([&](int16_t /*id*/, uint8_t member) { skip_field(member, depth + 1); }); break;
      default: throw Malformed{};  // Parquet uses neither sets nor maps.
    }
  }

  std::string_view read_bytes(uint64_t count) {
    require(count <= rest_.size());
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }
  uint8_t read_byte() { return read_bytes(1)[0]; }
  uint64_t read_varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const uint8_t byte = read_byte();
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    throw Malformed{};
  }
  int64_t read_signed() {
    const uint64_t zigzag = read_varint();
    return static_cast<int64_t>(zigzag >> 1 ^ -(zigzag & 1));
  }

  static void require(bool holds) {
    if (!holds) throw Malformed{};
  }

 private:
  std::string_view rest_;
  size_t entries_skipped_ = 0;
};

}  // namespace colonnade::interchange::thrift
