// It takes the table's own batches. For a group that has a partial it only notes which rows they have, and at the
// group's end returns the cells, and then the rows that no cell can stand for.
#include "rollup/source.h"

#include <numeric>

#include "access/shared_scan_position.h"
#include "access/table_source.h"
#include "codec/row_masks.h"
#include "exec/scan/table_scan.h"
#include "pg/boundary.h"
#include "rollup/repair.h"

extern "C" {
#include "access/genam.h"
}

namespace colonnade::rollup {
namespace {

using codec::RowMask;
using exec::Counter;
using storage::StoredBatch;

class RowsWithParts final : public Batch {
 public:
  RowsWithParts(int columns, std::vector<exec::Expression*> parts) : columns_(columns), parts_(std::move(parts)) {}

  Batch& of(Batch& rows, bool is_heavy) {
    rows_ = &rows;
    start(rows.size(), rows.arena(), is_heavy);
    return *this;
  }

  Summary summary(int index) override { return index < columns_ ? rows_->summary(index) : Summary{}; }
  std::optional<StoredColumn> stored(int index, Rows rows, Arena& arena) override {
    return index < columns_ ? rows_->stored(index, rows, arena) : std::nullopt;
  }

 private:
  Vector fetch(int index, Rows rows, Arena& arena) override {
    if (index < columns_) return rows_->column(index, rows, arena);
    Selection selection;
    return parts_[index - columns_]->evaluate(selection.of(*rows_, rows, arena));
  }

  int columns_;
  std::vector<exec::Expression*> parts_;
  Batch* rows_ = nullptr;
};

class RollupSource final : public ScanSource {
 public:
  RollupSource(exec::Driver& driver, const SourcePlan& plan, const std::vector<int>& columns);

  const ScannedBatch* next(const StretchTest& rules_out) override;
  void end() override;
  void note_reuse() override { table_source_->note_reuse(); }
  void identify(uint32_t /*row*/, TupleTableSlot* /*slot*/) override {}
  bool may_describe_deleted_rows() override { return has_changes_; }

  size_t splits_size() override { return table_source_->splits_size(); }
  void attach_splits(void* memory) override { table_source_->attach_splits(splits_ = memory); }
  void reset_splits() override {
    table_source_->reset_splits();
    static_cast<access::SharedScanPosition*>(splits_)->keeps_groups_whole = true;
  }

 private:
  enum class Phase : uint8_t { kPassing, kSkipping, kNoting, kReturning };

  void count(Counter which, size_t amount) const { exec::count(driver_.node().ps, which, amount); }
  const ScannedBatch* with_parts(const ScannedBatch& rows);
  void start_group(storage::GroupReader& group, const StretchTest& rules_out);
  bool takes_stretch(StoredBatch& stretch, uint32_t vectors, const StretchTest& rules_out);
  bool choose_cells();
  const ScannedBatch* next_cells();
  const ScannedBatch* next_rows();

  exec::Driver& driver_;
  Relation table_;
  Oid index_id_;
  Definition definition_;
  exec::Compiler own_compiler_{&driver_.node()};  // For its expressions, which are not those of the plan.
  std::optional<std::vector<exec::Expression*>> used_keys_;
  std::vector<int> table_columns_;
  std::unique_ptr<ScanSource> table_source_;
  void* splits_ = nullptr;
  std::vector<int> stored_parts_;  // Those that are read.
  int count_part_ = 0;
  uint64_t optional_parts_ = 0;
  Partial partial_;
  std::optional<CellBatch> cells_;
  std::optional<RowsWithParts> rows_;
  CellTests tests_;
  VisibleRows visible_;
  std::optional<Repair> repair_;
  bool hides_changes_;

  Relation index_ = nullptr;  // From the first batch until end().
  std::vector<Entry> entries_;
  const ScannedBatch* waiting_ = nullptr;  // It is of the next group.
  bool is_exhausted_ = false;

  Phase phase_ = Phase::kPassing;
  storage::GroupShape shape_{};
  bool has_changes_ = false;
  Entry entry_{};
  bool uses_cells_ = false;
  CellSet changed_cells_;
  CellSet scanned_cells_;
  uint32_t next_piece_ = 0;
  uint32_t next_vector_ = 0;
  Selection selection_;
  Arena arena_;
  ScannedBatch scanned_;
};

std::vector<int> table_columns_of(exec::Driver& driver, std::vector<int> columns) {
  std::ranges::copy(exec::columns_of(driver.plan().custom_exprs), std::back_inserter(columns));
  std::erase_if(columns,
                [&](int column) { return column >= RelationGetNumberOfAttributes(driver.node().ss_currentRelation); });
  std::ranges::sort(columns);
  columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
  return columns;
}

// The reader may have no right to call it, and its owner none to run as the reader. Server-style.
bool has_users_function(List* keys) {
  return exec::any_node(keys, [](Node* node) {
    return IsA(node, CoerceToDomain) ||
           check_functions_in_node(
               node, [](Oid function, void* /*unused*/) { return function >= FirstGenbkiObjectId; }, nullptr);
  });
}

// Server-style.
List* keys_within(const Definition& definition, std::span<const int> columns) {
  List* keys = NIL;
  for (Node* key : exec::items<Node>(definition.keys)) {
    const auto is_unread = [columns](Node* part) {
      return IsA(part, Var) && std::ranges::count(columns, castNode(Var, part)->varattno - 1) == 0;
    };
    if (!exec::any_node(key, is_unread)) keys = lappend(keys, key);
  }
  return keys;
}

RollupSource::RollupSource(exec::Driver& driver, const SourcePlan& plan, const std::vector<int>& columns)
    : driver_(driver),
      table_(driver.node().ss_currentRelation),
      index_id_(plan.index),
      definition_(pg_call([this] { return Definition::of(RelationGetRelid(table_), index_id_); })),
      table_columns_(table_columns_of(driver, columns)),
      table_source_(access::table_source(table_, driver.node().ps.state->es_snapshot, table_columns_)),
      tests_(driver, plan.witnesses, exec::items<Expr>(driver.plan().custom_exprs).subspan(plan.parts.size()),
             plan.is_policy),
      visible_(table_, table_columns_),
      hides_changes_(exec::is_watched_by_stranger(driver.node())) {
  table_source_->allow_any_order();
  const int width = RelationGetNumberOfAttributes(table_);
  std::vector<int> parts(width, CellBatch::kNull);
  for (const int column : table_columns_) parts[column] = definition_.find(PartKind::kSample, AttrNumber(column + 1));
  std::vector<exec::Expression*> of_rows;
  for (const int part : plan.parts) {
    parts.push_back(part);
    of_rows.push_back(driver.compiler().compile(exec::items<Expr>(driver.plan().custom_exprs)[of_rows.size()]));
    if (part == CellBatch::kNull) continue;
    optional_parts_ |= definition_.bit_of(part);
    if (const Part& what = definition_.parts[part]; what.subtracts && what.column != 0)
      stored_parts_.push_back(definition_.find(PartKind::kCount, what.column));
  }
  std::vector<ValueType> types(parts.size());
  for (int column = 0; column < std::ssize(parts); ++column) types[column] = driver.column_type(column);
  std::ranges::copy_if(parts, std::back_inserter(stored_parts_), [](int part) { return part != CellBatch::kNull; });
  stored_parts_.push_back(count_part_ = definition_.find(PartKind::kRows, 0));
  std::ranges::sort(stored_parts_);
  stored_parts_.erase(std::unique(stored_parts_.begin(), stored_parts_.end()), stored_parts_.end());
  if (List* keys = pg_call([this] { return keys_within(definition_, table_columns_); });
      !pg_call([keys] { return has_users_function(keys); })) {
    used_keys_.emplace();
    for (Expr* key : exec::items<Expr>(keys)) used_keys_->push_back(own_compiler_.compile(key));
  }
  repair_.emplace(own_compiler_, definition_, stored_parts_, partial_, visible_);
  for (const Witness& witness : plan.witnesses) {
    for (const int part : {witness.least, witness.greatest}) {
      if (std::ranges::count(stored_parts_, part) == 0) stored_parts_.push_back(part);
    }
  }
  cells_.emplace(partial_, std::move(parts), std::move(types));
  rows_.emplace(width, std::move(of_rows));
}

const ScannedBatch* RollupSource::with_parts(const ScannedBatch& rows) {
  count(Counter::kRowsScanned, rows.visible_count);
  const auto is_toasted = [&](int column) { return rows.encoded->has_opaque(column); };
  const bool is_heavy =
      rows.encoded == nullptr ? rows.batch->is_heavy() : std::ranges::any_of(table_columns_, is_toasted);
  scanned_ = rows;
  scanned_.batch = &rows_->of(*rows.batch, is_heavy);
  return &scanned_;
}

void RollupSource::start_group(storage::GroupReader& group, const StretchTest& rules_out) {
  shape_ = group.shape();
  has_changes_ = hides_changes_ && table_source_->may_describe_deleted_rows();
  const auto own = std::ranges::equal_range(entries_, shape_.base, {}, &Entry::base);
  const auto found = std::ranges::find_if(own, [&](const Entry& entry) {
    return entry.cells > 0 && entry.rows == shape_.rows && entry.fingerprint == definition_.fingerprint &&
           (optional_parts_ & ~entry.optional_parts) == 0 && entry.serial == group.serial();
  });
  phase_ = Phase::kPassing;
  if (found == own.end()) return;
  StoredBatch& whole = visible_.start(group);
  phase_ = rules_out && rules_out(whole, 0, 0) ? Phase::kSkipping : Phase::kNoting;
  entry_ = *found;
}

bool RollupSource::takes_stretch(StoredBatch& stretch, uint32_t vectors, const StretchTest& rules_out) {
  if (phase_ == Phase::kPassing) return rules_out && rules_out(stretch, vectors, 0);
  for (uint32_t vector = stretch.vector(); vector < stretch.vector() + vectors; ++vector) visible_.add_whole(vector);
  return true;
}

// False if the whole group is to be scanned.
bool RollupSource::choose_cells() {
  // Correcting cells reads a row that is gone, and a scan those that are left.
  constexpr uint32_t kRowsForOneRemoved = 8;
  if (!partial_.open(index_, entry_, stored_parts_)) return false;
  changed_cells_.clear(entry_.cells);
  const bool is_as_stored = entry_.rows_in_cells == shape_.rows && visible_.count() == shape_.rows;
  if (!is_as_stored && !partial_.open_row_cells()) return false;
  const uint32_t removed = is_as_stored ? 0 : repair_->find_changes(changed_cells_);
  // The times that a corrected cell is tested by include those of its deleted rows.
  const bool corrects = removed > 0 && removed <= shape_.rows / kRowsForOneRemoved && !hides_changes_;
  corrects ? scanned_cells_.clear(entry_.cells) : void(scanned_cells_ = changed_cells_);
  for (uint32_t piece = 0; piece * kBatchRows < entry_.cells; ++piece)
    tests_.flag_split_cells(*cells_, piece, scanned_cells_.flags_of(piece));
  if (corrects)
    repair_->run(changed_cells_, scanned_cells_, [this] {
      return used_keys_ ? tests_.number_twins(*cells_, entry_.cells, *used_keys_) : std::vector<uint32_t>();
    });
  const uint32_t scanned = scanned_cells_.finish();
  if (scanned == 0 && entry_.rows_in_cells == shape_.rows) next_vector_ = visible_.vectors();
  return scanned < entry_.cells && (!is_as_stored || scanned == 0 || partial_.open_row_cells());
}

const ScannedBatch* RollupSource::next_cells() {
  while (uses_cells_ && next_piece_ * kBatchRows < entry_.cells) {
    arena_.reset();
    const uint32_t piece = next_piece_++;
    Batch& cells = cells_->open(piece, arena_);
    const Rows whole = rows_not_null(scanned_cells_.flags_of(piece).data(), cells.size(), arena_);
    if (whole.size == 0) continue;
    if (driver_.node().ps.instrument != nullptr) {
      const Vector counts = gather(partial_.values(count_part_, kBigintType, piece, arena_), whole, arena_);
      count(Counter::kRowsFromRollup, std::accumulate(counts.words, counts.words + counts.size, int64_t{0}));
      count(Counter::kCellsRead, whole.size);
    }
    return &(scanned_ = {&selection_.of(cells, whole), nullptr, whole.size});
  }
  return nullptr;
}

const ScannedBatch* RollupSource::next_rows() {
  while (next_vector_ < visible_.vectors()) {
    const uint32_t vector = next_vector_++;
    RowMask rows = visible_.of(vector);
    if (uses_cells_) {
      RowMask wanted;
      if (entry_.rows_in_cells < shape_.rows) partial_.row_cells().decode_nulls(vector, wanted);
      scanned_cells_.add_rows(partial_.row_cells(), vector, wanted);
      codec::intersect(rows, wanted);
    }
    if (rows.words == RowMask().words) continue;
    StoredBatch& stored = visible_.read(vector);
    return with_parts({&stored, &stored, codec::count_rows(rows), rows});
  }
  return nullptr;
}

const ScannedBatch* RollupSource::next(const StretchTest& rules_out) {
  if (index_ == nullptr) {
    index_ = pg_call([this] { return index_open(index_id_, NoLock); });
    pg::Array<Entry> entries = pg_call([this] { return list_partials(index_); });
    entries_.assign(entries.begin(), entries.end());
    entries.release();
  }
  const StretchTest takes = [this, &rules_out](EncodedBatch& stretch, uint32_t vectors, uint32_t /*rows*/) {
    return takes_stretch(static_cast<StoredBatch&>(stretch), vectors, rules_out);
  };
  for (;;) {
    if (phase_ == Phase::kReturning) {
      if (const ScannedBatch* cells = next_cells()) return cells;
      if (const ScannedBatch* rows = next_rows()) return rows;
      phase_ = Phase::kPassing;
    }
    const ScannedBatch* scanned =
        waiting_ != nullptr || is_exhausted_ ? std::exchange(waiting_, nullptr) : table_source_->next(takes);
    is_exhausted_ = scanned == nullptr;
    auto* sealed = scanned != nullptr ? static_cast<StoredBatch*>(scanned->encoded) : nullptr;
    const bool ends_group = is_exhausted_ || (sealed != nullptr && sealed->reader().shape() != shape_);
    if (ends_group && phase_ == Phase::kNoting) {
      waiting_ = scanned;
      phase_ = Phase::kReturning;
      next_piece_ = next_vector_ = 0;
      uses_cells_ = choose_cells();
      continue;
    }
    if (is_exhausted_) return nullptr;
    if (ends_group) start_group(sealed->reader(), rules_out);
    if (sealed == nullptr || phase_ == Phase::kPassing) return with_parts(*scanned);
    visible_.add(sealed->vector(), scanned->visible, scanned->visible_count);
  }
}

void RollupSource::end() {
  table_source_->end();
  visible_.release();
  partial_.release_memory();
  entries_ = std::vector<Entry>();
  if (index_ != nullptr) pg_call([this] { index_close(std::exchange(index_, nullptr), NoLock); });
  waiting_ = nullptr;
  is_exhausted_ = false;
  phase_ = Phase::kPassing;
  shape_ = {};
}

}  // namespace

std::unique_ptr<ScanSource> rollup_source(exec::Driver& driver, const SourcePlan& plan,
                                          const std::vector<int>& columns) {
  return std::make_unique<RollupSource>(driver, plan, columns);
}

}  // namespace colonnade::rollup
