// Layout: [a Block for each 64 rows][each run's offset, packed]. For short runs.
#include <bit>

#include "codec/integer/layout.h"
#include "codec/integer/runs.h"

namespace colonnade::codec {
namespace {

struct [[gnu::packed]] Block {
  uint64_t marks;  // The rows that start a run.
  uint16_t runs_before;
};

constexpr size_t block_bytes(size_t rows) { return divide_up(rows, 64) * sizeof(Block); }

// Returns the number of runs.
uint32_t read_marks(const StoredOffsets& stored, RowMask& marks) {
  const uint8_t* blocks = stored.data.view(0, block_bytes(stored.rows));
  for (size_t block = 0; block < divide_up(stored.rows, 64); ++block)
    marks.words[block] = load<Block>(blocks + block * sizeof(Block)).marks;
  return count_rows(marks);
}

class RunMarks final : public Layout {
 public:
  constexpr RunMarks()
      : Layout(
            {.id = LayoutId::kRunMarks, .name = "run marks", .handicap = 96, .most_gathered = kMostGatheredByMarks}) {}

  std::optional<size_t> estimate(const Offsets& offsets, size_t /*limit*/) const override {
    return block_bytes(offsets.values.size()) + packed_bytes(offsets.runs, width_for(offsets.greatest));
  }

  uint32_t encode(const Offsets& offsets, ByteBuffer& out) const override {
    const RowMask& marks = offsets.run_starts;
    uint16_t runs_before = 0;
    for (size_t block = 0; block < divide_up(offsets.values.size(), 64); ++block) {
      out.put(Block{marks.words[block], runs_before});
      runs_before += std::popcount(marks.words[block]);
    }
    const uint32_t width = width_for(offsets.greatest);
    pack(Runs(offsets).values(), width, out);
    return width;
  }

  uint64_t get(const StoredOffsets& stored, uint32_t row) const override {
    const auto block = stored.data.get<Block>(row / 64 * sizeof(Block));
    const uint32_t run = block.runs_before + std::popcount(block.marks & low_bits(row % 64 + 1)) - 1;
    return packed_at(stored.data.from(block_bytes(stored.rows)), stored.width, run);
  }

  void gather(const StoredOffsets& stored, std::span<const uint16_t> rows, int64_t* out) const override {
    if (rows.size() < kLeastGatheredByMarks) return Layout::gather(stored, rows, out);
    RowMask marks;
    const uint32_t count = read_marks(stored, marks);
    gather_packed_runs(stored.data.from(block_bytes(stored.rows)), stored.width, count, marks, rows, out);
  }

  void decode(const StoredOffsets& stored, const kernels::Frame& frame, int64_t* out) const override {
    RowMask marks;
    const uint32_t count = read_marks(stored, marks);
    expand_packed_runs(stored.data.from(block_bytes(stored.rows)), stored.width, count, marks, stored.rows, frame, out);
  }

  void select(const StoredOffsets& stored, uint64_t low, uint64_t high, RowMask& out) const override {
    RowMask marks;
    const uint32_t count = read_marks(stored, marks);
    require(count <= stored.rows, "a vector has more runs than rows");
    select_packed_runs(stored.data.from(block_bytes(stored.rows)), stored.width, count, marks, low, high, out);
  }
};

constexpr RunMarks kInstance;

}  // namespace

extern const Layout* const kRunMarksLayout = &kInstance;

}  // namespace colonnade::codec
