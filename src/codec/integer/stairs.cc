// Layout: [Steps]. Offsets that rise by one after equally long runs, as the times of regular readings from many
// sources.
#include <algorithm>
#include <array>

#include "codec/integer/layout.h"
#include "codec/row_masks.h"

namespace colonnade::codec {
namespace {

// offset[row] = (row + skipped) / length
struct Steps {
  uint16_t length;
  uint16_t skipped;  // The rows that the first run lacks.
};

std::optional<Steps> steps_of(const Offsets& offsets) {
  const uint32_t rows = offsets.values.size();
  if (offsets.runs < 2 || offsets.greatest != offsets.runs - 1 || offsets.values[0] != 0) return std::nullopt;
  std::array<uint16_t, kVectorRows + 1> starts;
  uint32_t runs = 0;
  for_each_row(offsets.run_starts, [&](uint32_t row) { starts[runs++] = row; });
  starts[runs] = rows;

  const uint16_t length = std::max<uint16_t>(starts[1], starts[2] - starts[1]);
  const Steps steps{length, static_cast<uint16_t>(length - starts[1])};
  for (uint32_t run = 1; run < runs; ++run) {
    if (starts[run] != run * length - steps.skipped || offsets.values[starts[run]] != run) return std::nullopt;
  }
  return rows - starts[runs - 1] <= length ? std::optional(steps) : std::nullopt;
}

Steps stored_steps(const StoredOffsets& stored) {
  const auto steps = stored.data.get<Steps>(0);
  require(steps.skipped < steps.length && steps.length <= kVectorRows, "runs have an impossible length");
  return steps;
}

class Stairs final : public Layout {
 public:
  constexpr Stairs() : Layout({.id = LayoutId::kStairs, .name = "stairs", .handicap = 96}) {}

  std::optional<size_t> estimate(const Offsets& offsets, size_t /*limit*/) const override {
    return steps_of(offsets) ? std::optional(sizeof(Steps)) : std::nullopt;
  }

  uint32_t encode(const Offsets& offsets, ByteBuffer& out) const override {
    out.put(*steps_of(offsets));
    return 0;
  }

  uint64_t get(const StoredOffsets& stored, uint32_t row) const override {
    const Steps steps = stored_steps(stored);
    return (row + steps.skipped) / steps.length;
  }

  void decode(const StoredOffsets& stored, const kernels::Frame& frame, int64_t* out) const override {
    const Steps steps = stored_steps(stored);
    // Multiplying by the length's reciprocal is exact for numbers this small.
    constexpr int kShift = 21;
    const uint32_t reciprocal = divide_up(1 << kShift, steps.length);
    std::array<uint16_t, kVectorRows + ByteSource::kSlack> offsets;
    uint32_t product = steps.skipped * reciprocal;
    for (uint32_t row = 0; row < kVectorRows; ++row, product += reciprocal) offsets[row] = product >> kShift;
    kernels::unpack(reinterpret_cast<const uint8_t*>(offsets.data()), 16, stored.rows, frame, out);
  }

  void select(const StoredOffsets& stored, uint64_t low, uint64_t high, RowMask& out) const override {
    const Steps steps = stored_steps(stored);
    const auto rows_below = [&](uint64_t offset) {
      RowMask rows;
      rows.words.fill(UINT64_MAX);
      trim(rows, offset == 0 ? 0 : std::min<uint64_t>(offset * steps.length - steps.skipped, kVectorRows));
      return rows;
    };
    const RowMask before = rows_below(std::min<uint64_t>(low, kVectorRows));
    out = rows_below(std::min<uint64_t>(high, kVectorRows) + 1);
    for (uint32_t word = 0; word < RowMask::kWords; ++word) out.words[word] &= ~before.words[word];
  }
};

constexpr Stairs kInstance;

}  // namespace

extern const Layout* const kStairsLayout = &kInstance;

}  // namespace colonnade::codec
