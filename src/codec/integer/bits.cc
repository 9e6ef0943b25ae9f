#include "codec/integer/bits.h"

#include <algorithm>
#include <array>
#include <utility>

namespace colonnade::codec {
namespace {

constexpr size_t kGroup = 8;  // Values, which pack into `width` whole bytes.

// With the width known, every shift is a constant, and no value waits for another. Stores up to seven bytes too many.
template <uint32_t kWidth>
void pack_groups(const uint64_t* values, size_t groups, uint8_t* out) {
  for (; groups > 0; --groups, values += kGroup, out += kWidth) {
    uint64_t word = 0;
    for (uint32_t i = 0; i < kGroup; ++i) {
      const uint32_t shift = i * kWidth % 64;
      word |= values[i] << shift;
      if (shift + kWidth < 64) continue;
      store(out + i * kWidth / 64 * sizeof word, word);
      word = values[i] >> (64 - shift);
    }
    if (kWidth % 8 != 0) store(out + kWidth / 8 * sizeof word, word);
  }
}

template <uint32_t... kWidths>
constexpr auto packers(std::integer_sequence<uint32_t, kWidths...> /*widths*/) {
  return std::array{&pack_groups<kWidths + 1>...};
}
constexpr auto kPackers = packers(std::make_integer_sequence<uint32_t, kMaxShiftedWidth>());  // From width 1.

}  // namespace

void pack(std::span<const uint64_t> values, uint32_t width, ByteBuffer& out) {
  if (width == 0) return;
  if (width == 64) return out.append(values.data(), values.size_bytes());
  const size_t groups = values.size() / kGroup;
  kPackers[width - 1](values.data(), groups, out.extend(groups * width));
  if (values.size() % kGroup == 0) return;

  std::array<uint64_t, kGroup> last{};
  std::ranges::copy(values.subspan(groups * kGroup), last.begin());
  std::array<uint8_t, kMaxShiftedWidth> packed;
  kPackers[width - 1](last.data(), 1, packed.data());
  out.append(packed.data(), packed_bytes(values.size() % kGroup, width));
}

void unpack(const Region& packed, uint32_t width, uint32_t count, const kernels::Frame& frame, int64_t* out) {
  kernels::unpack(view_packed(packed, width, count), width, count, frame, out);
}

void select_packed(const Region& packed, uint32_t width, uint32_t count, uint64_t low, uint64_t high, RowMask& out) {
  kernels::select_packed(view_packed(packed, width, count), width, count, low, high, out);
}

}  // namespace colonnade::codec
