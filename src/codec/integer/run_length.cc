// Layout: [number of runs: u16][each run's first row: u16][each run's offset, packed]. For long runs.
#include "codec/integer/layout.h"
#include "codec/integer/row_list.h"
#include "codec/integer/runs.h"

namespace colonnade::codec {
namespace {

struct Parts {
  uint32_t count;
  Region starts;
  Region values;

  explicit Parts(const Region& data)
      : count(data.get<uint16_t>(0)), starts(data.from(sizeof(uint16_t))), values(starts.from(RowList::bytes(count))) {}
};

// Turns marks where a selection starts or stops into the selection.
void fill_between_toggles(RowMask& mask) {
  uint64_t carry = 0;
  for (uint64_t& word : mask.words) {
    for (int shift = 1; shift < 64; shift *= 2) word ^= word << shift;
    word ^= carry;
    carry = -(word >> 63);
  }
}

class RunLength final : public Layout {
 public:
  constexpr RunLength() : Layout({.id = LayoutId::kRunLength, .name = "run length", .handicap = 64}) {}

  std::optional<size_t> estimate(const Offsets& offsets, size_t /*limit*/) const override {
    return sizeof(uint16_t) + RowList::bytes(offsets.runs) + packed_bytes(offsets.runs, width_for(offsets.greatest));
  }

  uint32_t encode(const Offsets& offsets, ByteBuffer& out) const override {
    const Runs runs(offsets);
    const uint32_t width = width_for(offsets.greatest);
    out.put<uint16_t>(runs.starts().size());
    out.append(runs.starts().data(), runs.starts().size_bytes());
    pack(runs.values(), width, out);
    return width;
  }

  uint64_t get(const StoredOffsets& stored, uint32_t row) const override {
    const Parts parts(stored.data);
    return packed_at(parts.values, stored.width, RowList(parts.starts, parts.count).at_or_before(row));
  }

  void decode(const StoredOffsets& stored, const kernels::Frame& frame, int64_t* out) const override {
    const Parts parts(stored.data);
    const RowList starts(parts.starts, parts.count);
    RowMask marks;
    for (uint32_t run = 0; run < parts.count; ++run) marks.set(starts[run]);
    expand_packed_runs(parts.values, stored.width, parts.count, marks, stored.rows, frame, out);
  }

  void select(const StoredOffsets& stored, uint64_t low, uint64_t high, RowMask& out) const override {
    const Parts parts(stored.data);
    RowMask selected_runs;
    select_packed(parts.values, stored.width, parts.count, low, high, selected_runs);
    const RowList starts(parts.starts, parts.count);
    out = {};
    bool inside = false;
    for (uint32_t run = 0; run < parts.count; ++run) {
      if (selected_runs.test(run) != inside) out.set(starts[run]);
      inside = selected_runs.test(run);
    }
    fill_between_toggles(out);
  }
};

constexpr RunLength kInstance;

}  // namespace

extern const Layout* const kRunLengthLayout = &kInstance;

}  // namespace colonnade::codec
