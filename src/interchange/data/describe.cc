#include "interchange/data/describe.h"

#include <array>
#include <charconv>

#include "interchange/data/decimal.h"
#include "interchange/data/temporal.h"

extern "C" {
#include "mb/pg_wchar.h"
}

namespace colonnade::interchange {
namespace {

constexpr size_t kMaxLength = 100;

std::string hex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text = "\\x";
  for (const unsigned char byte : bytes) text += {kDigits[byte / 16], kDigits[byte % 16]};
  return text;
}

template <class Float>
std::string shortest(Float value) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), value).ptr};
}

std::string decimal(std::string_view bytes, int scale) {
  if (scale <= 0 || scale > kMaxDecimal256Digits) return decimal_text(bytes, scale).data();
  std::string text = decimal_text(bytes, 0).data();
  const size_t sign = text[0] == '-' ? 1 : 0;
  while (text.size() <= sign + scale) text.insert(sign, "0");
  return text.insert(text.size() - scale, ".");
}

std::string start_of(std::string_view bytes, std::string (*show)(std::string_view)) {
  return show(bytes.substr(0, kMaxLength)) + (bytes.size() > kMaxLength ? "..." : "");
}

template <class Describe>
std::string joined(int64_t count, Describe describe_part) {
  std::string text;
  for (int64_t i = 0; i < count; ++i) {
    if (text.size() > kMaxLength) return text + ", ...";
    text += (i == 0 ? "" : ", ") + describe_part(i);
  }
  return text;
}

std::string list(const Field& element, const Cell::Elements& elements) {
  return "[" + joined(elements.count, [&](int64_t i) { return describe(element, elements[i]); }) + "]";
}

std::string members(const Field& field, Cell value) {
  const auto member = [&](int64_t i) {
    return printable(field.children[i].name) + ": " + describe(field.children[i], value.member(i));
  };
  return "{" + joined(std::ssize(field.children), member) + "}";
}

}  // namespace

std::string printable(std::string_view utf8) {
  std::string text;
  while (!utf8.empty()) {
    const bool as_it_is = GetDatabaseEncoding() == PG_UTF8 || !IS_HIGHBIT_SET(utf8[0]);
    const int length = as_it_is ? pg_encoding_verifymbchar(PG_UTF8, utf8.data(), static_cast<int>(utf8.size())) : -1;
    text += length > 0 ? std::string(utf8.substr(0, length)) : hex(utf8.substr(0, 1));
    utf8.remove_prefix(length > 0 ? length : 1);
  }
  return text;
}

std::string describe(const Field& field, Cell value) {
  if (value.is_null()) return "NULL";
  switch (field.kind) {
    case Kind::kBool: return value.integer() != 0 ? "true" : "false";
    case Kind::kSigned: return std::to_string(value.integer());
    case Kind::kUnsigned: return unsigned_text(value.bytes()).data();
    case Kind::kFloat: return field.width == 8 ? shortest(value.real()) : shortest(static_cast<float>(value.real()));
    case Kind::kDecimal: return decimal(value.bytes(), field.scale);
    case Kind::kText:
    case Kind::kJson: return '"' + start_of(value.bytes(), printable) + '"';
    case Kind::kTimestamp:
      if (field.width == Int96::kWidth) {
        const Int96 parts(value.bytes());
        return std::to_string(parts.nanos) + " ns into Julian day " + std::to_string(parts.julian_day);
      }
      [[fallthrough]];
    case Kind::kDate:
    case Kind::kTime:
    case Kind::kDuration: return std::to_string(value.integer()) + " as " + field.type_name;
    case Kind::kList:
    case Kind::kMap: return list(field.children[0], value.elements());
    case Kind::kVariant:
    case Kind::kStruct: return members(field, value);
    case Kind::kUnion: return describe(field.children[value.variant_index()], value.variant());
    default: return start_of(value.bytes(), hex);
  }
}

}  // namespace colonnade::interchange
