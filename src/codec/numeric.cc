// Short form: [1, 0, sign, scale: 6 bits, weight: 7 bits][digits]
// Long form:  [0, sign, scale: 14 bits][weight: 16 bits][digits]
// Digits are 16 bits in base 10,000, the first being worth 10,000^weight. Neither the first nor the last is zero.
#include "codec/numeric.h"

#include <array>

#include "codec/bytes.h"

namespace colonnade::codec {
namespace {

__extension__ using Uint128 = unsigned __int128;

constexpr uint16_t kShortForm = 0x8000;
constexpr uint16_t kSpecial = 0xC000;
constexpr uint16_t kShortNegative = 0x2000;
constexpr uint16_t kLongNegative = 0x4000;
constexpr int kShortScaleShift = 7;
constexpr int kMaxShortScale = 63;
constexpr int kShortWeightMask = 0x7F;
constexpr int kShortWeightSign = 0x40;
constexpr uint32_t kBase = 10000;
constexpr int kBaseDecimals = 4;

constexpr auto kPowersOfTen = [] {
  std::array<Uint128, 39> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

struct Parts {
  bool negative;
  int scale;
  int weight;
  std::string_view digits;
};

inline std::optional<Parts> split(std::string_view bytes) {
  if (bytes.size() < 2 || bytes.size() % 2 != 0) return std::nullopt;
  const auto header = load<uint16_t>(bytes.data());
  if ((header & kSpecial) == kShortForm) [[likely]] {
    const int weight = ((header & kShortWeightMask) ^ kShortWeightSign) - kShortWeightSign;
    return Parts{(header & kShortNegative) != 0, header >> kShortScaleShift & kMaxShortScale, weight, bytes.substr(2)};
  }
  const int scale = header & kMaxDisplayScale;
  if ((header & kSpecial) == kSpecial || bytes.size() < 4 || scale <= kMaxShortScale) return std::nullopt;
  return Parts{(header & kLongNegative) != 0, scale, load<int16_t>(bytes.data() + 2), bytes.substr(4)};
}

// Divides by 10^decimals, for up to three decimals. Constant divisors become multiplications.
template <class Unsigned>
Unsigned drop_decimals(Unsigned value, int decimals) {
  switch (decimals) {
    case 1: return value / 10;
    case 2: return value / 100;
    case 3: return value / 1000;
    default: return value;
  }
}

template <class Unsigned>
bool shift_in(Unsigned& value, Unsigned multiplier, uint32_t digit) {
  return !__builtin_mul_overflow(value, multiplier, &value) && !__builtin_add_overflow(value, digit, &value);
}

template <class Unsigned>
std::optional<Unsigned> magnitude_of(const Parts& parts) {
  constexpr int kMaxExponent = sizeof(Unsigned) == sizeof(uint64_t) ? 19 : 38;
  const auto digit = [&](int i) -> uint32_t { return load<uint16_t>(parts.digits.data() + ptrdiff_t{2} * i); };
  const int count = static_cast<int>(parts.digits.size() / 2);
  const uint32_t last = digit(count - 1);
  // The last digit's worth in the result, as a power of ten.
  const int exponent = kBaseDecimals * (parts.weight + 1 - count) + parts.scale;
  if (digit(0) == 0 || last == 0 || last >= kBase) return std::nullopt;
  if (exponent <= -kBaseDecimals || exponent > kMaxExponent) return std::nullopt;

  Unsigned value = 0;
  for (int i = 0; i < count - 1; ++i) {
    if (digit(i) >= kBase || !shift_in<Unsigned>(value, kBase, digit(i))) return std::nullopt;
  }
  if (exponent >= 0) {
    if (!shift_in<Unsigned>(value, kBase, last) || !shift_in(value, Unsigned(kPowersOfTen[exponent]), 0)) {
      return std::nullopt;
    }
    return value;
  }
  const uint32_t shown = drop_decimals(last, -exponent);
  if (shown * uint32_t(kPowersOfTen[-exponent]) != last) return std::nullopt;
  if (!shift_in(value, Unsigned(kPowersOfTen[kBaseDecimals + exponent]), shown)) return std::nullopt;
  return value;
}

template <class Integer, class Unsigned>
std::optional<Scaled<Integer>> parse(std::string_view bytes) {
  const std::optional<Parts> parts = split(bytes);
  if (!parts) return std::nullopt;
  if (parts->digits.empty()) {
    if (parts->negative || parts->weight != 0) return std::nullopt;
    return Scaled<Integer>{0, parts->scale};
  }
  const std::optional<Unsigned> magnitude = magnitude_of<Unsigned>(*parts);
  constexpr Unsigned kGreatest = ~Unsigned{0} >> 1;
  if (!magnitude || *magnitude > kGreatest + parts->negative) return std::nullopt;
  return Scaled<Integer>{static_cast<Integer>(parts->negative ? -*magnitude : *magnitude), parts->scale};
}

size_t write_header(bool negative, int scale, int weight, char* out) {
  // No 128-bit integer has a weight that needs the long form, unless its scale does too.
  if (scale <= kMaxShortScale) {
    store<uint16_t>(
        out, kShortForm | (negative ? kShortNegative : 0) | scale << kShortScaleShift | (weight & kShortWeightMask));
    return 2;
  }
  store<uint16_t>(out, (negative ? kLongNegative : 0) | scale);
  store(out + 2, static_cast<int16_t>(weight));
  return 4;
}

template <class Unsigned>
size_t write(bool negative, Unsigned magnitude, int scale, char* out) {
  if (magnitude == 0) return write_header(false, scale, 0, out);

  std::array<uint16_t, kMaxNumericBytes / 2> digits;  // The least significant first.
  int count = 0;
  if (const int decimals = scale % kBaseDecimals; decimals != 0) {
    const Unsigned rest = drop_decimals(magnitude, decimals);
    const auto shown = uint32_t(magnitude - rest * Unsigned(kPowersOfTen[decimals]));
    digits[count++] = shown * uint32_t(kPowersOfTen[kBaseDecimals - decimals]);
    magnitude = rest;
  }
  for (; magnitude != 0; magnitude /= kBase) digits[count++] = magnitude % kBase;

  const int fraction_digits = (scale + kBaseDecimals - 1) / kBaseDecimals;
  size_t size = write_header(negative, scale, count - fraction_digits - 1, out);
  size_t significant_size = size;
  while (count > 0) {
    const uint16_t digit = digits[--count];
    store(out + size, digit);
    size += 2;
    if (digit != 0) significant_size = size;
  }
  return significant_size;
}

}  // namespace

bool has_short_header(std::string_view bytes) {
  return bytes.size() >= 2 && (load<uint16_t>(bytes.data()) & kSpecial) == kShortForm;
}

std::optional<Scaled<int64_t>> numeric_to_int64(std::string_view bytes) { return parse<int64_t, uint64_t>(bytes); }

std::optional<Scaled<Int128>> numeric_to_int128(std::string_view bytes) { return parse<Int128, Uint128>(bytes); }

size_t write_numeric(int64_t unscaled, int scale, char* out) {
  return write(unscaled < 0, unscaled < 0 ? -uint64_t(unscaled) : uint64_t(unscaled), scale, out);
}

size_t write_numeric(Int128 unscaled, int scale, char* out) {
  if (unscaled == static_cast<int64_t>(unscaled)) return write_numeric(static_cast<int64_t>(unscaled), scale, out);
  return write(unscaled < 0, unscaled < 0 ? -Uint128(unscaled) : Uint128(unscaled), scale, out);
}

}  // namespace colonnade::codec
