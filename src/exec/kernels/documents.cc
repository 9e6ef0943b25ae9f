// jsonb: members, elements and containment.
#include "exec/kernels/documents.h"

#include "pg/boundary.h"

extern "C" {
#include "utils/fmgroids.h"
#include "varatt.h"
}

namespace colonnade::exec {

using codec::Document;
using codec::JsonType;
using Value = codec::JsonValue;

// The server keeps a number in a document with the length word that it came with, which may be a short one.
std::optional<codec::Scaled<int64_t>> number_in(const Value& value) {
  const size_t header = value.bytes.empty() || VARATT_IS_1B(value.bytes.data()) ? VARHDRSZ_SHORT : VARHDRSZ;
  return value.bytes.size() > header ? codec::numeric_to_int64(value.bytes.substr(header)) : std::nullopt;
}

std::string_view as_document(const Value& value, Arena& arena) {
  if (value.type == JsonType::kContainer) return value.bytes;
  const auto head = codec::scalar_head(value);
  char* bytes = arena.allocate(sizeof head + value.bytes.size(), 1);
  std::ranges::copy(value.bytes, std::ranges::copy(bytes_of(head), bytes).out);
  return {bytes, sizeof head + value.bytes.size()};
}

std::string_view number_as_document(std::string_view numeric, Arena& arena) {
  char* number = arena.allocate(VARHDRSZ + numeric.size(), 1);
  codec::store(number, codec::jsonb::number_head(VARHDRSZ + numeric.size()));
  numeric.copy(number + VARHDRSZ, numeric.size());
  return as_document({JsonType::kNumber, {number, VARHDRSZ + numeric.size()}}, arena);
}

std::string_view decimal_text(codec::Scaled<int64_t> number, Arena& arena) {
  std::array<char, 24> text{};
  char* first = text.end();
  uint64_t left = number.unscaled < 0 ? -static_cast<uint64_t>(number.unscaled) : number.unscaled;
  for (int place = 0; left > 0 || place <= number.scale; left /= 10) {
    *--first = static_cast<char>('0' + left % 10);
    if (++place == number.scale) *--first = '.';
  }
  if (number.unscaled < 0) *--first = '-';
  return arena.copy({first, text.end()});
}

namespace {

// Nothing for what is left to PostgreSQL.
std::optional<std::string_view> as_text(const Value& value, Arena& arena) {
  if (value.type == JsonType::kString) return value.bytes;
  if (value.type == JsonType::kContainer) return std::nullopt;
  if (value.type != JsonType::kNumber) return arena.copy(value.type == JsonType::kTrue ? "true" : "false");
  const auto number = number_in(value);
  return number && number->scale <= codec::kMaxScale ? std::optional(decimal_text(*number, arena)) : std::nullopt;
}

std::optional<Value> member(const Document& document, const Vector& keys, uint32_t row) {
  return document.find(keys.bytes[row]);
}

std::optional<Value> element(const Document& document, const Vector& places, uint32_t row) {
  const int64_t place = places.words[row] + (places.words[row] < 0 ? document.size() : 0);
  if (document.is_object() || place < 0 || place >= document.size()) return std::nullopt;
  return document[place];
}

template <auto kFind, bool kAsText>
Result extract(const Call& call) {
  auto* nulls = call.arena.filled<uint8_t>(call.size, 1);
  auto* results = call.arena.filled(call.size, call.arena.copy(""));
  for (uint32_t row = 0; row < call.size; ++row) {
    call[0].prefetch_ahead_of(row);
    const auto value = call.is_null(row) ? std::nullopt : kFind(Document(call[0].bytes[row]), call[1], row);
    if (!value || (value->type == JsonType::kNull && kAsText)) continue;
    const auto result = kAsText ? as_text(*value, call.arena) : as_document(*value, call.arena);
    result ? void(results[row] = *result) : call.leave(row);
    nulls[row] = 0;
  }
  Vector vector = Vector::of_bytes(results, call.size);
  if (std::memchr(nulls, 1, call.size) != nullptr) vector.nulls = nulls;
  return vector;
}

class Containment {
 public:
  bool has_declined() const { return has_declined_; }

  bool holds(const Document& whole, const Document& part, int depth = 0) {
    constexpr int kMostDepth = 16;
    has_declined_ = has_declined_ || depth > kMostDepth;
    if (has_declined_ || whole.is_object() != part.is_object() || (whole.is_scalar() && !part.is_scalar()))
      return false;
    for (uint32_t i = 0; i < part.size(); ++i) {
      check_interrupts();
      const auto found = part.is_object() ? whole.find(part[i].bytes) : std::nullopt;
      if (!(found ? covers(*found, part.value(i), depth) : has_element(whole, part[i], depth))) return false;
    }
    return true;
  }

  bool has_element(const Document& array, const Value& wanted, int depth = 0) {
    for (uint32_t i = 0; !array.is_object() && i < array.size(); ++i) {
      if (covers(array[i], wanted, depth)) return true;
    }
    return false;
  }

 private:
  bool covers(const Value& whole, const Value& part, int depth) {
    if (whole.type != part.type) return false;
    if (part.type == JsonType::kContainer) return holds(Document(whole.bytes), Document(part.bytes), depth + 1);
    if (part.type != JsonType::kNumber || whole.bytes == part.bytes) return whole.bytes == part.bytes;
    const auto a = without_trailing_zeros(number_in(whole));
    const auto b = without_trailing_zeros(number_in(part));
    has_declined_ = has_declined_ || !a || !b;
    return a == b;
  }

  static std::optional<std::pair<int64_t, int>> without_trailing_zeros(std::optional<codec::Scaled<int64_t>> number) {
    if (!number) return std::nullopt;
    for (; number->scale > 0 && number->unscaled % 10 == 0; --number->scale) number->unscaled /= 10;
    return {{number->unscaled, number->scale}};
  }

  bool has_declined_ = false;
};

template <size_t kWhole>
Result contains(const Call& call) {
  Containment test;
  const Vector results = generate(call, [&](uint32_t row) {
    return !call.is_null(row) && test.holds(Document(call[kWhole].bytes[row]), Document(call[1 - kWhole].bytes[row]));
  });
  return test.has_declined() ? Result() : results;
}

Result has_key(const Call& call) {
  return generate(call, [&](uint32_t row) {
    if (call.is_null(row)) return false;
    const Document document(call[0].bytes[row]);
    return document.find(call[1].bytes[row]) ||
           Containment().has_element(document, {JsonType::kString, call[1].bytes[row]});
  });
}

}  // namespace

std::optional<Kernel> find_document_kernel(Oid function) {
  // The text of an array of huge numbers may be too long to make.
  const auto for_text = [](auto run) { return Kernel{.run = run, .costly = true, .lengthens = true}; };
  switch (function) {
    case F_JSONB_OBJECT_FIELD: return Kernel{extract<member, false>, false, true};
    case F_JSONB_ARRAY_ELEMENT: return Kernel{extract<element, false>, false, true};
    case F_JSONB_OBJECT_FIELD_TEXT: return for_text(extract<member, true>);
    case F_JSONB_ARRAY_ELEMENT_TEXT: return for_text(extract<element, true>);
    case F_JSONB_CONTAINS: return Kernel{contains<0>, true, true};
    case F_JSONB_CONTAINED: return Kernel{contains<1>, true, true};
    case F_JSONB_EXISTS: return Kernel{has_key, false, true};
    default: return std::nullopt;
  }
}

}  // namespace colonnade::exec
