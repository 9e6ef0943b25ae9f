#include "access/table_source.h"

#include "access/backward_position.h"
#include "access/key_lookup.h"
#include "access/pending_inserts.h"
#include "mvcc/row_cursor.h"
#include "pg/boundary.h"
#include "pg/memory.h"
#include "storage/delta_tree.h"
#include "storage/stored_batch.h"
#include "storage/tuple_check.h"
#include "vector/row_gatherer.h"

extern "C" {
#include "executor/tuptable.h"
#include "pgstat.h"
#include "storage/predicate.h"
}

namespace colonnade::access {
namespace {

using codec::kVectorRows;
using storage::RowRange;

// Joins windows: those of one stored vector into a mask, and their unsealed rows into a list of tuples. Server-style.
struct WindowJoiner {
  enum class Found : uint8_t { kNothing, kVector, kTuples };

  static constexpr size_t kMaxTupleBytes = 1 << 20;

  WindowJoiner(Relation scanned, Snapshot seen_by, bool ordered, SharedScanPosition* position)
      : table(scanned),
        snapshot(seen_by),
        keeps_order(ordered),
        shared(position),
        judge(scanned, seen_by),
        windows(scanned, judge, mvcc::WindowReader::Detail::kValues) {}

  void start();
  Found next();
  RowRange next_wanted_rows();
  bool read_window();
  bool has_sealed_rows() const { return window->unlisted_count > 0; }
  void take_window();
  Found give_tuples();
  Found give_plain_vector();
  void skip(uint32_t vectors) {
    vector += vectors;
    plain_vectors -= vectors;
  }

  Relation table;
  Snapshot snapshot;
  bool keeps_order;  // Otherwise unsealed rows are held back until they fill a batch.
  SharedScanPosition* shared;
  mvcc::SnapshotJudge judge;
  mvcc::WindowReader windows;

  bool started = false;
  RowRange left{};
  std::optional<std::span<const storage::RowNumber>> wanted;  // No other rows need be read.
  mvcc::Window* window = nullptr;                             // Read, but not yet taken.

  storage::GroupShape group{};
  uint32_t vector = 0;
  codec::RowMask visible;
  uint32_t visible_count = 0;
  bool gathering_vector = false;
  bool vector_done = false;
  uint32_t plain_vectors = 0;  // They follow `vector`, and all of their rows are visible.

  pg::Array<HeapTupleData> tuples;
  pg::Array<char> tuple_bytes;
  bool tuples_given = false;
};

void WindowJoiner::start() {
  started = true;
  pgstat_count_heap_scan(table);
  if (shared != nullptr) return;
  flush_if_read(table, storage::kAllRows, snapshot);
  left = {storage::kFirstRow, storage::end_row(table)};
}

// The next of those that are left, with any short gaps between them.
RowRange WindowJoiner::next_wanted_rows() {
  constexpr uint64_t kShortGap = 32;
  auto next = std::ranges::lower_bound(*wanted, left.begin);
  if (next == wanted->end() || *next >= left.end) return left = {};
  RowRange rows{*next, *next + 1};
  const auto reach = [&] { return std::min({rows.end + kShortGap, rows.begin + kVectorRows, left.end}); };
  for (++next; next != wanted->end() && *next < reach(); ++next) rows.end = *next + 1;
  return rows;
}

bool WindowJoiner::read_window() {
  RowRange rows{};
  while (rows.empty()) {
    if (left.empty() && shared != nullptr) left = shared->claim(table);
    if (left.empty()) return false;
    rows = wanted ? next_wanted_rows() : left;
  }
  window = &windows.read(rows);
  if (keeps_order && shared == nullptr) mvcc::order_small_table(*window, left.end);
  left.begin = window->plain_vectors > 0 ? window->plain_end : window->rows.end;
  return true;
}

void WindowJoiner::take_window() {
  if (!gathering_vector && has_sealed_rows()) {
    gathering_vector = true;
    group = window->group;
    vector = window->vector;
    visible = {};
    visible_count = 0;
  }
  if (gathering_vector) {
    for (uint32_t word = 0; word < codec::RowMask::kWords; ++word) visible.words[word] |= window->unlisted.words[word];
    visible_count += window->unlisted_count;
    vector_done = window->ends_vector;
    plain_vectors = window->plain_vectors;
  }
  for (const mvcc::ListedVersion& row : window->listed) {
    const HeapTupleData tuple = window->tuple(row, RelationGetRelid(table));
    storage::check_tuple_without_checksums(RelationGetDescr(table), tuple);
    tuples.push_back(tuple);
    memcpy(tuple_bytes.extend(MAXALIGN(tuple.t_len)), tuple.t_data, tuple.t_len);
  }
  window = nullptr;
}

WindowJoiner::Found WindowJoiner::give_tuples() {
  char* data = tuple_bytes.begin();
  for (HeapTupleData& tuple : tuples) {
    tuple.t_data = reinterpret_cast<HeapTupleHeader>(data);
    data += MAXALIGN(tuple.t_len);
  }
  tuples_given = true;
  return Found::kTuples;
}

WindowJoiner::Found WindowJoiner::give_plain_vector() {
  skip(1);
  visible_count = std::min(kVectorRows, group.rows - vector * kVectorRows);
  visible = codec::RowMask::of_range(0, visible_count);
  return Found::kVector;
}

WindowJoiner::Found WindowJoiner::next() {
  if (!started) start();
  if (std::exchange(tuples_given, false)) {
    tuples.clear();
    tuple_bytes.clear();
  }
  if (plain_vectors > 0) return give_plain_vector();
  while (!vector_done && (window != nullptr || read_window())) {
    if (gathering_vector && !(window->has_group && window->vector == vector && window->group == group)) break;
    const bool full = tuples.size() + storage::TreeNode::kMaxItems > kVectorRows || tuple_bytes.size() > kMaxTupleBytes;
    const bool overtaken = keeps_order && !tuples.empty() && !gathering_vector && has_sealed_rows();
    if (full || overtaken) return give_tuples();
    take_window();
  }
  vector_done = false;
  if (std::exchange(gathering_vector, false)) return Found::kVector;
  windows.release();
  return tuples.empty() ? Found::kNothing : give_tuples();
}

class TableSource final : public ScanSource {
 public:
  TableSource(Relation table, Snapshot snapshot, const std::vector<int>& columns)
      : table_(table),
        snapshot_(snapshot),
        stored_(RelationGetDescr(table), columns),
        gatherer_(RelationGetDescr(table), columns) {}

  const ScannedBatch* next(const StretchTest& rules_out) override;
  void end() override;
  void allow_any_order() override { keeps_order_ = false; }
  void prefer_newest() override { backward_.emplace(); }
  std::optional<size_t> restrict_to(const KeyLookup& lookup) override;
  void note_reuse() override {
    pg_call([this] { mvcc::SnapshotJudge(table_, snapshot_).note_reuse(); });
  }
  void identify(uint32_t row, TupleTableSlot* slot) override;
  bool may_describe_deleted_rows() override;

  size_t splits_size() override { return sizeof(SharedScanPosition); }
  void attach_splits(void* memory) override { shared_ = static_cast<SharedScanPosition*>(memory); }
  void reset_splits() override {
    pg_call([this] { shared_->reset(table_, snapshot_); });
  }

 private:
  void skip_stretches(const StretchTest& rules_out);
  void count_rows(uint64_t rows);
  // These three are server-style.
  void begin();
  bool advance();
  void gather_unsealed();
  storage::GroupReader& group() { return joiner_->windows.groups().get(); }

  Relation table_;
  Snapshot snapshot_;
  bool keeps_order_ = true;
  SharedScanPosition* shared_ = nullptr;
  SharedScanPosition unshared_{};
  std::optional<BackwardPosition> backward_;
  std::optional<GrowingArray<storage::RowNumber>> wanted_rows_;

  MemoryContext parent_ = CurrentMemoryContext;
  MemoryContext memory_ = nullptr;  // From the first batch until end().
  WindowJoiner* joiner_ = nullptr;
  TupleTableSlot* tuple_slot_ = nullptr;

  uint32_t vectors_until_test_ = 0;
  storage::StoredBatch stored_;
  std::span<HeapTupleData> unsealed_;        // Not yet in a batch.
  const HeapTupleData* gathered_ = nullptr;  // The tuples of the last batch, unless it was sealed.
  RowGatherer gatherer_;
  ScannedBatch scanned_;
};

void TableSource::begin() {
  if (backward_) backward_->clear();
  if (backward_ && shared_ == nullptr) unshared_.reset(table_, snapshot_);
  PredicateLockRelation(table_, snapshot_);
  memory_ = AllocSetContextCreate(parent_, "colonnade vector scan", ALLOCSET_DEFAULT_SIZES);
  MemoryContext outer = MemoryContextSwitchTo(memory_);
  joiner_ =
      pg::make<WindowJoiner>(memory_, table_, snapshot_, keeps_order_, backward_ ? backward_->stretch() : shared_);
  if (wanted_rows_) joiner_->wanted = *wanted_rows_;
  MemoryContextSwitchTo(outer);
}

std::optional<size_t> TableSource::restrict_to(const KeyLookup& lookup) {
  if (!look_up_rows(table_, snapshot_, lookup, wanted_rows_.emplace())) {
    wanted_rows_.reset();
    return std::nullopt;
  }
  if (joiner_ != nullptr) joiner_->wanted = *wanted_rows_;
  return wanted_rows_->size();
}

bool TableSource::advance() {
  using Found = WindowJoiner::Found;
  CHECK_FOR_INTERRUPTS();
  if (joiner_ == nullptr) begin();
  Found found = joiner_->next();
  while (found == Found::kNothing && backward_ && backward_->take(shared_ == nullptr ? unshared_ : *shared_))
    found = joiner_->next();
  if (found == Found::kNothing) return false;
  if (found == Found::kTuples) {
    unsealed_ = joiner_->tuples;
  } else {
    stored_.open(joiner_->windows.groups().open(table_, joiner_->group), joiner_->vector);
  }
  count_rows(unsealed_.empty() ? joiner_->visible_count : unsealed_.size());
  return true;
}

// Starting the scan has made the table's entry, if it is to have one.
void TableSource::count_rows(uint64_t rows) {
  if (table_->pgstat_info != nullptr) table_->pgstat_info->counts.tuples_returned += static_cast<int64_t>(rows);
}

void TableSource::skip_stretches(const StretchTest& rules_out) {
  constexpr uint32_t kStretchVectors = 32;
  while (vectors_until_test_ == 0 && joiner_->plain_vectors > 1) {
    const uint32_t first = joiner_->vector + 1;
    const uint32_t vectors = std::min(joiner_->plain_vectors, kStretchVectors);
    const uint32_t rows = std::min(vectors * kVectorRows, joiner_->group.rows - first * kVectorRows);
    stored_.open(group(), first, vectors);
    if (rules_out(stored_, vectors, rows)) {
      joiner_->skip(vectors);
      count_rows(rows);
    } else {
      vectors_until_test_ = vectors;
    }
  }
  if (vectors_until_test_ > 0) --vectors_until_test_;
}

void TableSource::gather_unsealed() {
  if (tuple_slot_ == nullptr) {
    MemoryContext outer = MemoryContextSwitchTo(memory_);
    tuple_slot_ = MakeSingleTupleTableSlot(RelationGetDescr(table_), &TTSOpsHeapTuple);
    MemoryContextSwitchTo(outer);
  }
  gathered_ = unsealed_.data();
  gatherer_.start();
  do {
    gatherer_.add(ExecStoreHeapTuple(unsealed_.data(), tuple_slot_, false));
    unsealed_ = unsealed_.subspan(1);
  } while (!unsealed_.empty() && !gatherer_.is_full());
}

const ScannedBatch* TableSource::next(const StretchTest& rules_out) {
  if (rules_out && joiner_ != nullptr) skip_stretches(rules_out);
  if (unsealed_.empty() && !pg_call([this] { return advance(); })) return nullptr;
  if (unsealed_.empty()) return &(scanned_ = {&stored_, &stored_, joiner_->visible_count, joiner_->visible});
  pg_call([this] { gather_unsealed(); });
  return &(scanned_ = {&gatherer_.finish(), nullptr, gatherer_.size()});
}

void TableSource::end() {
  wanted_rows_.reset();
  if (joiner_ == nullptr) return;
  unsealed_ = {};
  vectors_until_test_ = 0;
  stored_.release_memory();
  gatherer_.release_memory();
  pg_call([this] {
    std::exchange(joiner_, nullptr)->windows.release();
    if (tuple_slot_ != nullptr) ExecDropSingleTupleTableSlot(std::exchange(tuple_slot_, nullptr));
    MemoryContextDelete(memory_);
  });
}

void TableSource::identify(uint32_t row, TupleTableSlot* slot) {
  const uint32_t position = stored_.vector() * kVectorRows + row;
  slot->tts_tid = scanned_.encoded == nullptr ? gathered_[row].t_self
                                              : make_tid(group().row_at(position), group().generation_at(position));
  slot->tts_tableOid = RelationGetRelid(table_);
}

bool TableSource::may_describe_deleted_rows() {
  const RowRange rows{group().shape().base, group().row_at(group().shape().rows - 1) + 1};
  bool found = false;
  pg_call([&] {
    storage::for_each_leaf(table_, storage::kDeltaTree, rows, BUFFER_LOCK_SHARE, [&](Buffer leaf) {
      found = found || !storage::items_of_rows(storage::TreeNode(leaf), rows).empty();
    });
  });
  return found;
}

}  // namespace

std::unique_ptr<ScanSource> table_source(Relation table, Snapshot snapshot, const std::vector<int>& columns) {
  return std::make_unique<TableSource>(table, snapshot, columns);
}

}  // namespace colonnade::access
