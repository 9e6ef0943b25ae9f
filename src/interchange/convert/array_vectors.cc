#include "interchange/convert/array_vectors.h"

#include <algorithm>
#include <array>
#include <utility>

#include "interchange/convert/word_casts.h"
#include "interchange/data/decimal.h"
#include "interchange/data/temporal.h"
#include "pg/boundary.h"
#include "vector/scaled.h"
#include "vector/value_lengths.h"

extern "C" {
#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "varatt.h"
}

namespace colonnade::interchange {
namespace {

// Without a zero byte, which text cannot hold.
bool is_ascii(std::string_view bytes) {
  constexpr uint64_t kOnes = 0x0101010101010101;
  uint64_t suspect = 0;
  for (; bytes.size() >= sizeof(uint64_t); bytes.remove_prefix(sizeof(uint64_t))) {
    const auto word = load<uint64_t>(bytes.data());
    suspect |= word | (word - kOnes);
  }
  for (const unsigned char byte : bytes) suspect |= byte | static_cast<uint8_t>(byte - 1);
  return (suspect & kOnes << 7) == 0;
}

bool is_server_text(std::string_view bytes) {
  if (is_ascii(bytes)) return true;
  return GetDatabaseEncoding() == PG_UTF8 && bytes.size() < MaxAllocSize &&
         pg_encoding_verifymbstr(PG_UTF8, bytes.data(), static_cast<int>(bytes.size())) == std::ssize(bytes);
}

// Some rows of an array, and the column that they are for.
struct Slice {
  const SourceColumn& source;
  Form_pg_attribute attribute;
  int64_t first;
  uint32_t count;
  uint8_t* nulls;
  bool has_nulls;
  Arena& arena;

  std::span<int64_t> unset_words() const { return {arena.array<int64_t>(count), count}; }
  Vector with_nulls(Vector vector) const {
    vector.nulls = has_nulls ? nulls : nullptr;
    return vector;
  }
};

std::span<int64_t> load_words(const Slice& slice) {
  const std::span<int64_t> words = slice.unset_words();
  slice.source.array->load_integers(slice.first, slice.count, words.data());
  const uint8_t* __restrict nulls = slice.nulls;
  if (!slice.has_nulls) return words;
  for (size_t i = 0; i < words.size(); ++i) words[i] = nulls[i] != 0 ? 0 : words[i];
  return words;
}

std::optional<Vector> cast_words(const Slice& slice, std::span<int64_t> words, const Field& field) {
  if (!convert_words(words, field, slice.attribute->atttypid, slice.attribute->atttypmod)) return std::nullopt;
  return slice.with_nulls(Vector::of_words(words.data(), slice.count));
}

std::optional<Vector> read_words(const Slice& slice) {
  const std::span<int64_t> words = load_words(slice);
  if (!slice.source.may_round && has_finer_than_sql(words, *slice.source.field)) return std::nullopt;
  return cast_words(slice, words, *slice.source.field);
}

std::optional<Vector> read_int96(const Slice& slice) {
  const std::span<int64_t> words = slice.unset_words();
  for (uint32_t i = 0; i < slice.count; ++i) {
    words[i] = 0;
    if (slice.nulls[i] != 0) continue;
    const Int96 value(slice.source.array->bytes(slice.first + i));
    const std::optional<int64_t> micros = to_micros(value);
    if (!micros || (value.nanos % 1000 != 0 && !slice.source.may_round)) return std::nullopt;
    words[i] = *micros;
  }
  Field in_micros = *slice.source.field;
  in_micros.ticks_per_second = USECS_PER_SEC;
  return cast_words(slice, words, in_micros);
}

std::optional<Vector> read_decimals(const Slice& slice) {
  const int scale = slice.source.field->scale;
  const auto declared = declared_digits(slice.attribute->atttypmod);
  if (slice.attribute->atttypid != NUMERICOID || scale < 0 || scale > kMaxScale) return std::nullopt;
  if (declared && declared->scale != scale) return std::nullopt;

  const bool is_narrow = slice.source.array->width <= 8;
  const std::span<int64_t> words = is_narrow ? load_words(slice) : slice.unset_words();
  for (uint32_t i = 0; !is_narrow && i < slice.count; ++i) {
    const std::optional<int64_t> word =
        slice.nulls[i] != 0 ? 0 : decimal_word(slice.source.array->bytes(slice.first + i));
    if (!word) return std::nullopt;
    words[i] = *word;
  }
  const int64_t limit = kPowersOfTen[declared ? std::min(declared->precision, kMaxScale) : kMaxScale];
  if (!all_between(words, 1 - limit, limit - 1)) return std::nullopt;
  return slice.with_nulls({.size = slice.count, .form = Form::kScaled, .scale = uint8_t(scale), .words = words.data()});
}

// Strings that follow each other in one buffer. What a NULL row has there is left out.
Vector adjacent_strings(const Slice& slice) {
  const Array& array = *slice.source.array;
  const std::string_view heap = array.heaps[0];
  auto* strings = slice.arena.array<std::string_view>(slice.count);
  std::array<int64_t, kBatchRows + 1> offsets;
  for (uint32_t done = 0; done < slice.count; done += kBatchRows) {
    const uint32_t count = std::min(kBatchRows, slice.count - done);
    array.load_integers(slice.first + done, count + 1, offsets.data());
    if (offsets[0] < 0 || offsets[count] > std::ssize(heap)) throw_out_of_bounds();
    for (uint32_t i = 0; i < count; ++i) {
      if (offsets[i] > offsets[i + 1]) throw_out_of_bounds();
      strings[done + i] = {heap.data() + offsets[i],
                           slice.nulls[done + i] != 0 ? 0 : size_t(offsets[i + 1] - offsets[i])};
    }
  }
  return slice.with_nulls(Vector::of_bytes(strings, slice.count));
}

Vector scattered_strings(const Array& array, int64_t first, uint32_t count, Arena& arena) {
  auto* strings = arena.array<std::string_view>(count);
  auto* nulls = arena.array<uint8_t>(count);
  Vector vector = Vector::of_bytes(strings, count);
  for (uint32_t i = 0; i < count; ++i) {
    const Cell value(array, first + i);
    nulls[i] = value.is_null() ? 1 : 0;
    strings[i] = nulls[i] != 0 ? std::string_view() : value.bytes();
    if (nulls[i] != 0) vector.nulls = nulls;
  }
  return vector;
}

std::optional<Vector> coded_strings(const Slice& slice) {
  if (slice.source.array->layout != ArrayLayout::kDictionary) return std::nullopt;
  const Array& dictionary = slice.source.array->children[0];
  // Going through a dictionary for each slice must not cost much more than the rows do.
  if (dictionary.length > 4 * int64_t{slice.count}) return std::nullopt;
  const std::span<int64_t> codes = load_words(slice);
  if (!all_between(codes, 0, dictionary.length - 1)) return std::nullopt;
  const Vector entries = scattered_strings(dictionary, 0, dictionary.length, slice.arena);
  if (entries.nulls != nullptr) return std::nullopt;
  Vector vector{.size = slice.count, .form = Form::kCodes, .words = codes.data(), .bytes = entries.bytes};
  vector.dictionary = new_dictionary();
  return slice.with_nulls(vector.within({0, dictionary.length - 1}));
}

std::optional<Vector> read_strings(const Slice& slice) {
  const Oid type = slice.attribute->atttypid;
  const Kind kind = slice.source.field->kind;
  const bool is_text = (type == TEXTOID || type == VARCHAROID) && kind != Kind::kUuid;
  const bool is_raw = (type == BYTEAOID && kind == Kind::kBinary) || (type == UUIDOID && kind == Kind::kUuid);
  if (!is_text && !is_raw) return std::nullopt;

  const Array& array = *slice.source.array;
  const bool adjacent = array.layout == ArrayLayout::kOffsets;
  std::optional<Vector> vector = adjacent ? adjacent_strings(slice) : coded_strings(slice);
  if (array.layout == ArrayLayout::kStrings)
    vector = slice.with_nulls(
        Vector::of_bytes(reinterpret_cast<const std::string_view*>(array.values) + slice.first, slice.count));
  if (!vector) vector = scattered_strings(array, slice.first, slice.count, slice.arena);
  if (!is_text) return vector;
  // A string of more bytes may still have few enough characters, which the cast will find.
  const int32 typmod = slice.attribute->atttypmod;
  if (typmod >= 0 && std::cmp_greater(longest_value(*vector) + VARHDRSZ, typmod)) return std::nullopt;
  const auto strings = strings_in(*vector);
  if (adjacent && is_ascii({strings.front().begin(), strings.back().end()})) return vector;
  return std::ranges::all_of(strings, is_server_text) ? vector : std::nullopt;
}

}  // namespace

std::optional<Vector> vector_of_array(const SourceColumn& source, Form_pg_attribute attribute, int64_t first,
                                      uint32_t count, Arena& arena) try {
  if (source.field == nullptr || source.field->is_nested()) return std::nullopt;
  auto* nulls = arena.array<uint8_t>(count);
  const Slice slice{source, attribute, first, count, nulls, source.array->load_nulls(first, count, nulls), arena};
  const Kind kind = source.field->kind;
  if (kind == Kind::kText || kind == Kind::kBinary || kind == Kind::kUuid) return read_strings(slice);
  if (source.array->layout != ArrayLayout::kFixed && source.array->layout != ArrayLayout::kBits) return std::nullopt;
  if (kind == Kind::kDecimal) return read_decimals(slice);
  if (kind == Kind::kTimestamp && source.field->width == Int96::kWidth) return read_int96(slice);
  return attribute->attbyval && source.field->width <= 8 ? read_words(slice) : std::nullopt;
} catch (const Error&) {
  return std::nullopt;  // A bad offset, which the converters will find again and can place.
}

}  // namespace colonnade::interchange
