// Joins probe rows that come roughly in the order of an integer key, without splitting them into partitions.
//
// The table then needs only the build rows within a *band* of that key, which moves along with the probe rows. It stays
// in the processor's cache, and a process of a parallel plan loads only the bands that its own rows pass through.
//
// A probe row that lies far from the others in its batch *strays*, and is put aside. So are all rows once the band has
// moved too often. The strays are joined last, with the build rows that a filter of their keys lets pass.
#pragma once

#include <optional>
#include <utility>

#include "exec/spill/run_store.h"
#include "exec/spill/spool.h"

namespace colonnade::exec {

class KeyBands {
 public:
  // `probe_columns` is empty, and says what to keep of a stray. `bytes_per_row` is what a build row takes in a table.
  KeyBands(PlanState& node, RunStore& build_rows, RowStore probe_columns, size_t memory_limit, size_t bytes_per_row);

  // Whether the build rows are sorted well enough, and these first probe keys lie close enough together.
  bool suit(const Vector& keys, Arena& arena) const;

  // Moves the band to a probe batch, if it should. The table must then be filled again from what this returns.
  BatchSource* follow(const Vector& keys, Arena& arena);
  // For one whose table has turned out too large.
  void drop_band() {
    band_ = kNoKeys;
    bytes_per_row_ = std::min(2 * bytes_per_row_, memory_limit_);
  }
  // Of the batch that it last followed, the rows that are in the band. The others stray.
  Rows admit(Batch& batch, const Vector& keys);

  struct Strays {
    BatchSource& build;
    BatchSource& probe;
  };
  // After the last probe batch. Empty if there are none, and on later calls.
  std::optional<Strays> take_strays();
  void close() { strays_.clear(); }

 private:
  static constexpr Bounds kNoKeys{INT64_MAX, INT64_MIN};

  bool holds(Bounds keys) const { return band_.min <= keys.min && keys.max <= band_.max; }
  bool fits(const RunStore::Extent& extent) const;
  void note_strays(const Vector& keys);
  // The word of `stray_hashes_` for a key, and its bit in that.
  std::pair<uint64_t&, uint64_t> bit_of(int64_t key) const;

  PlanState& node_;
  RunStore& build_rows_;
  RunStore::Reader build_reader_;
  size_t memory_limit_;
  size_t bytes_per_row_;
  Bounds band_ = kNoKeys;
  Bounds batch_keys_ = kNoKeys;
  int64_t allowance_;  // So many more build rows may be read for bands.

  RowStore probe_columns_;
  Spool strays_;
  Spool::Reader stray_reader_{strays_};
  Bounds stray_bounds_ = kNoKeys;
  GrowingArray<uint64_t> stray_hashes_;  // A bit for each of many ranges of hashes.
  bool has_given_strays_ = false;
};

}  // namespace colonnade::exec
