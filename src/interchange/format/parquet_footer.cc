// The footer is a struct in Thrift's compact protocol. Its schema is a tree, listed depth first, where each element
// states its number of children.
#include "interchange/format/parquet_footer.h"

#include <utility>

#include "interchange/parquet/thrift.h"

namespace colonnade::interchange {
namespace {

using enum thrift::Type;
using thrift::kSizeFollows;
using thrift::Malformed;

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

class FooterParser {
 public:
  FooterParser(std::string_view bytes, size_t most_entries) : in_(bytes), most_entries_(most_entries) {}

  Footer parse() {
    const std::string_view start = in_.rest();
    in_.read_struct([&](int16_t id, uint8_t type) {
      if (id != kSchema || type != kList) return in_.skip_field(type);
      if (!footer_.before_schema.empty()) throw Malformed{};  // libparquet would go by the second schema.
      footer_.before_schema = in_.read_since(start);
      in_.read_list(type, [this](uint8_t /*type*/) {
        const SchemaElement element = read_element();
        if (++footer_.entries <= most_entries_) footer_.schema.push_back(element);
      });
      footer_.after_schema = in_.rest();
    });
    if (footer_.before_schema.empty()) throw Malformed{};
    footer_.entries += in_.entries_skipped();
    return std::move(footer_);
  }

 private:
  SchemaElement read_element() {
    const std::string_view start = in_.rest();
    SchemaElement element;
    in_.read_fields(kStruct, [&](int16_t id, uint8_t type) {
      if (type == kI32 && id == kPhysicalType) return in_.read(type, element.physical_type);
      if (type == kI32 && id == kTypeLength) return in_.read(type, element.type_length);
      if (type == kI32 && id == kRepetition) return in_.read(type, element.repetition);
      if (type == kI32 && id == kChildCount) return in_.read(type, element.children);
      if (type == kI32 && id == kConvertedType) return in_.read(type, element.converted_type);
      if (type == kBinary && id == kName) return in_.read(type, element.name);
      if (type != kStruct || id != kLogicalType) return false;
      in_.read_fields(type, [&](int16_t member, uint8_t /*type*/) {
        element.logical_type = member;
        return false;
      });
      return true;
    });
    element.encoded = in_.read_since(start);
    return element;
  }

  thrift::Reader in_;
  size_t most_entries_;
  Footer footer_;
};

void put_varint(std::string& out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
  out += static_cast<char>(value);
}

void put_signed(std::string& out, int32_t value) { put_varint(out, static_cast<uint32_t>(value << 1 ^ value >> 31)); }

// In the long form, which doesn't depend on the field before.
void put_field_header(std::string& out, uint8_t id, thrift::Type type) {
  out += static_cast<char>(type);
  put_signed(out, id);
}

void put_integer_field(std::string& out, uint8_t id, std::optional<int32_t> value, thrift::Type type = kI32) {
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
