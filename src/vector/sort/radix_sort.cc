#include "vector/sort/radix_sort.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <vector>

#include "pg/boundary.h"
#include "vector/keys/key_index.h"
#include "vector/sort/sortable_words.h"

namespace colonnade {
namespace {

constexpr uint32_t kFewRows = 48;
constexpr int kMaxDigitBits = 11;

// A word has this many bytes of a text, and then one that says how many are left.
constexpr size_t kBytesPerWord = 7;

uint64_t word_of_text(std::string_view text, size_t offset) {
  const size_t left = std::min(text.size() - offset, kBytesPerWord + 1);
  uint64_t word = 0;
  std::memcpy(&word, text.data() + offset, sizeof word);
  return (__builtin_bswap64(word) & ~(UINT64_MAX >> 8 * std::min(left, kBytesPerWord))) | left;
}

// Each row's rank among the column's values. Only distinct values are compared, since comparing them is slow.
const uint32_t* ranks_of(const SortColumn& column, Arena& arena) {
  const Vector& values = column.values;
  auto* numbers = arena.array<uint32_t>(values.size);
  std::vector<uint32_t> first_rows;
  KeyIndex index({Equality(values.has_words() ? kBigintType : kByteaType)}, 0);
  Arena scratch;
  for (uint32_t first = 0; first < values.size; first += kBatchRows, scratch.reset()) {
    check_interrupts();
    const Vector some = gather(values, consecutive(first, std::min(kBatchRows, values.size - first), scratch), scratch);
    std::copy_n(index.insert({&some, 1}, scratch), some.size, numbers + first);
    first_rows.resize(index.size());
    for (uint32_t row = first + some.size; row-- > first;) first_rows[numbers[row]] = row;
  }

  std::vector<uint32_t> ranks(first_rows.size());
  std::erase_if(first_rows, [&](uint32_t row) { return values.is_null(row); });
  const auto comes_first = [&](uint32_t a, uint32_t b) {
    check_interrupts();
    return column.ordering->compare(values, a, values, b) < 0;
  };
  std::ranges::stable_sort(first_rows, comes_first);  // Unlike sort(), it is safe with an inconsistent operator.
  for (size_t i = 1; i < first_rows.size(); ++i) {
    ranks[numbers[first_rows[i]]] =
        ranks[numbers[first_rows[i - 1]]] + (comes_first(first_rows[i - 1], first_rows[i]) ? 1 : 0);
  }
  for (uint32_t row = 0; row < values.size; ++row) numbers[row] = ranks[numbers[row]];
  return numbers;
}

// A row is a sequence of words: for each column, one that places NULL, and one or more for the value. Rows are dealt
// out by the first bits in which their words differ, and the next word is made only for rows that still tie.
class RadixSort {
 public:
  RadixSort(std::span<const SortColumn> columns, size_t leading_columns, Arena& arena)
      : columns_(columns),
        leading_columns_(leading_columns),
        size_(columns[0].values.size),
        items_(arena.array<Item>(size_)),
        spare_(arena.array<Item>(size_)),
        repeats_(arena.filled<uint8_t>(size_, 0)),
        ranks_(columns.size()),
        arena_(arena) {}

  SortedRows run() {
    for (uint32_t row = 0; row < size_; ++row) items_[row].row = row;
    begin_column({0, size_}, 0);
    while (!pending_.empty()) {
      const Range range = pending_.back();
      pending_.pop_back();
      split(range);
    }
    const std::span rows(reinterpret_cast<uint32_t*>(spare_), size_);
    for (uint32_t place = 0; place < size_; ++place) rows[place] = items_[place].row;
    return {rows, repeats_};
  }

 private:
  struct [[gnu::packed]] Item {
    uint64_t word;
    uint32_t row;
  };
  // Places whose rows tie in all words before the one that their items hold.
  struct Range {
    uint32_t begin;
    uint32_t end;
    uint32_t column = 0;
    bool places_nulls = false;
    size_t offset = 0;  // Within a text.

    uint32_t size() const { return end - begin; }
    Range part(uint32_t from, uint32_t to) const { return {from, to, column, places_nulls, offset}; }
  };

  template <class Visit>
  void for_each_item(const Range& range, Visit visit) const {
    constexpr uint32_t kRowsBetweenChecks = 1 << 18;
    for (uint32_t first = range.begin; first < range.end; first += kRowsBetweenChecks) {
      check_interrupts();
      for (Item& item : std::span(items_ + first, std::min(kRowsBetweenChecks, range.end - first))) visit(item);
    }
  }

  template <class Word>
  void load(const Range& range, bool reversed, Word word_of) {
    const uint64_t flip = reversed ? UINT64_MAX : 0;
    for_each_item(range, [&](Item& item) { item.word = word_of(item.row) ^ flip; });
    pending_.push_back(range);
  }

  void begin_column(Range range, uint32_t index) {
    if (index == leading_columns_) std::fill(repeats_ + range.begin + 1, repeats_ + range.end, 1);
    if (index == columns_.size()) return;
    const SortColumn& column = columns_[index];
    range = {range.begin, range.end, index, column.values.nulls != nullptr};
    if (!range.places_nulls) return load_values(range);
    load(range, column.nulls_first, [&](uint32_t row) { return column.values.nulls[row]; });
  }

  void load_values(const Range& range) {
    const SortColumn& column = columns_[range.column];
    const Vector values = column.values;
    const Ordering& ordering = *column.ordering;
    if (has_sortable_words(values, ordering)) {
      load(range, ordering.descending(), [&](uint32_t row) { return sortable_word(values, ordering, row); });
    } else if (ordering.is_bytewise()) {
      load(range, ordering.descending(), [&](uint32_t row) { return word_of_text(values.bytes[row], range.offset); });
    } else {
      const uint32_t*& ranks = ranks_[range.column];
      if (ranks == nullptr) ranks = ranks_of(column, arena_);
      load(range, false, [ranks](uint32_t row) { return ranks[row]; });
    }
  }

  // For rows that also tie in their present word.
  void load_next_word(Range range) {
    const SortColumn& column = columns_[range.column];
    const uint32_t row = items_[range.begin].row;
    if (column.values.is_null(row)) return begin_column(range, range.column + 1);
    if (std::exchange(range.places_nulls, false)) return load_values(range);
    range.offset += kBytesPerWord;
    if (column.ordering->is_bytewise() && column.values.bytes[row].size() > range.offset) return load_values(range);
    begin_column(range, range.column + 1);
  }

  void split(const Range& range) {
    uint64_t least = UINT64_MAX;
    uint64_t greatest = 0;
    for_each_item(range, [&](const Item item) {
      least = std::min(least, uint64_t{item.word});
      greatest = std::max(greatest, uint64_t{item.word});
    });
    if (least == greatest) return load_next_word(range);
    if (range.size() <= kFewRows) return sort_few(range);

    const int digit_bits = std::min<int>(kMaxDigitBits, std::bit_width(range.size()) - 2);
    const int shift = std::max<int>(std::bit_width(greatest - least) - digit_bits, 0);
    const std::span ends(ends_.data(), ((greatest - least) >> shift) + 1);
    std::ranges::fill(ends, 0);
    for_each_item(range, [=](const Item item) { ++ends[(item.word - least) >> shift]; });
    std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), 0);
    for_each_item(range, [=, spare = spare_](const Item item) { spare[ends[(item.word - least) >> shift]++] = item; });
    std::copy_n(spare_, range.size(), items_ + range.begin);
    uint32_t begin = 0;
    for (const uint32_t end : ends) {
      if (end - begin > 1) pending_.push_back(range.part(range.begin + begin, range.begin + end));
      begin = end;
    }
  }

  void sort_few(const Range& range) {
    for (uint32_t next = range.begin + 1; next < range.end; ++next) {
      const Item item = items_[next];
      uint32_t place = next;
      for (; place > range.begin && items_[place - 1].word > item.word; --place) items_[place] = items_[place - 1];
      items_[place] = item;
    }
    for (uint32_t begin = range.begin, end = begin; begin < range.end; begin = end) {
      while (end < range.end && items_[end].word == items_[begin].word) ++end;
      if (end - begin > 1) load_next_word(range.part(begin, end));
    }
  }

  std::span<const SortColumn> columns_;
  size_t leading_columns_;
  uint32_t size_;
  Item* items_;
  Item* spare_;
  uint8_t* repeats_;
  std::vector<const uint32_t*> ranks_;  // Of each column, once they are needed.
  std::vector<Range> pending_;
  std::array<uint32_t, 1 << kMaxDigitBits> ends_;
  Arena& arena_;
};

// Each round keeps the words that have the same leading bits as the wanted one.
uint64_t word_in_place(std::span<uint64_t> words, uint32_t place) {
  constexpr int kDigitBits = 8;
  for (;;) {
    check_interrupts();
    const auto [least, greatest] = std::ranges::minmax(words);
    if (least == greatest) return least;
    const int shift = std::max<int>(std::bit_width(greatest - least) - kDigitBits, 0);
    std::array<uint32_t, 1 << kDigitBits> counts{};
    for (const uint64_t word : words) ++counts[(word - least) >> shift];
    uint64_t digit = 0;
    for (; place >= counts[digit]; ++digit) place -= counts[digit];
    size_t kept = 0;
    for (const uint64_t word : words) {
      words[kept] = word;
      kept += (word - least) >> shift == digit ? 1 : 0;
    }
    words = words.first(kept);
  }
}

}  // namespace

SortedRows radix_sort(std::span<const SortColumn> columns, size_t leading_columns, Arena& arena) {
  return columns[0].values.size == 0 ? SortedRows{} : RadixSort(columns, leading_columns, arena).run();
}

uint32_t row_in_place(const Vector& values, Ordering& ordering, uint32_t place, Arena& arena) {
  if (!has_sortable_words(values, ordering)) {
    const SortColumn column{values, &ordering};
    return radix_sort({&column, 1}, 1, arena).rows[place];
  }
  const std::span words(arena.array<uint64_t>(values.size), values.size);
  for (uint32_t row = 0; row < values.size; ++row) words[row] = sortable_word(values, ordering, row);
  const uint64_t wanted = word_in_place(words, ordering.descending() ? values.size - 1 - place : place);
  uint32_t row = 0;
  while (sortable_word(values, ordering, row) != wanted) ++row;
  return row;
}

}  // namespace colonnade
