#include "exec/sort/row_order.h"

#include "pg/boundary.h"

extern "C" {
#include "utils/lsyscache.h"
}

namespace colonnade::exec {

RowOrder::RowOrder(std::span<const SortKey> keys, const RowStore& rows) {
  for (const SortKey& key : keys) {
    keys_.push_back({key.column, key.nulls_first, key.only_groups,
                     std::make_unique<Ordering>(key.op, key.collation, rows.column(key.column).type())});
  }
}

std::span<const uint32_t> RowOrder::sort(const RowStore& rows, Arena& arena, std::span<const Places> wanted,
                                         uint64_t first_place) const {
  if (keys_.empty()) return consecutive(0, rows.size(), arena);
  std::vector<SortColumn> columns;
  columns.reserve(keys_.size());
  for (const Key& key : keys_)
    columns.push_back(
        {rows.column(key.column).all(arena), key.ordering.get(), key.nulls_first, key.only_groups && may_group_});
  return radix_sort(columns, arena, wanted, first_place);
}

std::vector<Equality> equalities_of(std::span<const SortKey> keys, const RowStore& rows) {
  std::vector<Equality> equalities;
  for (const SortKey& key : keys) {
    const Oid equals = pg_call([&] { return get_equality_op_for_ordering_op(key.op, nullptr); });
    equalities.emplace_back(equals, key.collation, rows.column(key.column).type());
  }
  return equalities;
}

const uint8_t* Ties::in(Batch& batch) {
  const uint32_t size = batch.size();
  auto* __restrict ties = batch.arena().filled<uint8_t>(size, keys_.size());
  for (auto index = static_cast<uint8_t>(keys_.size()); index-- > 0;) {
    const RowOrder::Key& key = keys_[index];
    const Vector& values = batch.column(key.column);
    if (last_row_.empty() || key.compare(values, 0, last_row_[index], 0) != 0) ties[0] = index;
    if (values.has_words() && key.ordering->follows_words() && values.nulls == nullptr) {
      const int64_t* words = values.words;
      for (uint32_t row = 1; row < size; ++row) ties[row] = words[row] != words[row - 1] ? index : ties[row];
      continue;
    }
    for (uint32_t row = 1; row < size; ++row) {
      const bool is_alike = values.is_null(row) == values.is_null(row - 1) &&
                            values.is_opaque(row) == values.is_opaque(row - 1) &&
                            (values.has_words() ? values.words[row] == values.words[row - 1]
                                                : same_bytes(values.bytes[row], values.bytes[row - 1]));
      if (is_alike) continue;
      check_interrupts();
      if (key.compare(values, row, values, row - 1) != 0) ties[row] = index;
    }
  }
  arena_.reset();
  last_row_.clear();
  for (const RowOrder::Key& key : keys_)
    last_row_.push_back(copy_of(gather(batch.column(key.column), consecutive(size - 1, 1, arena_), arena_), arena_));
  return ties;
}

}  // namespace colonnade::exec
