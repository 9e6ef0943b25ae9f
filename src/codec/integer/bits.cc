#include "codec/integer/bits.h"

namespace colonnade::codec {
namespace {

// Each step waits for the one before it, so a step takes as many values as fit a word.
template <size_t kStep>
void pack_in_steps(std::span<const uint64_t> values, uint32_t width, uint8_t* out) {
  uint64_t pending = 0;
  uint32_t pending_bits = 0;
  const auto put = [&](uint64_t bits, uint32_t count) {
    pending |= bits << pending_bits;
    store(out, pending);
    pending_bits += count;
    out += pending_bits / 8;
    pending >>= pending_bits & ~7U;
    pending_bits %= 8;
  };
  size_t i = 0;
  for (; i + kStep <= values.size(); i += kStep) {
    uint64_t bits = 0;
#pragma GCC unroll 8
    for (size_t j = 1; j <= kStep; ++j) bits = bits << width | values[i + kStep - j];
    put(bits, kStep * width);
  }
  for (; i < values.size(); ++i) put(values[i], width);
}

}  // namespace

void pack(std::span<const uint64_t> values, uint32_t width, Buffer& out) {
  if (width == 0) return;
  if (width == 64) return out.append(values.data(), values.size_bytes());
  uint8_t* to = out.extend(packed_bytes(values.size(), width));
  if (8 * width <= kMaxShiftedWidth) return pack_in_steps<8>(values, width, to);
  if (4 * width <= kMaxShiftedWidth) return pack_in_steps<4>(values, width, to);
  if (2 * width <= kMaxShiftedWidth) return pack_in_steps<2>(values, width, to);
  pack_in_steps<1>(values, width, to);
}

void unpack(const Region& packed, uint32_t width, uint32_t count, const kernels::Frame& frame, int64_t* out) {
  kernels::unpack(view_packed(packed, width, count), width, count, frame, out);
}

void select_packed(const Region& packed, uint32_t width, uint32_t count, uint64_t low, uint64_t high, RowMask& out) {
  kernels::select_packed(view_packed(packed, width, count), width, count, low, high, out);
}

}  // namespace colonnade::codec
