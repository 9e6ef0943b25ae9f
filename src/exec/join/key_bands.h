// Joins probe rows that come roughly in the order of an integer key, without splitting them into partitions.
//
// The table then needs only the build rows within a *band* of that key, which moves along with the probe rows. It stays
// in the processor's cache, and a process of a parallel plan loads only the bands that its own rows pass through.
//
// A probe row that lies far from the others in its batch *strays*, and is put aside. So are all rows once the band has
// moved too often. The strays are joined last, with just those build rows that have their keys.
#pragma once

#include <optional>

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
  // The rows that are in the band. The others stray.
  Rows admit(Batch& batch, const Vector& keys);

  struct Strays {
    BatchSource& build;
    BatchSource& probe;
  };
  // After the last probe batch. Empty if there are none, and on later calls.
  std::optional<Strays> take_strays();
  void close() { strays_.clear(); }

 private:
  bool holds(Bounds keys) const { return band_.min <= keys.min && keys.max <= band_.max; }
  bool fits(const RunStore::Extent& extent) const;

  PlanState& node_;
  RunStore& build_rows_;
  RunStore::Reader build_reader_;
  size_t memory_limit_;
  size_t bytes_per_row_;
  Bounds band_{INT64_MAX, INT64_MIN};
  int64_t allowance_;  // So many more build rows may be read for bands.

  RowStore probe_columns_;
  Spool strays_;
  Spool::Reader stray_reader_{strays_};
  std::optional<KeyIndex> stray_keys_;  // Until they are too many.
  bool has_given_strays_ = false;
};

}  // namespace colonnade::exec
