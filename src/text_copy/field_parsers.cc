#include "text_copy/field_parsers.h"

#include <bit>
#include <charconv>
#include <cmath>

#include "vector/scaled.h"

extern "C" {
#include "catalog/pg_type_d.h"
#include "utils/datetime.h"
#include "utils/timestamp.h"
}

namespace colonnade::text_copy {
namespace {

using Word = std::optional<int64_t>;

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

// Removes it from the front, if it is there.
bool take(std::string_view& text, char byte) {
  const bool is_there = text.starts_with(byte);
  text.remove_prefix(is_there ? 1 : 0);
  return is_there;
}

// Appends the leading digits to `number`, and returns how many there were. Past 19 in all it wraps around.
int take_digits(std::string_view& text, uint64_t& number) {
  size_t count = 0;
  for (; count < text.size() && is_digit(text[count]); ++count) number = 10 * number + (text[count] - '0');
  text.remove_prefix(count);
  return static_cast<int>(count);
}

// Negative unless they are both digits.
int two_digits(const char* bytes) {
  return is_digit(bytes[0]) && is_digit(bytes[1]) ? 10 * (bytes[0] - '0') + bytes[1] - '0' : -10000;
}

// `parse(text, row)` gives a Word.
template <class Parse>
std::optional<Vector> parse_words(const Fields& fields, uint32_t rows, Arena& arena, Parse parse) {
  auto* words = arena.array<int64_t>(rows);
  for (uint32_t row = 0; row < rows; ++row) {
    const Word word = fields.nulls[row] != 0 ? 0 : parse(fields.values[row], row);
    if (!word) return std::nullopt;
    words[row] = *word;
  }
  Vector vector = Vector::of_words(words, rows);
  if (fields.has_nulls) vector.nulls = fields.nulls;
  return vector;
}

template <Word (*kParse)(std::string_view)>
std::optional<Vector> parse_each(const Fields& fields, uint32_t rows, int32 /*modifier*/, Arena& arena) {
  return parse_words(fields, rows, arena, [](std::string_view text, uint32_t /*row*/) { return kParse(text); });
}

template <class Integer>
Word parse_integer(std::string_view text) {
  constexpr int kMostDigits = 19;
  const bool is_negative = take(text, '-');
  uint64_t magnitude = 0;
  const int digits = take_digits(text, magnitude);
  if (!text.empty() || digits == 0 || digits > kMostDigits || magnitude > uint64_t{std::numeric_limits<Integer>::max()})
    return std::nullopt;
  return is_negative ? -static_cast<int64_t>(magnitude) : static_cast<int64_t>(magnitude);
}

template <class Real>
Word parse_real(std::string_view text) {
  Real value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end() || !std::isfinite(value)) return std::nullopt;
  return std::bit_cast<int64_t>(double{value});
}

Word parse_boolean(std::string_view text) {
  if (text == "t" || text == "true" || text == "TRUE" || text == "True" || text == "1") return 1;
  if (text == "f" || text == "false" || text == "FALSE" || text == "False" || text == "0") return 0;
  return std::nullopt;
}

// The digits without the point, of which `scale` come after it.
Word parse_decimal(std::string_view text, int& digits, int& scale) {
  const bool is_negative = take(text, '-');
  uint64_t magnitude = 0;
  digits = take_digits(text, magnitude);
  scale = take(text, '.') ? take_digits(text, magnitude) : 0;
  digits += scale;
  if (!text.empty() || digits == 0 || digits > kMaxScale) return std::nullopt;
  return is_negative ? -static_cast<int64_t>(magnitude) : static_cast<int64_t>(magnitude);
}

std::optional<Vector> parse_any_numerics(const Fields& fields, uint32_t rows, Arena& arena) {
  auto* scales = arena.filled<uint8_t>(rows, 0);
  const auto words = parse_words(fields, rows, arena, [scales](std::string_view text, uint32_t row) {
    int digits = 0;
    int scale = 0;
    const Word word = parse_decimal(text, digits, scale);
    scales[row] = scale;
    return word;
  });
  return words ? std::optional(from_mixed_scales(words->words, scales, words->nulls, rows, arena)) : std::nullopt;
}

// A value that needs rounding is not for us.
std::optional<Vector> parse_numerics(const Fields& fields, uint32_t rows, int32 modifier, Arena& arena) {
  if (modifier < VARHDRSZ) return parse_any_numerics(fields, rows, arena);
  const int precision = (modifier - VARHDRSZ) >> 16;
  const int wanted_scale = (modifier - VARHDRSZ) & 0xffff;  // A negative one looks large.
  if (wanted_scale > kMaxScale) return std::nullopt;
  const int64_t limit = kPowersOfTen[std::min(precision, kMaxScale)];
  auto vector = parse_words(fields, rows, arena, [=](std::string_view text, uint32_t /*row*/) -> Word {
    int digits = 0;
    int scale = 0;
    const Word word = parse_decimal(text, digits, scale);
    if (!word || scale > wanted_scale || digits + wanted_scale - scale > kMaxScale) return std::nullopt;
    const int64_t scaled = *word * kPowersOfTen[wanted_scale - scale];
    return std::abs(scaled) < limit ? Word(scaled) : std::nullopt;
  });
  if (!vector) return std::nullopt;
  vector->form = Form::kScaled;
  vector->scale = wanted_scale;
  return vector;
}

// Reads ISO dates and times, which mean the same with any DateStyle.
class Calendar {
 public:
  // Days since 2000.
  Word take_date(std::string_view& text) {
    constexpr size_t kLength = 10;
    if (text.size() < kLength) return std::nullopt;
    const std::string_view date = text.substr(0, kLength);
    text.remove_prefix(kLength);
    if (date == last_date_) return last_day_;
    fields_.tm_year = 100 * two_digits(&date[0]) + two_digits(&date[2]);
    fields_.tm_mon = two_digits(&date[5]);
    fields_.tm_mday = two_digits(&date[8]);
    if (date[4] != '-' || date[7] != '-' || fields_.tm_year < 1 || fields_.tm_mon < 1 ||
        fields_.tm_mon > MONTHS_PER_YEAR || fields_.tm_mday < 1 ||
        fields_.tm_mday > day_tab[isleap(fields_.tm_year) ? 1 : 0][fields_.tm_mon - 1])
      return std::nullopt;
    last_date_ = date;
    return last_day_ = date2j(fields_.tm_year, fields_.tm_mon, fields_.tm_mday) - POSTGRES_EPOCH_JDATE;
  }

  // Microseconds since 2000 on the clock, of which no more than `most_decimals` are given.
  Word take_timestamp(std::string_view& text, int most_decimals) {
    constexpr size_t kLength = 9;
    const Word day = take_date(text);
    if (!day || text.size() < kLength || (text[0] != ' ' && text[0] != 'T') || text[3] != ':' || text[6] != ':')
      return std::nullopt;
    fields_.tm_hour = two_digits(&text[1]);
    fields_.tm_min = two_digits(&text[4]);
    fields_.tm_sec = two_digits(&text[7]);
    text.remove_prefix(kLength);
    uint64_t fraction = 0;
    const bool has_point = take(text, '.');
    const int decimals = has_point ? take_digits(text, fraction) : 0;
    if ((fields_.tm_hour | fields_.tm_min | fields_.tm_sec) < 0 || fields_.tm_hour >= HOURS_PER_DAY ||
        fields_.tm_min >= MINS_PER_HOUR || fields_.tm_sec >= SECS_PER_MINUTE || decimals > most_decimals ||
        (has_point && decimals == 0))
      return std::nullopt;
    const int64_t seconds = (fields_.tm_hour * MINS_PER_HOUR + fields_.tm_min) * SECS_PER_MINUTE + fields_.tm_sec;
    return *day * USECS_PER_DAY + seconds * USECS_PER_SEC +
           static_cast<int64_t>(fraction) * kPowersOfTen[MAX_TIMESTAMP_PRECISION - decimals];
  }

  // Seconds east of Greenwich, for the timestamp just taken. `text` is all that followed that.
  Word zone_offset(std::string_view text) {
    if (text.empty()) return -DetermineTimeZoneOffset(&fields_, session_timezone);
    const bool is_west = take(text, '-');
    if ((!is_west && !take(text, '+')) || (text.size() != 2 && (text.size() != 5 || text[2] != ':')))
      return std::nullopt;
    const int hours = two_digits(&text[0]);
    const int minutes = text.size() == 2 ? 0 : two_digits(&text[3]);
    if ((hours | minutes) < 0 || hours > MAX_TZDISP_HOUR || minutes >= MINS_PER_HOUR) return std::nullopt;
    return (is_west ? -1 : 1) * (hours * MINS_PER_HOUR + minutes) * SECS_PER_MINUTE;
  }

 private:
  pg_tm fields_{};
  std::string_view last_date_;
  int64_t last_day_ = 0;
};

std::optional<Vector> parse_dates(const Fields& fields, uint32_t rows, int32 /*modifier*/, Arena& arena) {
  Calendar calendar;
  return parse_words(fields, rows, arena, [&](std::string_view text, uint32_t /*row*/) {
    const Word day = calendar.take_date(text);
    return text.empty() ? day : std::nullopt;
  });
}

int decimals_allowed(int32 modifier) { return modifier < 0 ? MAX_TIMESTAMP_PRECISION : modifier; }

std::optional<Vector> parse_timestamps(const Fields& fields, uint32_t rows, int32 modifier, Arena& arena) {
  Calendar calendar;
  return parse_words(fields, rows, arena, [&](std::string_view text, uint32_t /*row*/) {
    const Word time = calendar.take_timestamp(text, decimals_allowed(modifier));
    return text.empty() ? time : std::nullopt;
  });
}

// The meaning of Z can be changed with timezone_abbreviations, so it is asked for once.
bool z_means_utc() {
  int type = 0;
  int offset = 0;
  pg_tz* zone = nullptr;
  DateTimeErrorExtra unused;
  return DecodeTimezoneAbbrev(0, "z", &type, &offset, &zone, &unused) == 0 && type == TZ && offset == 0;
}

std::optional<Vector> parse_instants(const Fields& fields, uint32_t rows, int32 modifier, Arena& arena) {
  Calendar calendar;
  const bool knows_z = z_means_utc();
  return parse_words(fields, rows, arena, [&](std::string_view text, uint32_t /*row*/) -> Word {
    const Word time = calendar.take_timestamp(text, decimals_allowed(modifier));
    const Word offset = !time ? std::nullopt : knows_z && text == "Z" ? 0 : calendar.zone_offset(text);
    return time && offset ? Word(*time - *offset * USECS_PER_SEC) : std::nullopt;
  });
}

// The server has verified their encoding.
std::optional<Vector> parse_texts(const Fields& fields, uint32_t rows, int32 modifier, Arena& /*arena*/) {
  const auto may_be_too_long = [modifier](std::string_view text) { return std::ssize(text) > modifier - VARHDRSZ; };
  if (modifier >= VARHDRSZ && std::ranges::any_of(std::span(fields.values, rows), may_be_too_long)) return std::nullopt;
  Vector vector = Vector::of_bytes(fields.values, rows);
  if (fields.has_nulls) vector.nulls = fields.nulls;
  return vector;
}

}  // namespace

FieldParser parser_for(Oid type) {
  switch (type) {
    case BOOLOID: return parse_each<parse_boolean>;
    case INT2OID: return parse_each<parse_integer<int16_t>>;
    case INT4OID: return parse_each<parse_integer<int32_t>>;
    case INT8OID: return parse_each<parse_integer<int64_t>>;
    case FLOAT4OID: return parse_each<parse_real<float>>;
    case FLOAT8OID: return parse_each<parse_real<double>>;
    case NUMERICOID: return parse_numerics;
    case DATEOID: return parse_dates;
    case TIMESTAMPOID: return parse_timestamps;
    case TIMESTAMPTZOID: return parse_instants;
    case TEXTOID:
    case VARCHAROID: return parse_texts;
    default: return nullptr;
  }
}

}  // namespace colonnade::text_copy
