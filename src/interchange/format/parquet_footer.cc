// The footer is a struct in Thrift's compact protocol. Its schema is a tree, listed depth first, where each element
// states its number of children.
#include "interchange/format/parquet_footer.h"

#include <utility>

namespace colonnade::interchange {
namespace {

enum ThriftType : uint8_t {
  kStop,
  kTrue,
  kFalse,
  kByte,
  kI16,
  kI32,
  kI64,
  kDouble,
  kBinary,
  kList,
  kSet,
  kMap,
  kStruct
};

enum FooterField : uint8_t { kVersion = 1, kSchema, kRowCount, kRowGroups };
enum ElementField : uint8_t {
  kPhysicalType = 1,
  kTypeLength,
  kRepetition,
  kName,
  kChildCount,
  kConvertedType,
  kLogicalType = 10
};

constexpr uint8_t kSizeFollows = 15;  // In a list's header.
constexpr int kChunkListDepth = 2;    // Inside the list of row groups, and one of those.
constexpr int kMaxThriftDepth = 32;

struct Malformed {};

class FooterParser {
 public:
  FooterParser(std::string_view bytes, size_t most_entries) : rest_(bytes), most_entries_(most_entries) {}

  Footer parse() {
    const std::string_view start = rest_;
    read_struct([&](int16_t id, uint8_t type) {
      if (id != kSchema || type != kList) return skip_field(type, 0);
      if (!footer_.before_schema.empty()) throw Malformed{};  // libparquet would go by the second schema.
      footer_.before_schema = read_since(start);
      read_schema();
      footer_.after_schema = rest_;
    });
    if (footer_.before_schema.empty()) throw Malformed{};
    return std::move(footer_);
  }

 private:
  struct ListHeader {
    uint64_t size;
    uint8_t type;
  };

  std::string_view read_since(std::string_view start) const { return start.substr(0, start.size() - rest_.size()); }

  void read_schema() {
    for (uint64_t left = read_list_header().size; left > 0; --left) {
      const SchemaElement element = read_element();
      if (++footer_.entries <= most_entries_) footer_.schema.push_back(element);
    }
  }

  SchemaElement read_element() {
    const std::string_view start = rest_;
    SchemaElement element;
    read_struct([&](int16_t id, uint8_t type) {
      if (type == kI32) {
        const int32_t value = read_signed();
        if (id == kPhysicalType) element.physical_type = value;
        if (id == kTypeLength) element.type_length = value;
        if (id == kRepetition) element.repetition = value;
        if (id == kChildCount) element.children = value;
        if (id == kConvertedType) element.converted_type = value;
      } else if (id == kName && type == kBinary) {
        element.name = read_bytes(read_varint());
      } else if (id == kLogicalType && type == kStruct) {
        read_struct([&](int16_t member, uint8_t member_type) {
          element.logical_type = member;
          skip_field(member_type, kChunkListDepth + 1);
        });
      } else {
        skip_field(type, 0);
      }
    });
    element.encoded = read_since(start);
    return element;
  }

  template <class ReadField>
  void read_struct(ReadField read_field) {
    int16_t id = 0;
    for (uint8_t header = read_byte(); header % 16 != kStop; header = read_byte()) {
      id = static_cast<int16_t>(header / 16 != 0 ? id + header / 16 : read_signed());
      read_field(id, header % 16);
    }
  }

  ListHeader read_list_header() {
    const uint8_t header = read_byte();
    return {.size = header / 16 == kSizeFollows ? read_varint() : header / 16,
            .type = static_cast<uint8_t>(header % 16)};
  }

  // A boolean field has its value in its type.
  void skip_field(uint8_t type, int depth) {
    if (type != kTrue && type != kFalse) skip_value(type, depth);
  }

  void skip_value(uint8_t type, int depth) {
    if (depth > kMaxThriftDepth) throw Malformed{};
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
        for (ListHeader list = read_list_header(); list.size > 0; --list.size) {
          skip_value(list.type, depth + 1);
          if (depth <= kChunkListDepth) ++footer_.entries;
        }
        break;
      case kStruct: read_struct([&](int16_t /*id*/, uint8_t member) { skip_field(member, depth + 1); }); break;
      default: throw Malformed{};  // Parquet uses neither sets nor maps.
    }
  }

  std::string_view read_bytes(uint64_t count) {
    if (count > rest_.size()) throw Malformed{};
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

  int32_t read_signed() {
    const auto zigzag = static_cast<uint32_t>(read_varint());
    return static_cast<int32_t>(zigzag >> 1 ^ -(zigzag & 1));
  }

  std::string_view rest_;
  size_t most_entries_;
  Footer footer_;
};

void put_varint(std::string& out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
  out += static_cast<char>(value);
}

void put_signed(std::string& out, int32_t value) { put_varint(out, static_cast<uint32_t>(value << 1 ^ value >> 31)); }

// In the long form, which doesn't depend on the field before.
void put_field_header(std::string& out, uint8_t id, ThriftType type) {
  out += static_cast<char>(type);
  put_signed(out, id);
}

void put_integer_field(std::string& out, uint8_t id, std::optional<int32_t> value, ThriftType type = kI32) {
  if (!value) return;
  put_field_header(out, id, type);
  put_signed(out, *value);
}

void put_element(std::string& out, const SchemaElement& element) {
  out += element.encoded;
  if (!element.encoded.empty()) return;
  put_integer_field(out, kPhysicalType, element.physical_type);
  put_integer_field(out, kTypeLength, element.type_length);
  put_integer_field(out, kRepetition, element.repetition);
  put_field_header(out, kName, kBinary);
  put_varint(out, element.name.size());
  out += element.name;
  if (!element.is_leaf()) put_integer_field(out, kChildCount, element.children);
  put_integer_field(out, kConvertedType, element.converted_type);
  out += static_cast<char>(kStop);
}

void put_elements(std::string& out, std::span<const SchemaElement> elements) {
  out += static_cast<char>(kSizeFollows * 16 + kStruct);
  put_varint(out, elements.size());
  for (const SchemaElement& element : elements) put_element(out, element);
}

}  // namespace

std::optional<Footer> parse_footer(std::string_view bytes, size_t most_entries) {
  try {
    return FooterParser(bytes, most_entries).parse();
  } catch (const Malformed&) {
    return std::nullopt;
  }
}

std::string footer_with_schema(const Footer& footer, std::span<const SchemaElement> schema) {
  std::string out(footer.before_schema);
  put_elements(out, schema);
  out += footer.after_schema;
  return out;
}

std::string footer_of_only(std::span<const SchemaElement> schema) {
  std::string out;
  put_integer_field(out, kVersion, 1);
  put_field_header(out, kSchema, kList);
  put_elements(out, schema);
  put_integer_field(out, kRowCount, 0, kI64);
  put_field_header(out, kRowGroups, kList);
  put_elements(out, {});
  out += static_cast<char>(kStop);
  return out;
}

}  // namespace colonnade::interchange
