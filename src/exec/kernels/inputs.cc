// The input functions of numbers, for their plain spellings. A cast from text comes down to these.
#include <charconv>

#include <cmath>

#include "exec/kernels/kernel.h"
#include "vector/scaled.h"

extern "C" {
#include "utils/fmgroids.h"
}

namespace colonnade::exec {
namespace {

template <class Number>
bool parse(std::string_view text, Number& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end();
}

template <class Number>
Result input(const Call& call) {
  return generate(call, [&](uint32_t row) {
    Number number{};
    if (!call.is_null(row) && !(parse(call[0].bytes[row], number) && (number == 0 || std::isnormal(number))))
      call.leave(row);
    return number;
  });
}

Result numeric_input(const Call& call) {
  if (!call[2].constant || call[2].words[0] >= 0) return std::nullopt;
  auto* scales = call.arena.filled<uint8_t>(call.size, 0);
  const Vector words = generate(call, [&](uint32_t row) -> int64_t {
    if (call.is_null(row)) return 0;
    const std::string_view text = call[0].bytes[row];
    const size_t point = std::min(text.find('.'), text.size());
    const std::string_view decimals = text.substr(std::min(point + 1, text.size()));
    int64_t whole = 0;
    uint64_t part = 0;
    if (text.size() > kMaxScale || !parse(text.substr(0, point), whole) ||
        !(decimals.empty() || parse(decimals, part))) {
      call.leave(row);
      return 0;
    }
    scales[row] = decimals.size();
    return whole * kPowersOfTen[decimals.size()] + (text[0] == '-' ? -int64_t(part) : int64_t(part));
  });
  return from_mixed_scales(words.words, scales, call.nulls, call.size, call.arena);
}

}  // namespace

std::optional<Kernel> find_input_kernel(Oid function) {
  switch (function) {
    case F_TEXTOUT: return Kernel{unchanged, false};
    case F_INT2IN: return Kernel{.run = input<int16_t>, .costly = true};
    case F_INT4IN: return Kernel{.run = input<int32_t>, .costly = true};
    case F_INT8IN: return Kernel{.run = input<int64_t>, .costly = true};
    case F_FLOAT8IN: return Kernel{.run = input<double>, .costly = true};
    case F_NUMERIC_IN: return Kernel{.run = numeric_input, .costly = true};
    default: return std::nullopt;
  }
}

}  // namespace colonnade::exec
