#pragma once

#include <cstdint>

#include "pg/memory.h"
#include "storage/delta_item.h"
#include "storage/directory.h"

extern "C" {
#include "commands/vacuum.h"
}

namespace colonnade::access {

// Collects rows that no one can see, removes their index entries, and then lets the table forget them.
class DeadRows {
 public:
  DeadRows(Relation table, const VacuumParams* params, BufferAccessStrategy strategy);

  // Both in ascending order.
  void add(const storage::GroupEntry& aborted);
  void add_tombstones(const storage::TreeNode& leaf);

  bool is_full() const;
  bool cleans_indexes() const;
  // How often it has gone through the indexes.
  int rounds() const { return rounds_; }
  // For both, the caller holds no page lock. An aborted entry must stay until the whole delta tree is pruned, since
  // items there may have their values in it.
  void remove_tombstones();
  void remove_all();
  // Runs the indexes' own cleanup, and closes them. Returns whether there are any.
  bool finish(double live_rows);

 private:
  bool contains(storage::RowNumber row) const;
  IndexVacuumInfo describe(int index, double rows, bool estimated) const;
  void remove_index_entries();
  void mark_gone(Buffer leaf) const;
  void drop_aborted_entries() const;

  Relation table_;
  BufferAccessStrategy strategy_;
  bool wants_cleanup_;
  size_t max_bytes_;
  int index_count_ = 0;
  Relation* indexes_ = nullptr;
  IndexBulkDeleteResult** results_;
  int rounds_ = 0;
  int64 row_count_ = 0;
  pg::Array<storage::RowRange> aborted_;
  pg::Array<storage::RowSet> tombstones_;
};

}  // namespace colonnade::access
