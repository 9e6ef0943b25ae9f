#include "admin/index_checks.h"

#include "compact_index/leaf_copy.h"
#include "compact_index/pending_keys.h"

extern "C" {
#include "access/tableam.h"
#include "catalog/index.h"
#include "executor/executor.h"
#include "utils/datum.h"
#include "utils/inval.h"
#include "utils/snapmgr.h"
}

namespace colonnade::admin {
namespace {

using compact_index::Entry;
using compact_index::Fence;

// No entry comes twice, and each that the snapshot sees has its row's values. So equal counts mean that none is
// missing.
class IndexCheck {
 public:
  IndexCheck(Relation table, Relation index) : table_(table), shape_(index), info_(BuildIndexInfo(index)) {
    context_->ecxt_scantuple = slot_;
  }

  void run(BlockNumber& block);

 private:
  void require(bool holds, const char* problem) const {
    if (!holds) compact_index::report_damage(shape_.index(), problem);
  }
  bool is_before(const Entry& entry, const Fence& fence) const {
    return fence.exists() && shape_.compare(entry, fence.entry()) < 0;
  }
  void check_leaf(compact_index::LeafCopy& leaf);
  void check_order(const Entry& entry);
  void check_against_row(const Entry& entry);
  uint64_t count_rows();

  Relation table_;
  compact_index::Shape shape_;
  IndexInfo* info_;
  EState* executor_ = CreateExecutorState();
  ExprContext* context_ = GetPerTupleExprContext(executor_);
  ExprState* predicate_ = ExecPrepareQual(info_->ii_Predicate, executor_);
  TupleTableSlot* slot_ = table_slot_create(table_, nullptr);
  IndexFetchTableData* fetch_ = table_index_fetch_begin(table_);
  Fence checked_up_to_;
  Fence previous_;
  bool key_is_taken_ = false;  // That of `previous_`.
  uint64_t visible_entries_ = 0;
};

void IndexCheck::check_leaf(compact_index::LeafCopy& leaf) {
  require(leaf.node().is_packed(), "A leaf's items don't add up to its used space.");
  const auto& [low, high] = leaf.fences();
  leaf.cursor().seek({});
  for (; const Entry* entry = leaf.cursor().step(true); ResetExprContext(context_)) {
    MemoryContext caller = MemoryContextSwitchTo(GetPerTupleMemoryContext(executor_));
    require(!is_before(*entry, low) && (!high.exists() || is_before(*entry, high)),
            "An entry lies outside its leaf's range.");
    // After a shift, the next entries are in the leaf that was checked last.
    if (!is_before(*entry, checked_up_to_)) {
      check_order(*entry);
      check_against_row(*entry);
    }
    MemoryContextSwitchTo(caller);
  }
  checked_up_to_.set(shape_, high);
}

void IndexCheck::check_order(const Entry& entry) {
  require(!previous_.exists() || shape_.compare(previous_.entry(), entry) < 0, "Its entries are out of order.");
  key_is_taken_ = key_is_taken_ && shape_.compare_keys(previous_.entry(), entry) == 0;
  previous_.set(shape_, compact_index::bytes_of_tuple(shape_.form(entry)));
}

void IndexCheck::check_against_row(const Entry& entry) {
  require(entry.row < storage::kRowLimit, "An entry names no row.");
  ItemPointerData tid = make_tid(entry.row);
  bool call_again = false;
  if (!table_index_fetch_tuple(fetch_, &tid, GetActiveSnapshot(), slot_, &call_again, nullptr)) return;
  ++visible_entries_;
  require(ExecQual(predicate_, context_), "An entry's row fails the index's condition.");
  compact_index::EntrySpace row;
  FormIndexDatum(info_, slot_, executor_, row.values.data(), row.nulls.data());
  for (int index = 0; index < shape_.columns(); ++index) {
    const CompactAttribute& column = shape_.column(index);
    const int spare_bits = column.attbyval ? 64 - 8 * column.attlen : 0;
    require(entry[index].isnull == row.nulls[index] &&
                (row.nulls[index] ||
                 (column.attbyval ? (entry[index].value ^ row.values[index]) << spare_bits == 0
                                  : datum_image_eq(entry[index].value, row.values[index], false, column.attlen))),
            "An entry differs from its row.");
  }
  // A deferred check may still be to come.
  require(!key_is_taken_ || !shape_.must_be_unique(entry) || !shape_.index()->rd_index->indimmediate,
          "Two rows have one key.");
  key_is_taken_ = true;
}

uint64_t IndexCheck::count_rows() {
  uint64_t rows = 0;
  TableScanDesc scan = table_beginscan(table_, GetActiveSnapshot(), 0, nullptr);
  for (; table_scan_getnextslot(scan, ForwardScanDirection, slot_); ResetExprContext(context_))
    rows += ExecQual(predicate_, context_) ? 1 : 0;
  table_endscan(scan);
  return rows;
}

void IndexCheck::run(BlockNumber& block) {
  compact_index::flush_pending_keys(shape_.index());
  compact_index::LeafCopy leaf(shape_);
  leaf.read({}, compact_index::Side::kFrom);
  do {
    block = leaf.block();
    check_leaf(leaf);
  } while (leaf.read_next(true));
  require(visible_entries_ == count_rows(), "A row has no entry.");
  table_index_fetch_end(fetch_);
  ExecDropSingleTupleTableSlot(slot_);
  FreeExecutorState(executor_);
}

}  // namespace

// An index answers only for the rows of a snapshot that was taken while it was valid. On a standby, no lock keeps it
// so.
void check_compact_index(Relation table, Relation index, BlockNumber& block) {
  PushActiveSnapshot(GetLatestSnapshot());
  AcceptInvalidationMessages();
  if (index->rd_index->indisvalid) IndexCheck(table, index).run(block);
  PopActiveSnapshot();
}

}  // namespace colonnade::admin
