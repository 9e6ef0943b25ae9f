// Layout: [Header][each row's step from the row before, less the least step, packed][every 32nd offset, packed]
// A point read starts at the restart point before its row, whose own step is stored as zero.
#include <algorithm>
#include <array>

#include "codec/hash.h"
#include "codec/integer/bits.h"
#include "codec/integer/layout.h"

namespace colonnade::codec {
namespace {

constexpr uint32_t kRestartRows = 32;
constexpr uint32_t kMaxRestarts = kVectorRows / kRestartRows;

struct [[gnu::packed]] Header {
  uint64_t least_step;
  uint8_t restart_width;
};

struct Parts {
  Header header;
  Region steps;
  Region restarts;

  explicit Parts(const StoredOffsets& stored)
      : header(stored.data.get<Header>(0)),
        steps(stored.data.from(sizeof header)),
        restarts(steps.from(packed_bytes(stored.rows, stored.width))) {
    checked_width(header.restart_width);
  }
};

using Words = std::array<uint64_t, kVectorRows>;

// What some steps take: the least, and the bits for the others' excess.
struct StepRange {
  uint64_t least = 0;
  uint32_t width = 0;

  explicit StepRange(std::span<const uint64_t> steps) {
    if (steps.empty()) return;
    const kernels::Range range = kernels::range_of(reinterpret_cast<const int64_t*>(steps.data()), steps.size());
    least = range.min;
    width = width_for(range.max - least);
  }
};

// Writes the step to each row but the first.
StepRange all_steps(std::span<const uint64_t> values, Words& steps) {
  for (size_t row = 1; row < values.size(); ++row) steps[row] = values[row] - values[row - 1];
  return StepRange({&steps[1], values.size() - 1});
}

// Never wider than all of them.
StepRange some_steps(std::span<const uint64_t> values) {
  std::array<uint64_t, 16> steps{};
  for (size_t probe = 0; probe < steps.size() && values.size() > 1; ++probe) {
    const size_t row = 1 + scattered(probe, values.size() - 1);
    steps[probe] = values[row] - values[row - 1];
  }
  return StepRange(steps);
}

size_t bytes_with(const Offsets& offsets, const StepRange& steps) {
  const size_t rows = offsets.values.size();
  return sizeof(Header) + packed_bytes(rows, steps.width) +
         packed_bytes(divide_up(rows, kRestartRows), width_for(offsets.greatest));
}

class Delta final : public Layout {
 public:
  constexpr Delta()
      : Layout(
            {.id = LayoutId::kDelta, .name = "delta", .handicap = 256, .slow_to_encode = true, .slow_to_get = true}) {}

  std::optional<size_t> estimate(const Offsets& offsets, size_t limit) const override {
    if (bytes_with(offsets, some_steps(offsets.values)) > limit) return std::nullopt;
    Words steps;
    return bytes_with(offsets, all_steps(offsets.values, steps));
  }

  uint32_t encode(const Offsets& offsets, ByteBuffer& out) const override {
    const std::span<const uint64_t> values = offsets.values;
    Words steps;
    const StepRange range = all_steps(values, steps);
    const Header header{range.least, static_cast<uint8_t>(width_for(offsets.greatest))};
    std::array<uint64_t, kMaxRestarts> restarts;
    for (size_t row = 1; row < values.size(); ++row) steps[row] -= range.least;
    for (size_t row = 0; row < values.size(); row += kRestartRows) {
      steps[row] = 0;
      restarts[row / kRestartRows] = values[row];
    }
    out.put(header);
    pack({steps.data(), values.size()}, range.width, out);
    pack({restarts.data(), divide_up(values.size(), kRestartRows)}, header.restart_width, out);
    return range.width;
  }

  uint64_t get(const StoredOffsets& stored, uint32_t row) const override {
    const Parts parts(stored);
    const uint32_t restart = row / kRestartRows;
    const uint32_t count = row % kRestartRows;
    uint64_t offset = packed_at(parts.restarts, parts.header.restart_width, restart) + count * parts.header.least_step;
    const uint8_t* steps =
        parts.steps.view(packed_bytes(restart * kRestartRows, stored.width), packed_bytes(count + 1, stored.width));
    for (uint32_t step = 1; step <= count; ++step) offset += packed_at(steps, stored.width, step);
    return offset;
  }

  void decode(const StoredOffsets& stored, const kernels::Frame& frame, int64_t* out) const override {
    const Parts parts(stored);
    std::array<int64_t, kMaxRestarts> restarts;
    unpack(parts.restarts, parts.header.restart_width, divide_up(stored.rows, kRestartRows), {}, restarts.data());
    unpack(parts.steps, stored.width, stored.rows, {.base = parts.header.least_step}, out);
    for (uint32_t first = 0, rows = stored.rows; first < rows; first += kRestartRows) {
      auto* block = reinterpret_cast<uint64_t*>(out + first);
      uint64_t value = block[0] = restarts[first / kRestartRows];
#pragma GCC unroll 31
      for (uint32_t row = 1; row < kRestartRows; ++row) block[row] = value += block[row];
    }
    kernels::unpack(reinterpret_cast<const uint8_t*>(out), 64, stored.rows, frame, out);
  }
};

constexpr Delta kInstance;

}  // namespace

extern const Layout* const kDeltaLayout = &kInstance;

}  // namespace colonnade::codec
