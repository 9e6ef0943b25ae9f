#include "interchange/import/staged_column.h"

#include <algorithm>
#include <utility>

#include "interchange/data/decimal.h"
#include "interchange/data/temporal.h"
#include "interchange/import/word_casts.h"
#include "pg/boundary.h"

extern "C" {
#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "varatt.h"
}

namespace colonnade::interchange {
namespace {

constexpr int kMaxWordDigits = 18;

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

int64_t word_of(Datum datum, int length) {
  const int unused_bits = 64 - 8 * length;
  return static_cast<int64_t>(datum << unused_bits) >> unused_bits;
}

}  // namespace

bool StagedColumn::stage_array(const FileCursor::Column& source, Form_pg_attribute attribute, int64_t first,
                               int64_t count) try {
  if (source.field == nullptr || source.field->is_nested()) return false;
  nulls_.resize(count);
  has_nulls_ = source.array->load_nulls(first, count, nulls_.data());
  longest_ = 0;
  const Kind kind = source.field->kind;
  if (kind == Kind::kText || kind == Kind::kBinary || kind == Kind::kUuid)
    return stage_strings(source, attribute, first);
  if (source.array->layout != Layout::kFixed && source.array->layout != Layout::kBits) return false;
  if (kind == Kind::kDecimal) return stage_scaled(source, attribute, first);
  if (kind == Kind::kTimestamp && source.field->width == Int96::kWidth) return stage_int96(source, attribute, first);
  return attribute->attbyval && source.field->width <= 8 && stage_words(source, attribute, first);
} catch (const Error&) {
  return false;  // A bad offset, which the converters will find again and can place.
}

void StagedColumn::load_words(const Array& array, int64_t first) {
  words_.resize(nulls_.size());
  array.load_integers(first, std::ssize(words_), words_.data());
  if (!has_nulls_) return;
  for (size_t i = 0; i < words_.size(); ++i) words_[i] = nulls_[i] != 0 ? 0 : words_[i];
}

bool StagedColumn::stage_words(const FileCursor::Column& source, Form_pg_attribute attribute, int64_t first) {
  form_ = Form::kWords;
  load_words(*source.array, first);
  if (!source.may_round && has_finer_than_sql(words_, *source.field)) return false;
  return convert_words(words_, *source.field, attribute->atttypid, attribute->atttypmod);
}

bool StagedColumn::stage_int96(const FileCursor::Column& source, Form_pg_attribute attribute, int64_t first) {
  form_ = Form::kWords;
  words_.assign(nulls_.size(), 0);
  for (int64_t i = 0; i < std::ssize(words_); ++i) {
    if (nulls_[i] != 0) continue;
    const Int96 value(source.array->bytes(first + i));
    const std::optional<int64_t> micros = to_micros(value);
    if (!micros || (value.nanos % 1000 != 0 && !source.may_round)) return false;
    words_[i] = *micros;
  }
  Field in_micros = *source.field;
  in_micros.ticks_per_second = USECS_PER_SEC;
  return convert_words(words_, in_micros, attribute->atttypid, attribute->atttypmod);
}

bool StagedColumn::stage_scaled(const FileCursor::Column& source, Form_pg_attribute attribute, int64_t first) {
  form_ = Form::kScaled;
  scale_ = source.field->scale;
  const auto declared = declared_digits(attribute->atttypmod);
  if (attribute->atttypid != NUMERICOID || scale_ < 0 || scale_ > kMaxWordDigits) return false;
  if (declared && declared->scale != scale_) return false;

  words_.resize(nulls_.size());
  for (int64_t i = 0; i < std::ssize(words_); ++i) {
    const std::optional<int64_t> word = nulls_[i] != 0 ? 0 : decimal_word(source.array->bytes(first + i));
    if (!word) return false;
    words_[i] = *word;
  }
  int64_t limit = 1;
  for (int i = 0; i < (declared ? std::min(declared->precision, kMaxWordDigits) : kMaxWordDigits); ++i) limit *= 10;
  return all_between(words_, 1 - limit, limit - 1);
}

bool StagedColumn::stage_strings(const FileCursor::Column& source, Form_pg_attribute attribute, int64_t first) {
  const Oid type = attribute->atttypid;
  const Kind kind = source.field->kind;
  const bool is_text = (type == TEXTOID || type == VARCHAROID) && kind != Kind::kUuid;
  const bool is_raw = (type == BYTEAOID && kind == Kind::kBinary) || (type == UUIDOID && kind == Kind::kUuid);
  if (!is_text && !is_raw) return false;

  const Array& array = *source.array;
  if (array.layout == Layout::kOffsets) {
    stage_adjacent(array, first);
  } else if (!stage_codes(array, first)) {
    stage_scattered(array, first);
  }
  if (!is_text) return true;
  // A string of more bytes may still have few enough characters, which the cast will find.
  const bool may_be_too_long = attribute->atttypmod >= 0 && std::cmp_greater(longest_ + VARHDRSZ, attribute->atttypmod);
  return !may_be_too_long && holds_server_text();
}

void StagedColumn::stage_adjacent(const Array& array, int64_t first) {
  form_ = Form::kAdjacent;
  heap_ = array.heaps[0];
  words_.resize(nulls_.size() + 1);
  array.load_integers(first, std::ssize(words_), words_.data());
  uint64_t longest = 0;  // Huge if an offset goes backwards.
  for (size_t i = 0; i < nulls_.size(); ++i) longest = std::max<uint64_t>(longest, words_[i + 1] - words_[i]);
  if (longest > heap_.size() || words_.front() < 0 || words_.front() > words_.back() ||
      words_.back() > std::ssize(heap_)) {
    throw_out_of_bounds();
  }
  longest_ = longest;
}

bool StagedColumn::stage_codes(const Array& array, int64_t first) {
  if (array.layout != Layout::kDictionary) return false;
  const Array& dictionary = array.children[0];
  // Going through a dictionary for each slice must not cost much more than the rows do.
  if (dictionary.length > 4 * std::ssize(nulls_)) return false;
  load_words(array, first);
  if (!all_between(words_, 0, dictionary.length - 1)) return false;
  if (load_strings(dictionary, 0, dictionary.length, nullptr)) return false;
  form_ = Form::kCodes;
  codes_.assign(words_.begin(), words_.end());
  return true;
}

void StagedColumn::stage_scattered(const Array& array, int64_t first) {
  form_ = Form::kScattered;
  has_nulls_ = load_strings(array, first, std::ssize(nulls_), nulls_.data());
}

bool StagedColumn::load_strings(const Array& array, int64_t first, int64_t count, uint8_t* nulls) {
  strings_.resize(count);
  bool any_null = false;
  size_t longest = 0;
  for (int64_t i = 0; i < count; ++i) {
    const Cell value(array, first + i);
    const bool is_null = value.is_null();
    if (nulls != nullptr) nulls[i] = is_null ? 1 : 0;
    any_null |= is_null;
    strings_[i] = is_null ? std::string_view() : value.bytes();
    longest = std::max(longest, strings_[i].size());
  }
  longest_ = longest;
  return any_null;
}

bool StagedColumn::holds_server_text() const {
  if (form_ != Form::kAdjacent) return std::ranges::all_of(strings_, is_server_text);
  if (is_ascii(heap_.substr(words_.front(), words_.back() - words_.front()))) return true;
  for (size_t row = 0; row < nulls_.size(); ++row) {
    if (nulls_[row] == 0 && !is_server_text(adjacent_value(row))) return false;
  }
  return true;
}

void StagedColumn::begin_datums(Form_pg_attribute attribute) {
  form_ = attribute->attbyval ? Form::kWords : Form::kAdjacent;
  datum_length_ = attribute->attlen;
  nulls_.clear();
  has_nulls_ = false;
  longest_ = 0;
  words_.assign(form_ == Form::kAdjacent ? 1 : 0, 0);
  copies_.clear();
}

void StagedColumn::add_datum(NullableDatum datum) {
  nulls_.push_back(datum.isnull ? 1 : 0);
  has_nulls_ |= datum.isnull;
  if (form_ == Form::kWords) {
    words_.push_back(datum.isnull ? 0 : word_of(datum.value, datum_length_));
    return;
  }
  if (!datum.isnull) {
    std::string_view bytes(DatumGetPointer(datum.value), std::max<int>(datum_length_, 0));
    if (datum_length_ < 0) {
      varlena* value = PG_DETOAST_DATUM_PACKED(datum.value);
      bytes = {VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value)};
    }
    copies_ += bytes;
    longest_ = std::max(longest_, bytes.size());
  }
  words_.push_back(std::ssize(copies_));
  heap_ = copies_;
}

void StagedColumn::append_to(codec::ColumnBuilder& builder, uint32_t first, uint32_t count) const {
  const uint8_t* nulls = has_nulls_ ? &nulls_[first] : nullptr;
  if (form_ == Form::kWords) return builder.append_words(std::span(words_).subspan(first, count), nulls);
  if (form_ == Form::kScaled) return builder.append_scaled(std::span(words_).subspan(first, count), scale_, nulls);
  if (form_ == Form::kCodes) return builder.append_coded(strings_, std::span(codes_).subspan(first, count), nulls);
  if (form_ == Form::kAdjacent) {
    return builder.append_adjacent(heap_, std::span(words_).subspan(first, count + 1), nulls);
  }
  for (uint32_t row = first; row < first + count; ++row) {
    if (nulls_[row] != 0) {
      builder.append_null();
    } else {
      builder.append_bytes(strings_[row]);
    }
  }
}

}  // namespace colonnade::interchange
