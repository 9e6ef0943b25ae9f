#include "interchange/data/decimal.h"

#include <algorithm>
#include <string>

namespace colonnade::interchange {
namespace {

using DoubleLimb = __uint128_t;

void multiply_and_add(WideInteger& value, uint64_t factor, uint64_t addend) {
  for (uint64_t& limb : value) {
    const DoubleLimb product = DoubleLimb{limb} * factor + addend;
    limb = static_cast<uint64_t>(product);
    addend = static_cast<uint64_t>(product >> 64);
  }
}

// Returns the remainder.
uint64_t divide(WideInteger& value, uint64_t divisor) {
  uint64_t rest = 0;
  for (auto limb = value.rbegin(); limb != value.rend(); ++limb) {
    const DoubleLimb part = DoubleLimb{rest} << 64 | *limb;
    *limb = static_cast<uint64_t>(part / divisor);
    rest = static_cast<uint64_t>(part % divisor);
  }
  return rest;
}

void negate(WideInteger& value) {
  for (uint64_t& limb : value) limb = ~limb;
  multiply_and_add(value, 1, 1);
}

}  // namespace

DecimalText decimal_text(std::string_view bytes, int scale) {
  constexpr size_t kPieceDigits = 18;
  constexpr uint64_t kPiece = 1'000'000'000'000'000'000;
  const bool is_negative = (bytes.back() & 0x80) != 0;
  WideInteger value;
  value.fill(is_negative ? ~uint64_t{0} : 0);
  std::memcpy(value.data(), bytes.data(), bytes.size());
  if (is_negative) negate(value);
  std::string text;
  do {
    const std::string piece = std::to_string(divide(value, kPiece));
    text.insert(0, piece).insert(0, value == WideInteger{} ? 0 : kPieceDigits - piece.size(), '0');
  } while (value != WideInteger{});
  if (is_negative) text.insert(0, 1, '-');
  if (scale != 0) text += "e" + std::to_string(-int64_t{scale});
  DecimalText result{};
  text.copy(result.data(), result.size() - 1);
  return result;
}

DecimalText unsigned_text(std::string_view bytes) {
  std::array<char, sizeof(WideInteger)> wide{};
  bytes.copy(wide.data(), wide.size());
  return decimal_text({wide.data(), wide.size()}, 0);
}

std::optional<WideInteger> parse_decimal(std::string_view text, int precision, int scale) {
  const bool is_negative = text.starts_with('-');
  std::string digits(text.substr(is_negative ? 1 : 0));
  const size_t point = std::min(digits.find('.'), digits.size());
  digits.erase(point, 1);
  if (digits.empty() || digits.find_first_not_of("0123456789") != std::string::npos) return std::nullopt;
  const size_t kept = std::max<int64_t>(int64_t(point) + scale, 0);
  if (digits.find_first_not_of('0', kept) != std::string::npos) return std::nullopt;
  digits.resize(kept, '0');
  digits.erase(0, digits.find_first_not_of('0'));
  if (std::ssize(digits) > precision) return std::nullopt;
  WideInteger value{};
  for (const char digit : digits) multiply_and_add(value, 10, digit - '0');
  if (is_negative) negate(value);
  return value;
}

}  // namespace colonnade::interchange
