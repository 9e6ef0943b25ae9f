// Prunes a leaf in two passes. The first goes backwards and marks each version that is dead, or that comes before one
// which has ended for everyone. The second writes the survivors, row by row, to a new image of the leaf, and freezes
// them if the caller is VACUUM.
//
// A row that loses its last version keeps a dead tombstone, since indexes may still name it and its group would
// otherwise speak for it again. Here, only VACUUM drops an item that says no more than the group's header. The new
// image replaces the old in one WAL record, which carries the newest id that was removed or frozen as a conflict for
// standbys.
#include <array>
#include <bitset>

#include "mvcc/moved_rows.h"
#include "mvcc/prune.h"
#include "mvcc/vacuum_request.h"
#include "storage/delta_tree.h"
#include "storage/leaf_rewrite.h"
#include "storage/tree_shape.h"

extern "C" {
#include "pgstat.h"
#include "utils/snapmgr.h"
}

namespace colonnade::mvcc {
namespace {

using storage::DeltaItem;
using storage::DeltaKind;
using storage::ItemRange;
using storage::TreeNode;

class Pruning {
 public:
  Pruning(Relation table, Buffer leaf, Freezing* freezing)
      : table_(table), buffer_(leaf), freezing_(freezing), horizon_(GlobalVisTestFor(table)) {}

  bool run();

 private:
  void find_dead();
  bool is_past(TransactionId xid) const;
  void rewrite_row(storage::LeafRewrite& rewrite, ItemRange items);

  Relation table_;
  Buffer buffer_;
  Freezing* freezing_;
  GlobalVisState* horizon_;
  std::bitset<TreeNode::kMaxItems> dead_;
  bool changed_ = false;
  TransactionId conflict_xid_ = InvalidTransactionId;
  int reclaimed_ = 0;  // Versions that leave nothing for VACUUM to do.
};

bool Pruning::is_past(TransactionId xid) const {
  return (freezing_ != nullptr && TransactionIdPrecedes(xid, freezing_->cutoffs.OldestXmin)) ||
         GlobalVisTestIsRemovableXid(horizon_, xid);
}

// Transaction ids need not ascend along a row's versions, but once one has ended for everyone, so have all before it.
void Pruning::find_dead() {
  const TreeNode leaf(buffer_);
  bool later_one_ended = false;
  for (uint32_t index = leaf.size(); index-- > 0;) {
    const DeltaItem item(leaf, index);
    if (index + 1 == leaf.size() || leaf.key(index + 1).row() != item.key().row()) later_one_ended = false;
    if (item.is_tombstone()) continue;

    HeapTupleData tuple{sizeof(storage::RowHeader), make_tid(item.key().row()), RelationGetRelid(table_),
                        item.header()};
    TransactionId dead_after = InvalidTransactionId;
    const HTSV_Result state = HeapTupleSatisfiesVacuumHorizon(&tuple, buffer_, &dead_after);
    later_one_ended |= state == HEAPTUPLE_RECENTLY_DEAD && is_past(dead_after);
    dead_[index] = later_one_ended || state == HEAPTUPLE_DEAD;
    if (dead_[index]) HeapTupleHeaderAdvanceConflictHorizon(item.header(), &conflict_xid_);
  }
}

void Pruning::rewrite_row(storage::LeafRewrite& rewrite, ItemRange items) {
  uint32_t survivors = 0;
  for (uint32_t index = items.first; index < items.end; ++index) survivors += dead_[index] ? 0 : 1;

  for (uint32_t index = items.first; index < items.end; ++index) {
    const DeltaItem item(rewrite.source(), index);
    if (dead_[index]) {
      const bool is_last = survivors == 0 && index + 1 == items.end;
      if (is_last) rewrite.add(storage::SetItem::tombstone(DeltaKind::kDead, item.rows()));
      if (!is_last && item.has_values()) ++reclaimed_;
      if (freezing_ != nullptr) freezing_->versions_removed += std::popcount(item.rows().members);
      continue;
    }
    if (freezing_ != nullptr && !item.is_tombstone()) changed_ |= freezing_->freeze(item.header(), conflict_xid_);
    if (item.has_values() || survivors > 1) {
      rewrite.keep(item);
    } else if (freezing_ != nullptr && !item.is_tombstone() && storage::is_settled(item.header())) {
      changed_ = true;  // VACUUM has frozen the group's header already, which now says the same.
    } else if (item.kind() == DeltaKind::kScattered) {
      rewrite.keep(item);
    } else {
      rewrite.add(item.as_set());
    }
  }
}

bool Pruning::run() {
  find_dead();
  changed_ = dead_.any();
  const TreeNode leaf(buffer_);
  if (leaf.size() == 0 || (!changed_ && freezing_ == nullptr)) return false;

  storage::LeafRewrite rewrite(buffer_);
  for (ItemRange row{0, 0}; row.end < leaf.size();) {
    row = {row.end, row.end + 1};
    while (row.end < leaf.size() && leaf.key(row.end).row() == leaf.key(row.first).row()) ++row.end;
    rewrite_row(rewrite, row);
  }
  if (changed_) rewrite.commit(table_, conflict_xid_);
  if (freezing_ == nullptr && reclaimed_ > 0) pgstat_update_heap_dead_tuples(table_, reclaimed_);
  return changed_;
}

}  // namespace

Freezing::Freezing(const VacuumCutoffs& limits)
    : cutoffs(limits),
      oldest_left{true, limits.OldestXmin, limits.OldestMxact, limits.OldestXmin, limits.OldestMxact} {}

bool Freezing::freeze(HeapTupleHeader header, TransactionId& conflict_xid) {
  const TransactionId xmin = HeapTupleHeaderGetXmin(header);
  HeapTupleFreeze plan;
  bool totally_frozen = false;
  if (!heap_prepare_freeze_tuple(header, &cutoffs, &oldest_left, &plan, &totally_frozen)) return false;
  keeping_move_mark(header, [&] { heap_execute_freeze_tuple(header, &plan); });
  if (HeapTupleHeaderXminFrozen(header) && TransactionIdFollows(xmin, conflict_xid)) conflict_xid = xmin;
  return true;
}

bool prune_leaf(Relation table, Buffer leaf, Freezing* freezing) { return Pruning(table, leaf, freezing).run(); }

void make_room(Relation table, Buffer leaf, storage::RowNumber row, uint32_t space) {
  // A leaf that pruning barely relieves would be pruned again at once.
  const uint32_t comfortable = space + TreeNode::kCapacity / 16;
  // The new table of a rewrite looks private to the server, whose horizon for it would ignore other sessions.
  if (!OidIsValid(table->rd_rel->relrewrite)) prune_leaf(table, leaf);
  const bool enough = TreeNode(leaf).free_space() >= comfortable;
  LockBuffer(leaf, BUFFER_LOCK_UNLOCK);
  if (enough) return;
  split_leaf(table, storage::kDeltaTree, row, comfortable);
  note_delta_growth(table);
}

}  // namespace colonnade::mvcc
