#include "exec/join/join_table.h"

#include <numeric>

#include "pg/boundary.h"
#include "vector/row_selection.h"

namespace colonnade::exec {
namespace {

constexpr uint32_t kMaxDictionary = 1U << 16;

}  // namespace

JoinTable::JoinTable(std::vector<Equality> keys, size_t memory_limit, Keeping keeping)
    : memory_limit_(memory_limit), keeping_(keeping), index_(std::move(keys), memory_limit) {}

size_t JoinTable::bytes() const {
  constexpr size_t kBytesOnceIndexed = 48;
  return index_.bytes() + rows_.bytes() + first_.bytes() + next_.bytes() + waiting_keys_.size() * kBytesOnceIndexed;
}

void JoinTable::clear() {
  identity_ = new_dictionary();
  index_.clear();
  rows_.clear();
  waiting_keys_.clear();
  first_.clear();
  next_.clear();
  encoded_.clear();
}

void JoinTable::release_memory() {
  clear();
  index_.release_memory();
  waiting_keys_ = {};
  first_ = {};
  next_ = {};
}

void JoinTable::append(Batch& batch, std::span<const Vector> keys) {
  Arena& arena = batch.arena();
  const Rows keyed = rows_not_null(any_null(keys, arena), batch.size(), arena);
  if (index_.has_one_word() && waiting_keys_.size() == rows_.size() && !keeping_.one_row_per_key &&
      (keyed.is_all() || !keeping_.keeps_null_keys)) {
    if (keyed.size == 0) return;
    Selection selection;
    waiting_keys_.append(gather(keys[0], keyed, arena).words, keyed.size);
    rows_.append(selection.of(batch, keyed));
    if (bytes() > memory_limit_ / 2) index_waiting_keys();
    return;
  }
  index_waiting_keys();
  const uint32_t* numbers = keyed.size == 0 ? nullptr : index_.insert(without_nulls(keys, keyed, arena), arena);
  if (keeping_.one_row_per_key) return append_new_keys(batch, numbers, keyed);
  if (keeping_.keeps_null_keys) {
    link(numbers, keyed, rows_.size(), batch.size());
    rows_.append(batch);
  } else if (keyed.size > 0) {
    Selection selection;
    link(numbers, Rows::all(keyed.size), rows_.size(), keyed.size);
    rows_.append(selection.of(batch, keyed));
  }
}

void JoinTable::finish() {
  if (waiting_keys_.empty()) return;
  Vector keys = Vector::of_words(waiting_keys_.data(), waiting_keys_.size());
  index_.expect_only(keys.within(bounds_of(keys)));
  index_waiting_keys();
}

void JoinTable::index_waiting_keys() {
  Arena arena;
  for (uint32_t first = 0; first < waiting_keys_.size(); first += kBatchRows, arena.reset()) {
    check_interrupts();
    const Vector keys =
        Vector::of_words(&waiting_keys_[first], std::min<size_t>(kBatchRows, waiting_keys_.size() - first));
    link(index_.insert({&keys, 1}, arena), Rows::all(keys.size), first, keys.size);
  }
  waiting_keys_ = {};
}

// Which row stands for which key doesn't matter, since nobody reads them but a spill.
void JoinTable::append_new_keys(Batch& batch, const uint32_t* numbers, Rows keyed) {
  const uint32_t first_new = rows_.size();
  if (first_new == index_.size()) return;
  auto* taken = batch.arena().filled<uint8_t>(index_.size() - first_new, 0);
  const Rows firsts = rows_where(keyed.size, batch.arena(), [=](uint32_t i) {
    return numbers[i] >= first_new && std::exchange(taken[numbers[i] - first_new], 1) == 0;
  });
  Selection selection;
  rows_.append(selection.of(batch, compose(keyed, firsts, batch.arena())));
}

void JoinTable::link(const uint32_t* numbers, Rows rows, uint32_t first_row, uint32_t size) {
  if (next_.empty()) {
    bool in_step = rows.is_all();
    for (uint32_t i = 0; in_step && i < size; ++i) in_step = numbers[i] == first_row + i;
    if (in_step) return;
    first_.extend(first_row);
    std::iota(first_.begin(), first_.end(), 0);
  }
  first_.pad(index_.size(), kNoRow);
  next_.pad(first_row + size, kNoRow);
  for (uint32_t i = 0; i < rows.size; ++i) {
    next_[first_row + rows[i]] = std::exchange(first_[numbers[i]], first_row + rows[i]);
  }
}

void JoinTable::reverse_chains() {
  for (uint32_t& first : first_) {
    uint32_t reversed = kNoRow;
    while (first != kNoRow) reversed = std::exchange(first, std::exchange(next_[first], reversed));
    first = reversed;
  }
}

const uint32_t* JoinTable::find(std::span<const Vector> keys, Arena& arena) {
  const uint32_t* numbers = index_.find(keys, arena);
  if (next_.empty()) return numbers;
  auto* rows = arena.array<uint32_t>(keys[0].size);
  for (uint32_t i = 0; i < keys[0].size; ++i) rows[i] = numbers[i] == kNoRow ? kNoRow : first_[numbers[i]];
  return rows;
}

Vector JoinTable::column(int index, std::span<const uint32_t> rows, Arena& arena) {
  const ColumnStore& column = rows_.column(index);
  if (column.type().physical != PhysicalType::kBytes || column.has_opaque()) return column.gather(rows, arena);
  encoded_.resize(std::max<size_t>(encoded_.size(), index + 1));
  Encoded& encoded = encoded_[index];
  // Encoding pays once values are fetched repeatedly.
  const bool paid_before = encoded.rows_fetched > column.size();
  encoded.rows_fetched += rows.size();
  if (!paid_before && encoded.rows_fetched > column.size()) encode(column, encoded);
  if (!encoded.dictionary) return column.codes(rows, arena);
  return encoded.dictionary->key(0).codes({pick(encoded.codes.data(), rows.data(), rows.size(), arena), rows.size()},
                                          arena);
}

void JoinTable::encode(const ColumnStore& column, Encoded& encoded) {
  auto dictionary = std::make_unique<KeyIndex>(std::vector{Equality(column.type())}, 0);
  Arena arena;
  for (uint32_t first = 0; first < column.size(); first += kBatchRows) {
    check_interrupts();
    arena.reset();
    const Vector values = column.slice(first, std::min(kBatchRows, column.size() - first), arena);
    encoded.codes.append(dictionary->insert({&values, 1}, arena), values.size);
    if (dictionary->size() > kMaxDictionary || bytes() + dictionary->bytes() > memory_limit_) {
      encoded.codes = {};
      return;
    }
  }
  encoded.dictionary = std::move(dictionary);
}

}  // namespace colonnade::exec
