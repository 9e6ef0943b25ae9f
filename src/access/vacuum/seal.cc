#include <algorithm>

#include "access/load_memory.h"
#include "access/vacuum/group_filler.h"
#include "access/vacuum/seal.h"
#include "mvcc/row_cursor.h"
#include "pg/injection_point.h"
#include "storage/group_builder.h"
#include "storage/leaf_rewrite.h"
#include "storage/meta_page.h"
#include "storage/space.h"

extern "C" {
#include "commands/vacuum.h"
}

namespace colonnade::access {
namespace {

using storage::DeltaItem;
using storage::GroupBuilder;
using storage::RowNumber;
using storage::RowRange;
using storage::TreeNode;

// Takes what the new group must hold: a version whose values only a group has, whatever its state, and a frozen one.
// Pruning has left each row at most one of either.
class SealJudge final : public mvcc::Judge {
 public:
  mvcc::Verdict judge(HeapTuple header, Buffer /*buffer*/, bool values_in_group) override {
    return values_in_group || HeapTupleHeaderXminFrozen(header->t_data) ? mvcc::kTake : mvcc::kLeaveOut;
  }
};

class Sealer {
 public:
  Sealer(Relation table, const pg::TableOptions& options)
      : table_(table),
        row_limit_(options.stripe_row_limit),
        builder_(pg::make<GroupBuilder>(CurrentMemoryContext, RelationGetDescr(table), options)) {}

  // Fills one group from the start of `rows`, and returns the rows that it stands for.
  RowRange collect(RowRange rows, SealGoal goal);
  bool publish(RowRange rows, Sealed& totals);

 private:
  // Empty if the new group turns out not to have just the rows of `model`, or to be too large for that.
  std::optional<RowRange> try_collect(RowRange rows, const storage::GroupShape* model);
  bool is_full(GroupFiller& filler) const;

  Relation table_;
  uint32_t row_limit_;
  GroupBuilder* builder_;
};

bool Sealer::is_full(GroupFiller& filler) const {
  constexpr uint32_t kRowsPerCheck = 128;
  if (builder_->rows() >= row_limit_) return true;
  if (builder_->rows() % kRowsPerCheck != 0) return false;
  vacuum_delay_point(false);
  filler.flush();
  return takes_all_memory(*builder_);
}

std::optional<RowRange> Sealer::try_collect(RowRange rows, const storage::GroupShape* model) {
  builder_->clear();
  auto* filler = pg::make<GroupFiller>(CurrentMemoryContext, table_, *builder_, model);
  SealJudge judge;
  mvcc::RowCursor cursor(table_, judge, mvcc::RowCursor::Order::kRowNumber);
  cursor.reset(rows);
  if (model != nullptr) {
    filler->note_changes(cursor);
    cursor.reset(rows);
  }
  bool follows_model = true;
  while (const mvcc::CursorRow* row = cursor.next()) {
    if (builder_->rows() > 0 && row->row < builder_->range().end) elog(ERROR, "a row has two versions to seal");
    storage::RowHeader header = *row->header;
    if (row->has_group_header) cursor.groups().get().set_xmin(header, row->position);
    follows_model = filler->add(*row, HeapTupleHeaderGetRawXmin(header.get()));
    if (!follows_model) break;
    if (!is_full(*filler)) continue;
    if (const mvcc::CursorRow* left_over = cursor.next()) rows.end = left_over->row;
    break;
  }
  cursor.release();
  follows_model = follows_model && filler->finish();
  filler->release();
  return follows_model ? std::optional(rows) : std::nullopt;
}

RowRange Sealer::collect(RowRange rows, SealGoal goal) {
  // One change of the directory covers one leaf.
  const Buffer leaf = lock_node(table_, storage::kDirectory, rows.begin, 0, BUFFER_LOCK_SHARE);
  rows.end = std::min(rows.end, TreeNode(leaf).range().end);
  UnlockReleaseBuffer(leaf);

  // Where a group's rows have only been updated, it keeps the columns that no update changed.
  storage::DirectoryCursor directory(table_);
  const storage::GroupEntry* first = goal == SealGoal::kUpkeep ? directory.find(rows) : nullptr;
  if (first != nullptr && first->shape.base == rows.begin && first->end == rows.end) {
    if (const auto done = try_collect(rows, &first->shape)) return *done;
  }
  return try_collect(rows, nullptr).value_or(rows);
}

bool Sealer::publish(RowRange rows, Sealed& totals) {
  if (builder_->rows() == 0) return replace_groups(table_, rows, nullptr);

  auto [shape, bytes] = builder_->encode(storage::advance_epoch(table_));
  shape.start = storage::allocate_pages(table_, shape.extent().count).start;
  storage::write_data_pages(table_, shape.start, bytes);
  pg::injection_point("seal written");
  const storage::GroupEntry entry{make_key(shape.base, storage::EntryKind::kGroup), builder_->range().end,
                                  storage::RowHeader::inserted_by(builder_->first_xmin(), FirstCommandId, true), shape};
  totals.pages += shape.extent().count;
  if (!replace_groups(table_, rows, &entry)) {
    UnlockReleaseBuffer(storage::lock_roomy_directory_leaf(table_, rows.begin));
    if (!replace_groups(table_, rows, &entry)) return false;
  }
  totals.rows += shape.rows;
  ++totals.groups;
  return true;
}

bool is_only_version(const TreeNode& leaf, uint32_t index) {
  const RowNumber row = leaf.key(index).row();
  return (index == 0 || leaf.key(index - 1).row() != row) &&
         (index + 1 == leaf.size() || leaf.key(index + 1).row() != row);
}

// Only VACUUM freezes, so a version that is settled now was frozen when the group took it.
void drop_from_leaf(Relation table, Buffer buffer, RowRange rows, bool sealed, uint32_t& epoch) {
  storage::LeafRewrite rewrite(buffer);
  const TreeNode leaf = rewrite.source();
  bool changed = false;
  for (uint32_t index = 0; index < leaf.size(); ++index) {
    const DeltaItem item(leaf, index);
    const bool in_range = item.rows().within(rows).members != 0;
    if (in_range && item.kind() == storage::DeltaKind::kGone) {
      changed = true;
      const storage::RowSet kept = item.rows().without(rows);
      if (kept.members != 0) rewrite.add(item.as_set().only(kept));
    } else if (in_range && sealed && item.has_values() && storage::is_settled(item.header()) &&
               is_only_version(leaf, index)) {
      changed = true;
    } else {
      rewrite.keep(item);
    }
  }
  if (!changed) return;
  if (epoch == 0) epoch = storage::advance_epoch(table);
  leaf.header().epoch = epoch;
  rewrite.commit(table);
}

}  // namespace

void drop_needless_items(Relation table, RowRange rows, bool sealed) {
  uint32_t epoch = 0;
  for_each_leaf(
      table, storage::kDeltaTree, rows, BUFFER_LOCK_EXCLUSIVE,
      [&](Buffer leaf) { drop_from_leaf(table, leaf, rows, sealed, epoch); }, [] { vacuum_delay_point(false); });
}

// The directory changes first and the delta tree second, which is the reverse of a reader's order.
RowNumber seal_group(Relation table, RowRange rows, const pg::TableOptions& options, SealGoal goal, Sealed& totals) {
  Sealer sealer(table, options);
  const RowRange done = sealer.collect(rows, goal);
  if (!sealer.publish(done, totals)) return rows.begin;  // The directory's leaf was split within these rows.
  pg::injection_point("seal published");
  drop_needless_items(table, done, true);
  return done.end;
}

}  // namespace colonnade::access
