// It takes the table's own batches. For a group that has a partial it only notes which rows they have, and at the
// group's end returns the cells that are whole, and then the rows of the others.
#include "rollup/source.h"

#include <numeric>

#include "access/shared_scan_position.h"
#include "access/table_source.h"
#include "codec/row_masks.h"
#include "pg/boundary.h"
#include "rollup/definition.h"
#include "storage/stored_batch.h"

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
  uint32_t rows_of(uint32_t vector) const { return std::min(kBatchRows, shape_.rows - vector * kBatchRows); }
  const ScannedBatch* with_parts(const ScannedBatch& rows);
  void start_group(storage::GroupReader& group, const StretchTest& rules_out);
  bool takes_stretch(StoredBatch& stretch, uint32_t vectors, const StretchTest& rules_out);
  bool flag_cells();
  void flag_changed_cells();
  void finish_group();
  const ScannedBatch* next_cells();
  void keep_rows_to_scan(uint32_t vector, RowMask& rows);
  const ScannedBatch* next_rows();

  exec::Driver& driver_;
  Relation table_;
  Oid index_id_;
  std::vector<int> table_columns_;
  std::unique_ptr<ScanSource> table_source_;
  void* splits_ = nullptr;
  uint32_t fingerprint_ = 0;
  std::vector<int> stored_parts_;  // Those that are read.
  int count_part_ = 0;
  uint64_t optional_parts_ = 0;
  Partial partial_;
  std::optional<CellBatch> cells_;
  std::optional<RowsWithParts> rows_;
  CellTests tests_;

  Relation index_ = nullptr;  // From the first batch until end().
  std::vector<Entry> entries_;
  const ScannedBatch* waiting_ = nullptr;  // It is of the next group.
  bool is_exhausted_ = false;

  Phase phase_ = Phase::kPassing;
  storage::GroupShape shape_{};
  bool has_changes_ = false;
  Entry entry_{};
  std::vector<RowMask> visible_;
  std::vector<uint16_t> visible_counts_;
  bool uses_cells_ = false;
  std::vector<uint8_t> flags_;  // For each cell: whether its rows are scanned.
  std::vector<Bounds> flagged_runs_;
  uint32_t next_piece_ = 0;
  uint32_t next_vector_ = 0;
  storage::GroupReader group_;
  StoredBatch stored_;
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

RollupSource::RollupSource(exec::Driver& driver, const SourcePlan& plan, const std::vector<int>& columns)
    : driver_(driver),
      table_(driver.node().ss_currentRelation),
      index_id_(plan.index),
      table_columns_(table_columns_of(driver, columns)),
      table_source_(access::table_source(table_, driver.node().ps.state->es_snapshot, table_columns_)),
      tests_(driver, plan.witnesses, exec::items<Expr>(driver.plan().custom_exprs).subspan(plan.parts.size()),
             plan.is_policy),
      stored_(RelationGetDescr(table_), table_columns_) {
  table_source_->allow_any_order();
  const Definition definition = pg_call([this] {
    Relation index = index_open(index_id_, AccessShareLock);
    const Definition found = Definition::of(table_, index);
    index_close(index, NoLock);
    return found;
  });
  fingerprint_ = definition.fingerprint;
  const int width = RelationGetNumberOfAttributes(table_);
  std::vector<int> parts(width, CellBatch::kNull);
  for (const int column : table_columns_) parts[column] = definition.find(PartKind::kSample, AttrNumber(column + 1));
  std::vector<exec::Expression*> of_rows;
  for (const int part : plan.parts) {
    parts.push_back(part);
    of_rows.push_back(driver.compiler().compile(exec::items<Expr>(driver.plan().custom_exprs)[of_rows.size()]));
    if (part != CellBatch::kNull) optional_parts_ |= definition.bit_of(part);
  }
  std::vector<ValueType> types;
  for (int column = 0; column < std::ssize(parts); ++column) types.push_back(driver.column_type(column));
  std::ranges::copy_if(parts, std::back_inserter(stored_parts_), [](int part) { return part != CellBatch::kNull; });
  for (const Witness& witness : plan.witnesses)
    stored_parts_.insert(stored_parts_.end(), {witness.least, witness.greatest});
  stored_parts_.push_back(count_part_ = definition.find(PartKind::kRows, 0));
  std::ranges::sort(stored_parts_);
  stored_parts_.erase(std::unique(stored_parts_.begin(), stored_parts_.end()), stored_parts_.end());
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
  has_changes_ = driver_.node().ps.instrument != nullptr && table_source_->may_describe_deleted_rows();
  const auto own = std::ranges::equal_range(entries_, shape_.base, {}, &Entry::base);
  const auto found = std::ranges::find_if(own, [&](const Entry& entry) {
    return entry.cells > 0 && entry.rows == shape_.rows && entry.fingerprint == fingerprint_ &&
           (optional_parts_ & ~entry.optional_parts) == 0 && entry.serial == group.serial();
  });
  phase_ = Phase::kPassing;
  if (found == own.end()) return;
  const uint32_t vectors = codec::divide_up(shape_.rows, kBatchRows);
  stored_.open(group, 0, vectors);
  phase_ = rules_out && rules_out(stored_, 0, 0) ? Phase::kSkipping : Phase::kNoting;
  entry_ = *found;
  visible_.resize(vectors);
  visible_counts_.assign(vectors, 0);
}

bool RollupSource::takes_stretch(StoredBatch& stretch, uint32_t vectors, const StretchTest& rules_out) {
  if (phase_ == Phase::kPassing) return rules_out && rules_out(stretch, vectors, 0);
  for (uint32_t vector = stretch.vector(); vector < stretch.vector() + vectors; ++vector)
    visible_counts_[vector] = rows_of(vector);
  return true;
}

void RollupSource::flag_changed_cells() {
  std::array<int64_t, kBatchRows> cells;
  std::array<uint16_t, kBatchRows> positions;
  for (uint32_t vector = 0; vector < visible_.size(); ++vector) {
    if (visible_counts_[vector] == rows_of(vector)) continue;
    RowMask missing;
    partial_.row_cells().decode_nulls(vector, missing);
    for (uint32_t word = 0; word < RowMask::kWords; ++word)
      missing.words[word] = ~(missing.words[word] | (visible_counts_[vector] > 0 ? visible_[vector].words[word] : 0));
    codec::trim(missing, rows_of(vector));
    uint32_t count = 0;
    codec::for_each_row(missing, [&](uint32_t row) { positions[count++] = row; });
    if (count > 0) partial_.row_cells().decode_words(vector, {positions.data(), count}, cells.data());
    for (uint32_t i = 0; i < count; ++i) flags_.at(cells[positions[i]]) = 1;
  }
}

// False if the whole group is to be scanned.
bool RollupSource::flag_cells() {
  if (!partial_.open(index_, entry_, stored_parts_)) return false;
  flags_.assign(entry_.cells, 0);
  flagged_runs_.clear();
  const bool is_as_stored = entry_.rows_in_cells == shape_.rows &&
                            std::accumulate(visible_counts_.begin(), visible_counts_.end(), 0U) == shape_.rows;
  if (!is_as_stored && !partial_.open_row_cells()) return false;
  if (!is_as_stored) flag_changed_cells();
  for (uint32_t first = 0; first < entry_.cells; first += kBatchRows)
    tests_.flag_split_cells(*cells_, first / kBatchRows,
                            std::span(flags_).subspan(first, std::min(kBatchRows, entry_.cells - first)));
  for (uint32_t cell = 0; cell < entry_.cells; ++cell) {
    if (flags_[cell] == 0) continue;
    if (cell == 0 || flags_[cell - 1] == 0) flagged_runs_.push_back({cell, cell});
    flagged_runs_.back().max = cell;
  }
  if (std::ranges::count(flags_, 0) == 0) return false;
  if (is_as_stored && flagged_runs_.empty()) next_vector_ = visible_.size();
  return !is_as_stored || flagged_runs_.empty() || partial_.open_row_cells();
}

void RollupSource::finish_group() {
  phase_ = Phase::kReturning;
  next_piece_ = next_vector_ = 0;
  uses_cells_ = flag_cells();
}

const ScannedBatch* RollupSource::next_cells() {
  while (uses_cells_ && next_piece_ * kBatchRows < entry_.cells) {
    arena_.reset();
    const uint32_t piece = next_piece_++;
    Batch& cells = cells_->open(piece, arena_);
    const Rows whole = rows_not_null(&flags_[size_t{piece} * kBatchRows], cells.size(), arena_);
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

// Those that have a flagged cell, or none.
void RollupSource::keep_rows_to_scan(uint32_t vector, RowMask& rows) {
  constexpr int kMostRunsToSelect = 3;
  codec::ColumnReader& row_cells = partial_.row_cells();
  const codec::VectorInfo info = row_cells.info(vector);
  RowMask wanted;
  if (info.null_count > 0) row_cells.decode_nulls(vector, wanted);
  const auto first = std::ranges::lower_bound(flagged_runs_, info.min, {}, &Bounds::max);
  const auto end = info.has_bounds ? std::ranges::upper_bound(flagged_runs_, info.max, {}, &Bounds::min) : first;
  if (end - first > kMostRunsToSelect) {
    std::array<int64_t, kBatchRows> cells;
    row_cells.decode_words(vector, cells.data());
    for (uint32_t row = 0; row < info.rows; ++row)
      wanted.words[row / 64] |= uint64_t{flags_.at(cells[row])} << row % 64;
  }
  for (auto run = first; run < end && end - first <= kMostRunsToSelect; ++run) {
    RowMask some;
    row_cells.select_between(vector, run->min, run->max, some);
    std::ranges::transform(wanted.words, some.words, wanted.words.begin(), std::bit_or());
  }
  std::ranges::transform(rows.words, wanted.words, rows.words.begin(), std::bit_and());
}

const ScannedBatch* RollupSource::next_rows() {
  while (next_vector_ < visible_.size()) {
    const uint32_t vector = next_vector_++;
    if (visible_counts_[vector] == 0) continue;
    RowMask rows =
        visible_counts_[vector] == rows_of(vector) ? RowMask::of_range(0, rows_of(vector)) : visible_[vector];
    if (uses_cells_) keep_rows_to_scan(vector, rows);
    const uint32_t count = codec::count_rows(rows);
    if (count == 0) continue;
    check_interrupts();
    group_.open(table_, shape_);
    stored_.open(group_, vector);
    return with_parts({&stored_, &stored_, count, rows});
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
      finish_group();
      continue;
    }
    if (is_exhausted_) return nullptr;
    if (ends_group) start_group(sealed->reader(), rules_out);
    if (sealed == nullptr || phase_ == Phase::kPassing) return with_parts(*scanned);
    RowMask& visible = visible_[sealed->vector()];
    if (visible_counts_[sealed->vector()] == 0) visible = {};
    std::ranges::transform(visible.words, scanned->visible.words, visible.words.begin(), std::bit_or());
    visible_counts_[sealed->vector()] += scanned->visible_count;
  }
}

void RollupSource::end() {
  table_source_->end();
  group_.close();
  stored_.release_memory();
  partial_.release_memory();
  visible_ = std::vector<RowMask>();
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
