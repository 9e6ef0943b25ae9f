#include "exec/sort/first_rows.h"

#include <numeric>

#include "pg/boundary.h"
#include "vector/row_selection.h"
#include "vector/sort/coarse_words.h"

extern "C" {
#include "utils/lsyscache.h"
}

namespace colonnade::exec {

bool FirstRows::helps(std::span<const SortKey> keys, std::span<const Oid> types) {
  for (size_t i = 0; i < types.size(); ++i) {
    if (!Equality::supports(get_equality_op_for_ordering_op(keys[i].op, nullptr), types[i])) return false;
  }
  if (types.empty() || types.size() == keys.size()) return !types.empty();
  auto comparison = Comparison::of_operator(keys[types.size()].op);
  if (comparison) comparison = comparison->without_collation(keys[types.size()].collation);
  return comparison && has_coarse_words(comparison->domain);
}

FirstRows::FirstRows(const Sorter& sorter, std::span<const SortKey> leading_keys, uint32_t wanted_rows,
                     size_t memory_limit)
    : order_(sorter.order()),
      wanted_rows_(wanted_rows),
      memory_limit_(memory_limit),
      groups_(equalities_of(leading_keys, sorter.rows()), memory_limit),
      rows_(sorter.rows().without_rows()) {}

size_t FirstRows::bytes() const {
  return groups_.bytes() + heaps_.bytes() + rows_.bytes() + row_groups_.bytes() + row_words_.bytes();
}

// Without a next key, the rows that come first win.
const int64_t* FirstRows::words_of(Batch& batch) {
  Arena& arena = batch.arena();
  const auto keys = order_.keys().subspan(groups_.key_count());
  if (!keys.empty()) {
    const Vector values = expand(batch.column(keys[0].column), rows_.column(keys[0].column).type(), arena);
    return coarse_words(values, *keys[0].ordering, keys[0].nulls_first, arena);
  }
  auto* words = arena.array<int64_t>(batch.size());
  std::iota(words, words + batch.size(), arrivals_);
  return words;
}

void FirstRows::note(const uint32_t* groups, const int64_t* words, Rows rows) {
  int64_t* __restrict heaps = heaps_.data();
  for (uint32_t i = 0; i < rows.size; ++i) {
    const uint32_t row = rows[i];
    if (wanted_rows_ == 1) {
      heaps[groups[row]] = std::min(heaps[groups[row]], words[row]);
      continue;
    }
    const std::span heap(heaps + size_t{groups[row]} * wanted_rows_, wanted_rows_);
    if (words[row] >= heap.front()) continue;
    std::ranges::pop_heap(heap);
    heap.back() = words[row];
    std::ranges::push_heap(heap);
  }
}

void FirstRows::filter(BatchSource& input, const Sink& sink) {
  while (Batch* batch = input.next()) add(*batch, sink);
  finish(sink);
}

void FirstRows::add(Batch& batch, const Sink& sink) {
  constexpr uint32_t kCachedRows = 16 * kBatchRows;
  constexpr uint32_t kTrialRows = 64 * kBatchRows;
  constexpr int64_t kPausePerTrial = 32;
  if (rows_to_let_pass_ > 0) {
    rows_to_let_pass_ -= batch.size();
    return sink(batch);
  }
  arrivals_ += batch.size();
  Arena& arena = batch.arena();
  const std::span keys(arena.array<Vector>(groups_.key_count()), groups_.key_count());
  for (size_t i = 0; i < keys.size(); ++i)
    keys[i] = expand(batch.column(order_.keys()[i].column), groups_.key(i).type(), arena);
  const uint32_t* groups = groups_.insert(keys, arena);
  const int64_t* words = words_of(batch);
  heaps_.pad(size_t{groups_.size()} * wanted_rows_, INT64_MAX);
  const auto may_stay = [=, heaps = heaps_.data(), wanted = size_t{wanted_rows_}](uint32_t row) {
    return words[row] <= heaps[groups[row] * wanted];
  };
  const Rows contenders = rows_where(batch.size(), arena, may_stay);
  note(groups, words, contenders);
  const Rows rows = compose(
      contenders, rows_where(contenders.size, arena, [&](uint32_t i) { return may_stay(contenders[i]); }), arena);
  if (rows.size == 0) return;
  Selection selection;
  rows_.append(selection.of(batch, rows));
  row_groups_.append(rows.is_all() ? groups : pick(groups, rows.positions, rows.size, arena), rows.size);
  row_words_.append(rows.is_all() ? words : pick(words, rows.positions, rows.size, arena), rows.size);
  if (rows_.size() < kCachedRows + 5 * size_t{survivors_} && bytes() <= memory_limit_) return;
  drop_beaten_rows();
  // Finding the groups takes about a third of a sort's time. Another try follows in case the input changes.
  const bool drops_little = survivors_ >= kTrialRows && survivors_ > arrivals_ / 4 * 3;
  const int64_t pause = drops_little ? kPausePerTrial * arrivals_ : 0;
  if (drops_little || bytes() > memory_limit_ / 4 * 3) finish(sink);
  rows_to_let_pass_ = pause;
}

void FirstRows::drop_beaten_rows() {
  GrowingArray<uint32_t> kept;
  kept.extend(rows_.size());
  survivors_ = 0;
  for (uint32_t row = 0; row < rows_.size(); ++row) {
    kept[survivors_] = row;
    const uint32_t group = row_groups_[survivors_] = row_groups_[row];
    const int64_t word = row_words_[survivors_] = row_words_[row];
    survivors_ += word <= threshold(group) ? 1 : 0;
  }
  if (survivors_ < rows_.size()) rows_.retain({kept.data(), survivors_});
  row_groups_.truncate(survivors_);
  row_words_.truncate(survivors_);
}

void FirstRows::finish(const Sink& sink) {
  drop_beaten_rows();
  RowStore::Reader reader;
  for (reader.open(rows_); Batch* batch = reader.next();) sink(*batch);
  groups_.clear();
  heaps_.clear();
  rows_.clear();
  row_groups_.clear();
  row_words_.clear();
  survivors_ = arrivals_ = rows_to_let_pass_ = 0;
}

}  // namespace colonnade::exec
