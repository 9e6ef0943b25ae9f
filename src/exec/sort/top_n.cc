#include "exec/sort/top_n.h"

#include <algorithm>
#include <numeric>

#include "exec/kernels/comparisons.h"
#include "pg/boundary.h"
#include "vector/scaled.h"

namespace colonnade::exec {
namespace {

std::vector<int> needed_columns(const Driver& driver, const TopNPlan& plan) {
  std::vector<int> columns = columns_of(driver.own_expressions());
  for (const SortKey& key : plan.keys) columns.push_back(key.column);
  std::ranges::sort(columns);
  columns.erase(std::ranges::unique(columns).begin(), columns.end());
  return columns;
}

}  // namespace

const int8_t* TopN::Key::compare_with_threshold(const Vector& values, Arena& arena) const {
  auto* orders = arena.array<int8_t>(values.size);
  for (uint32_t row = 0; row < values.size; ++row) {
    values.prefetch_ahead_of(row);
    orders[row] = static_cast<int8_t>(compare(values, row, threshold, 0));
  }
  return orders;
}

Rows TopN::Key::rows_near_threshold(const Vector& values, bool keeps_ties, Arena& arena) const {
  if (ordering->is_bytewise() && !threshold.is_null(0) && values.opaque == nullptr) {
    const uint64_t flip = ordering->descending() ? UINT64_MAX : 0;
    return rows_where(values.size, arena, [&, last = codec::byte_prefix(threshold.bytes_at(0)) ^ flip](uint32_t row) {
      return values.is_null(row) || (codec::byte_prefix(values.bytes_at(row)) ^ flip) <= last;
    });
  }
  const bool is_word =
      ordering->follows_words() && values.has_words() && threshold.has_words() && threshold.scale <= values.scale;
  if (threshold.is_null(0) || (!is_word && !ordering->is_float())) return Rows::all(values.size);
  const auto aligned = rescale(threshold, values.scale, arena);
  if (!aligned) return Rows::all(values.size);
  const Sign sign = keeps_ties ? Sign::kLessOrEqual : Sign::kLess;
  const Comparison comes_first{is_word ? Domain::kInteger : Domain::kFloat,
                               ordering->descending() ? mirrored(sign) : sign};
  Vector passes = compare_words(comes_first, values, repeat(*aligned, values.size, arena), arena);
  if (values.nulls == nullptr) return true_rows(passes, arena);
  return rows_where(values.size, arena, [&](uint32_t row) { return (passes.words[row] | values.nulls[row]) != 0; });
}

TopN::TopN(Driver& driver, PlanState* child, const TopNPlan& plan)
    : driver_(driver),
      plan_(plan),
      memory_limit_(work_mem_bytes()),
      input_(driver, child, needed_columns(driver, plan)),
      rows_(driver.store_for(needed_columns(driver, plan))) {
  for (Expr* count : items<Expr>(driver.plan().custom_exprs))
    counts_.push_back(driver.compiler().compile_constant(count));
  for (const SortKey& key : plan.keys) {
    keys_.push_back({key.column, key.nulls_first,
                     std::make_unique<Ordering>(key.op, key.collation, driver.column_type(key.column))});
  }
  push_down_threshold(plan.keys[0], plan.best_rows_come_last);
}

void TopN::push_down_threshold(const SortKey& key, bool best_rows_come_last) {
  std::optional<Comparison> comparison = Comparison::of_operator(key.op);
  if (comparison) comparison = comparison->without_collation(key.collation);
  if (!comparison) return;
  // A row that ties with the threshold may still win by a later key.
  Sign sign = comparison->sign;
  if (keys_.size() > 1) sign = sign == Sign::kLess ? Sign::kLessOrEqual : Sign::kGreaterOrEqual;
  const auto threshold = [this] {
    return has_threshold_ && !keys_[0].threshold.is_null(0) ? &keys_[0].threshold : nullptr;
  };
  input_.add_runtime_filter(key.column, {comparison->domain, sign, key.nulls_first, threshold, best_rows_come_last});
}

Batch* TopN::next() {
  if (!std::exchange(computed_, true)) read_input();
  return sorter_ ? sorter_->next() : reader_.next();
}

// The Limit above has refused negative counts.
uint64_t TopN::rows_wanted() const {
  uint64_t rows = 0;
  for (Constant* count : counts_) rows += count->value().is_null(0) ? 0 : count->value().words[0];
  return counts_[0]->value().is_null(0) ? UINT64_MAX : std::max<uint64_t>(rows, 1);
}

void TopN::hand_over_to_sorter(uint64_t rows_wanted) {
  has_threshold_ = false;
  sorter_.emplace(driver_.node().ps, rows_.without_rows(), plan_.keys, memory_limit_);
  reader_.open(rows_);
  sorter_->add_all(reader_);
  rows_ = rows_.without_rows();
  sorter_->add_all(input_);
  wanted_ = {0, rows_wanted};
  sorter_->sort({&wanted_, 1});
}

void TopN::read_input() {
  constexpr uint64_t kMaxRows = 1U << 28;
  if (rows_wanted() > kMaxRows) return hand_over_to_sorter(rows_wanted());
  limit_ = rows_wanted();
  while (Batch* batch = input_.next()) {
    Rows rows = has_threshold_ ? rows_before_threshold(*batch) : Rows::all(batch->size());
    if (rows.size == 0) continue;
    if (rows.size > 2 * limit_) rows = best_by_first_key(*batch, rows);
    Selection selection;
    rows_.append(selection.of(*batch, rows));
    const bool is_full = rows_.bytes() > memory_limit_;
    if (rows_.size() >= limit_ && (!has_threshold_ || rows_.size() >= 2 * limit_ || is_full)) keep_best(false);
    if (is_full && rows_.bytes() > memory_limit_ / 4 * 3) return hand_over_to_sorter(limit_);
  }
  keep_best(true);
  reader_.open(rows_);
}

// Spares decoding the other columns of rows that their own batch already beats.
Rows TopN::best_by_first_key(Batch& batch, Rows rows) const {
  Arena& arena = batch.arena();
  const Ordering& ordering = *keys_[0].ordering;
  if (!ordering.follows_words()) return rows;
  const Vector values = batch.column(keys_[0].column, rows, arena);
  if (!values.has_words() || values.nulls != nullptr) return rows;
  const int64_t flip = ordering.descending() ? -1 : 0;
  auto* ranks = arena.array<int64_t>(rows.size);
  for (uint32_t i = 0; i < rows.size; ++i) ranks[i] = values.words[i] ^ flip;
  std::nth_element(ranks, ranks + limit_ - 1, ranks + rows.size);
  const auto is_among_best = [&, last = ranks[limit_ - 1]](uint32_t i) { return (values.words[i] ^ flip) <= last; };
  return compose(rows, rows_where(rows.size, arena, is_among_best), arena);
}

Rows TopN::rows_before_threshold(Batch& batch) const {
  Arena& arena = batch.arena();
  uint8_t* before = nullptr;
  Rows tied = Rows::all(batch.size());
  for (const Key& key : keys_) {
    const Vector all = batch.column(key.column, tied, arena);
    const Rows near = key.rows_near_threshold(all, &key != &keys_.back(), arena);
    if (near.size == 0) break;
    tied = compose(tied, near, arena);
    const int8_t* orders = key.compare_with_threshold(gather(all, near, arena), arena);
    for (uint32_t i = 0; i < tied.size; ++i) {
      if (orders[i] >= 0) continue;
      if (before == nullptr) before = arena.filled<uint8_t>(batch.size(), 0);
      before[tied[i]] = 1;
    }
    tied = compose(tied, rows_where(tied.size, arena, [orders](uint32_t i) { return orders[i] == 0; }), arena);
    if (tied.size == 0) break;
  }
  return before == nullptr ? Rows{}
                           : rows_where(batch.size(), arena, [before](uint32_t row) { return before[row] != 0; });
}

void TopN::keep_best(bool sorted) {
  if (rows_.size() == 0) return;
  arena_.reset();
  std::vector<Vector> columns;
  columns.reserve(keys_.size());
  for (const Key& key : keys_) columns.push_back(rows_.column(key.column).all(arena_));
  const auto comes_first = [&](uint32_t a, uint32_t b) {
    check_interrupts();
    for (size_t i = 0; i < keys_.size(); ++i) {
      if (const int order = keys_[i].compare(columns[i], a, columns[i], b); order != 0) return order < 0;
    }
    return a < b;
  };
  std::vector<uint32_t> order(rows_.size());
  std::iota(order.begin(), order.end(), 0);
  const uint32_t kept = std::min(limit_, rows_.size());
  std::ranges::nth_element(order, order.begin() + kept - 1, comes_first);
  order.resize(kept);
  if (sorted) std::ranges::sort(order, comes_first);
  rows_.retain(order);

  threshold_arena_.reset();
  const uint32_t last = kept - 1;
  for (Key& key : keys_) {
    const ColumnStore& column = rows_.column(key.column);
    key.threshold = expand(column.gather({&last, 1}, threshold_arena_), column.type(), threshold_arena_);
  }
  has_threshold_ = true;
}

void TopN::end() {
  if (sorter_) sorter_->clear();
  sorter_.reset();
}

void TopN::rescan() {
  if (computed_ && !sorter_ && driver_.node().ps.chgParam == nullptr && input_.can_be_replayed())
    return reader_.open(rows_);
  end();
  rows_.clear();
  has_threshold_ = computed_ = false;
  input_.rescan();
}

}  // namespace colonnade::exec
