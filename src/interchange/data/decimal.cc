#include "interchange/data/decimal.h"

#include <arrow/util/decimal.h>

#include <string>

namespace colonnade::interchange {

DecimalText decimal_text(std::string_view bytes, int scale) {
  WideInteger limbs;
  limbs.fill((bytes.back() & 0x80) != 0 ? ~uint64_t{0} : 0);
  std::memcpy(limbs.data(), bytes.data(), bytes.size());
  std::string text = arrow::Decimal256(arrow::Decimal256::LittleEndianArray, limbs).ToIntegerString();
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
  if (text.find('.') != std::string_view::npos) {
    text = text.substr(0, text.find_last_not_of('0') + 1);
    if (text.ends_with('.')) text.remove_suffix(1);
  }
  if (text == "0") return WideInteger{};
  arrow::Decimal256 value;
  int32_t digits = 0;
  int32_t written_scale = 0;
  if (!arrow::Decimal256::FromString(text, &value, &digits, &written_scale).ok()) return std::nullopt;
  if (written_scale > scale || digits - written_scale > precision - scale) return std::nullopt;
  return value.IncreaseScaleBy(scale - written_scale).little_endian_array();
}

}  // namespace colonnade::interchange
