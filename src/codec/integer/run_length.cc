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

  RowMask marks() const {
    const RowList rows(starts, count);
    RowMask marks;
    for (uint32_t run = 0; run < count; ++run) marks.set(rows[run]);
    return marks;
  }
};

class RunLength final : public Layout {
 public:
  constexpr RunLength()
      : Layout(
            {.id = LayoutId::kRunLength, .name = "run length", .handicap = 64, .most_gathered = kMostGatheredByMarks}) {
  }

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

  void gather(const StoredOffsets& stored, std::span<const uint16_t> rows, int64_t* out) const override {
    if (rows.size() < kLeastGatheredByMarks) return Layout::gather(stored, rows, out);
    const Parts parts(stored.data);
    gather_packed_runs(parts.values, stored.width, parts.count, parts.marks(), rows, out);
  }

  void decode(const StoredOffsets& stored, const kernels::Frame& frame, int64_t* out) const override {
    const Parts parts(stored.data);
    expand_packed_runs(parts.values, stored.width, parts.count, parts.marks(), stored.rows, frame, out);
  }

  void select(const StoredOffsets& stored, uint64_t low, uint64_t high, RowMask& out) const override {
    const Parts parts(stored.data);
    select_packed_runs(parts.values, stored.width, parts.count, parts.marks(), low, high, out);
  }
};

constexpr RunLength kInstance;

}  // namespace

extern const Layout* const kRunLengthLayout = &kInstance;

}  // namespace colonnade::codec
