#include "exec/sort/full_sort.h"

#include "pg/boundary.h"

namespace colonnade::exec {

FullSort::FullSort(Driver& driver, PlanState* child, const SortPlan& plan)
    : node_(driver.node()), plan_(plan), input_(driver, child, first_columns(width_of(child))) {
  for (int column = 0; column < width_of(child); ++column) rows_.add_column(column, driver.column_type(column));
  for (const SortKey& key : plan_.keys) {
    orderings_.push_back(std::make_unique<Ordering>(key.op, key.collation, driver.column_type(key.column)));
  }
  if (const size_t leading = plan_.leading_keys; leading > 0 && leading < plan_.keys.size()) {
    thresholds_ = GroupThresholds::make(plan_.keys.first(leading + 1), *orderings_[leading], rows_);
  }
}

Batch* FullSort::next() {
  if (!std::exchange(computed_, true)) read_input();
  return external_ ? external_->next() : reader_.next();
}

void FullSort::read_input() {
  constexpr uint32_t kCachedRows = 8 * kBatchRows;
  const size_t memory_limit = static_cast<size_t>(work_mem) * 1024;
  uint32_t kept = 0;
  while (Batch* batch = input_.next()) {
    const Rows rows = thresholds_ ? thresholds_->rows_in_reach(*batch) : Rows::all(batch->size());
    if (rows.size == 0) continue;
    Selection selection;
    rows_.append(selection.of(*batch, rows));
    if (has_toasted_key()) return sort_externally();
    if (plan_.leading_keys == 0) {
      if (!fits_in(memory_limit)) return sort_externally();
    } else if (rows_.size() > kCachedRows + 4 * size_t{kept} || !fits_in(memory_limit)) {
      sort();
      rows_.retain(order_);
      kept = rows_.size();
      if (!fits_in(memory_limit / 2)) return sort_externally();
    }
  }
  sort();
  reader_.open(rows_, order_);
}

bool FullSort::fits_in(size_t bytes) const {
  constexpr uint32_t kMaxRows = 1U << 29;
  return rows_.bytes() + rows_.size() * kSortBytesPerRow <= bytes && rows_.size() < kMaxRows;
}

bool FullSort::has_toasted_key() const {
  return std::ranges::any_of(plan_.keys, [this](const SortKey& key) { return rows_.column(key.column).has_opaque(); });
}

void FullSort::sort() {
  order_arena_.reset();
  std::vector<SortColumn> columns;
  columns.reserve(plan_.keys.size());
  for (const SortKey& key : plan_.keys) {
    columns.push_back({rows_.column(key.column).all(order_arena_), orderings_[columns.size()].get(), key.nulls_first});
  }
  const SortedRows sorted = radix_sort(columns, plan_.leading_keys, order_arena_);
  order_ = sorted.rows;
  if (plan_.leading_keys > 0) keep_first_rows(sorted);
}

void FullSort::keep_first_rows(const SortedRows& sorted) {
  std::vector<uint32_t> last_rows;
  size_t kept = 0;
  for (size_t place = 0, rank = 0; place < sorted.rows.size(); ++place) {
    rank = sorted.repeats[place] == 0 ? 1 : rank + 1;
    if (rank == plan_.wanted_rows) last_rows.push_back(sorted.rows[place]);
    if (rank <= plan_.wanted_rows) sorted.rows[kept++] = sorted.rows[place];
  }
  order_ = sorted.rows.first(kept);
  if (thresholds_) thresholds_->set(rows_, last_rows);
}

void FullSort::sort_externally() {
  order_arena_ = {};
  const int width = node_.ss_ScanTupleSlot->tts_tupleDescriptor->natts;
  external_.emplace(node_, first_columns(width), plan_.keys, std::nullopt).take(rows_, input_);
}

void FullSort::rescan() {
  // PostgreSQL sorts again, which shows where the input is volatile.
  const bool is_the_same = node_.ps.chgParam == nullptr && input_.hazard() != Hazard::kEffects;
  if (computed_ && !external_ && is_the_same) return reader_.open(rows_, order_);
  end();
  rows_.clear();
  if (thresholds_) thresholds_->clear();
  computed_ = false;
  input_.rescan();
}

void FullSort::end() {
  if (external_) external_->close();
  external_.reset();
}

}  // namespace colonnade::exec
