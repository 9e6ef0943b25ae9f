// A scan steps through a copy of one leaf. After a few entries that don't match it seeks the next place where one may,
// which serves lists and conditions on later columns alike.
#include "compact_index/scan.h"

#include "compact_index/conditions.h"
#include "compact_index/insert.h"
#include "compact_index/leaf_copy.h"
#include "compact_index/pending_keys.h"
#include "pg/version/differences.h"

extern "C" {
#include "access/relscan.h"
#include "access/tableam.h"
#include "access/visibilitymap.h"
#include "pgstat.h"
#include "utils/snapmgr.h"
}

namespace colonnade::compact_index {
namespace {

using Verdict = Conditions::Verdict;

class Scan {
 public:
  explicit Scan(IndexScanDesc scan) : scan_(scan), shape_(scan->indexRelation), conditions_(shape_), leaf_(shape_) {}

  void restart();
  bool is_lossy() const { return conditions_.is_lossy(); }
  const Entry* next(bool forward);
  void show(const Entry& entry);
  bool is_stale(const Entry& entry);
  void note_dead();
  void mark();
  void restore();
  void end();
  void close();

 private:
  enum class State : uint8_t { kUnstarted, kHopeless, kOnEntry };

  void seek(const Place& place, bool forward);
  const Entry* find_match(bool forward);
  void remove_dead();
  void keep_copy(Fence& copy, const Entry& entry);

  IndexScanDesc scan_;
  MemoryContext context_ = CurrentMemoryContext;
  Shape shape_;
  Conditions conditions_;
  LeafCopy leaf_;
  State state_ = State::kUnstarted;
  bool was_forward_ = true;
  const Entry* current_ = nullptr;
  Entry restored_{};
  Fence sought_from_;
  Fence marked_;
  Buffer visibility_page_ = InvalidBuffer;
  TupleTableSlot* checked_row_ = nullptr;
  pg::Array<RowNumber> dead_;  // In this leaf.
};

Scan& scan_of(IndexScanDesc scan) { return *static_cast<Scan*>(scan->opaque); }

// An MVCC snapshot sees no row that came after the copy of a leaf, so that can serve the next search too.
void Scan::restart() {
  flush_pending_keys(shape_.index());
  if (!IsMVCCSnapshot(scan_->xs_snapshot)) end();
  marked_.clear();
  state_ = conditions_.set({scan_->keyData, size_t(scan_->numberOfKeys)}) ? State::kUnstarted : State::kHopeless;
}

void Scan::seek(const Place& place, bool forward) {
  const Side side = forward ? Side::kFrom : Side::kBefore;
  if (leaf_.covers(place, side)) return leaf_.cursor().seek(place);
  remove_dead();
  leaf_.read(place, side, scan_->xs_snapshot, scan_->xs_want_itup);
}

void Scan::keep_copy(Fence& copy, const Entry& entry) {
  IndexTuple tuple = shape_.form_separator(entry, entry.row);
  copy.set(shape_, bytes_of_tuple(tuple));
  pfree(tuple);
}

const Entry* Scan::find_match(bool forward) {
  constexpr int kStepsBeforeSeeking = 4;
  for (int mismatches = 0;;) {
    const Entry* entry = leaf_.cursor().step(forward);
    if (entry == nullptr) {
      const Fence& fence = forward ? leaf_.fences().high : leaf_.fences().low;
      if (!fence.exists() || conditions_.judge(fence.entry(), forward) == Verdict::kEnd) return nullptr;
      remove_dead();
      leaf_.read_next(forward, scan_->xs_snapshot, scan_->xs_want_itup);
      continue;
    }
    const Verdict verdict = conditions_.judge(*entry, forward);
    if (verdict != Verdict::kMismatch) return verdict == Verdict::kMatch ? entry : nullptr;
    if (++mismatches < kStepsBeforeSeeking) continue;
    CHECK_FOR_INTERRUPTS();
    keep_copy(sought_from_, *entry);
    seek(conditions_.next_chance(sought_from_.entry(), forward), forward);
    mismatches = 0;
  }
}

// After its last entry a scan is unstarted again, so that one in the other direction begins at that end.
const Entry* Scan::next(bool forward) {
  if (state_ == State::kHopeless) return nullptr;
  if (state_ == State::kUnstarted) {
    pgstat_count_index_scan(shape_.index());
    pg::count_search(scan_);
    seek(conditions_.start(forward), forward);
  } else if (forward != was_forward_) {
    leaf_.cursor().step(forward);
  }
  was_forward_ = forward;
  current_ = find_match(forward);
  state_ = current_ != nullptr ? State::kOnEntry : State::kUnstarted;
  if (current_ == nullptr && scan_->xs_want_itup) end();
  return current_;
}

void Scan::show(const Entry& entry) {
  scan_->xs_heaptid = make_tid(entry.row);
  if (!scan_->xs_want_itup) return;
  if (scan_->xs_itup != nullptr) pfree(std::exchange(scan_->xs_itup, nullptr));
  MemoryContext caller = MemoryContextSwitchTo(context_);
  scan_->xs_itup = shape_.form(entry);
  MemoryContextSwitchTo(caller);
}

// Replay waits for no pin. The map is read first: if it vouched for the row while the leaf still had the entry, all is
// well.
bool Scan::is_stale(const Entry& entry) {
  if (!scan_->xactStartedInRecovery || !scan_->xs_want_itup) return false;
  ItemPointerData tid = make_tid(entry.row);
  const bool is_all_visible = VM_ALL_VISIBLE(scan_->heapRelation, ItemPointerGetBlockNumber(&tid), &visibility_page_);
  pg_read_barrier();
  if (is_all_visible && !leaf_.has_changed()) return false;
  if (checked_row_ == nullptr) {
    MemoryContext caller = MemoryContextSwitchTo(context_);
    checked_row_ = table_slot_create(scan_->heapRelation, nullptr);
    MemoryContextSwitchTo(caller);
  }
  bool call_again = false;
  return !table_index_fetch_tuple(scan_->xs_heapfetch, &tid, scan_->xs_snapshot, checked_row_, &call_again, nullptr);
}

void Scan::note_dead() {
  if (state_ != State::kOnEntry) return;
  dead_.push_back(current_->row);
  if (dead_.size() == kMostDeadEntries) remove_dead();
}

// So that a queue's readers don't keep passing the same dead entries until VACUUM comes.
void Scan::remove_dead() {
  constexpr size_t kDeadWorthRemoving = 32;
  if (dead_.size() >= kDeadWorthRemoving) {
    MemoryContext scratch = AllocSetContextCreate(context_, "colonnade dead keys", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(scratch);
    remove_dead_entries(shape_, scan_->heapRelation, leaf_.start(), dead_);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(scratch);
  }
  dead_.clear();
}

void Scan::mark() {
  if (state_ != State::kOnEntry) return marked_.clear();
  if (current_ != &restored_) keep_copy(marked_, *current_);
}

// Only a merge join marks, and it goes on in the same direction.
void Scan::restore() {
  if (state_ == State::kHopeless) return;
  state_ = marked_.exists() ? State::kOnEntry : State::kUnstarted;
  if (!marked_.exists()) return;
  const Entry marked = marked_.entry();
  Place place = shape_.place_of(marked);
  if (was_forward_) place.row = place.row + 1;
  seek(place, was_forward_);
  restored_ = marked;
  current_ = &restored_;
}

void Scan::end() {
  remove_dead();
  leaf_.release();
}

void Scan::close() {
  end();
  if (BufferIsValid(visibility_page_)) ReleaseBuffer(visibility_page_);
  if (checked_row_ != nullptr) ExecDropSingleTupleTableSlot(checked_row_);
}

}  // namespace

IndexScanDesc begin_scan(Relation index, int key_count, int order_count) {
  IndexScanDesc scan = RelationGetIndexScan(index, key_count, order_count);
  scan->xs_itupdesc = RelationGetDescr(index);
  MemoryContext context = AllocSetContextCreate(CurrentMemoryContext, "colonnade index scan", ALLOCSET_DEFAULT_SIZES);
  MemoryContext caller = MemoryContextSwitchTo(context);
  scan->opaque = pg::make<Scan>(context, scan);
  MemoryContextSwitchTo(caller);
  return scan;
}

void rescan(IndexScanDesc scan, ScanKey keys, int /*key_count*/, ScanKey /*orders*/, int /*order_count*/) {
  if (keys != nullptr && keys != scan->keyData) std::copy_n(keys, scan->numberOfKeys, scan->keyData);
  scan_of(scan).restart();
}

bool get_tuple(IndexScanDesc scan, ScanDirection direction) {
  if (scan->kill_prior_tuple) scan_of(scan).note_dead();
  scan->xs_recheck = scan_of(scan).is_lossy();
  const Entry* entry = nullptr;
  do {
    entry = scan_of(scan).next(!ScanDirectionIsBackward(direction));
  } while (entry != nullptr && scan_of(scan).is_stale(*entry));
  if (entry != nullptr) scan_of(scan).show(*entry);
  return entry != nullptr;
}

int64 get_bitmap(IndexScanDesc scan, TIDBitmap* bitmap) {
  int64 count = 0;
  for (; const Entry* entry = scan_of(scan).next(true); ++count) {
    ItemPointerData tid = make_tid(entry->row);
    tbm_add_tuples(bitmap, &tid, 1, scan_of(scan).is_lossy());
  }
  return count;
}

void mark_position(IndexScanDesc scan) { scan_of(scan).mark(); }

void restore_position(IndexScanDesc scan) { scan_of(scan).restore(); }

void end_scan(IndexScanDesc scan) {
  scan_of(scan).close();
  MemoryContextDelete(GetMemoryChunkContext(scan->opaque));
}

}  // namespace colonnade::compact_index
