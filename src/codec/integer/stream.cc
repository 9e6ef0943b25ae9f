#include "codec/integer/stream.h"

#include <array>

namespace colonnade::codec {
namespace {

constexpr const char* kOutOfBounds = "a value lies outside its vector's bounds";

}  // namespace

const Layout& IntegerStream::layout() const {
  const auto index = static_cast<size_t>(header_.layout);
  require(index < kLayouts.size(), "integers have an unknown layout");
  return *kLayouts[index];
}

bool IntegerStream::gathers(size_t rows) const { return rows <= layout().traits().most_gathered; }

void IntegerStream::decode_within(kernels::Range range, int64_t* out) const {
  require(range.min <= range.max && header_.factor != 0, kOutOfBounds);
  kernels::Frame frame{.base = header_.base, .factor = header_.factor};
  if (header_.slope != 0) {
    layout().decode(offsets_, frame, out);
    return require(kernels::add_trend(out, offsets_.rows, header_.slope, header_.factor, range), kOutOfBounds);
  }
  // Without a slope the base is the least integer, and a ceiling costs next to nothing while unpacking.
  const auto base = static_cast<int64_t>(header_.base);
  require(range.min <= base && base <= range.max, kOutOfBounds);
  frame.ceiling = (range.max - header_.base) / header_.factor;
  layout().decode(offsets_, frame, out);
}

void IntegerStream::gather_within(kernels::Range range, std::span<const uint16_t> rows, int64_t* out) const {
  if (!gathers(rows.size())) return decode_within(range, out);
  layout().gather(offsets_, rows, out);
  const IntegerStream stream = *this;  // A copy, which stores to `out` cannot change.
  const uint64_t least = range.min;
  uint64_t highest = 0;
  const auto finish = [&](auto from_offset) {
    for (const uint16_t row : rows) highest = std::max(highest, (out[row] = from_offset(out[row], row)) - least);
  };
  if (header_.slope == 0 && header_.factor == 1) {
    finish([base = header_.base](uint64_t offset, uint32_t /*row*/) { return static_cast<int64_t>(base + offset); });
  } else {
    finish([&](uint64_t offset, uint32_t row) { return stream.from_offset(offset, row); });
  }
  require(range.min <= range.max && highest <= range.max - least, kOutOfBounds);
}

void IntegerStream::select_between(int64_t low, int64_t high, RowMask& out) const {
  if (header_.slope != 0) {
    alignas(32) std::array<int64_t, kVectorRows> integers;
    decode(integers.data());
    return kernels::select_words(integers.data(), offsets_.rows, low, high, out);
  }
  // Without a slope the base is the least integer, and offsets order as the integers do.
  const auto base = static_cast<int64_t>(header_.base);
  if (high < base) return out.words.fill(0);
  uint64_t first = low <= base ? 0 : low - header_.base;
  uint64_t last = high - header_.base;
  if (header_.factor > 1) {
    first = first == 0 ? 0 : (first - 1) / header_.factor + 1;
    last /= header_.factor;
  }
  if (first > last) return out.words.fill(0);
  layout().select(offsets_, first, last, out);
}

std::string IntegerStream::name() const {
  std::string name(layout().traits().name);
  if (header_.slope == 0) return name;
  return header_.layout == LayoutId::kConstant ? "linear" : "linear + " + name;
}

}  // namespace colonnade::codec
