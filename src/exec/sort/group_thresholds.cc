#include "exec/sort/group_thresholds.h"

#include "pg/boundary.h"
#include "vector/row_selection.h"
#include "vector/sort/sortable_words.h"

namespace colonnade::exec {

// Keys count as the same only if their words or bytes are. A row that is equal in a wider sense just finds no
// threshold.
std::unique_ptr<GroupThresholds> GroupThresholds::make(std::span<const SortKey> keys, const Ordering& ordering,
                                                       const RowStore& rows) {
  std::vector<Equality> equalities;
  for (const SortKey& key : keys.first(keys.size() - 1)) {
    const ValueType& type = rows.column(key.column).type();
    if (type.physical == PhysicalType::kNumeric) return nullptr;
    equalities.emplace_back(type);
  }
  return std::make_unique<GroupThresholds>(keys, ordering, std::move(equalities));
}

GroupThresholds::GroupThresholds(std::span<const SortKey> keys, const Ordering& ordering,
                                 std::vector<Equality> equalities)
    : leading_keys_(keys.first(keys.size() - 1)),
      column_(keys.back().column),
      ordering_(ordering),
      groups_(std::move(equalities), static_cast<size_t>(work_mem) * 1024) {}

uint64_t GroupThresholds::word_of(const Vector& values, uint32_t row) const {
  return sortable_word(values, ordering_, row) ^ (ordering_.descending() ? UINT64_MAX : 0);
}

void GroupThresholds::set(const RowStore& rows, std::span<const uint32_t> last_rows) {
  groups_.clear();
  thresholds_.clear();
  Arena arena;
  const Vector values = rows.column(column_).all(arena);
  if (!has_sortable_words(values, ordering_)) return;
  scale_ = values.scale;
  Arena scratch;
  for (; !last_rows.empty(); scratch.reset()) {
    check_interrupts();
    const auto some = last_rows.first(std::min<size_t>(kBatchRows, last_rows.size()));
    last_rows = last_rows.subspan(some.size());
    const std::span keys(scratch.array<Vector>(leading_keys_.size()), leading_keys_.size());
    for (size_t i = 0; i < keys.size(); ++i) keys[i] = rows.column(leading_keys_[i].column).gather(some, scratch);
    const uint32_t* numbers = groups_.insert(keys, scratch);
    thresholds_.pad(groups_.size(), UINT64_MAX);
    for (size_t i = 0; i < some.size(); ++i) {
      if (!values.is_null(some[i])) thresholds_[numbers[i]] = word_of(values, some[i]);
    }
  }
}

Rows GroupThresholds::rows_in_reach(Batch& batch) {
  const Rows all = Rows::all(batch.size());
  if (thresholds_.empty()) return all;
  const Vector values = batch.column(column_);
  if (!has_sortable_words(values, ordering_) || values.scale != scale_) return all;
  const std::span keys(batch.arena().array<Vector>(leading_keys_.size()), leading_keys_.size());
  for (size_t i = 0; i < keys.size(); ++i) {
    keys[i] = batch.column(leading_keys_[i].column);
    if (keys[i].opaque != nullptr) return all;
  }
  const uint32_t* numbers = groups_.find(keys, batch.arena());
  return rows_where(batch.size(), batch.arena(), [&](uint32_t row) {
    return numbers[row] == KeyIndex::kAbsent || values.is_null(row) ||
           word_of(values, row) <= thresholds_[numbers[row]];
  });
}

}  // namespace colonnade::exec
