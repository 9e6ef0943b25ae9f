#include "vector/sort/radix_sort.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <vector>

#include "pg/boundary.h"
#include "vector/keys/key_index.h"

namespace colonnade {
namespace {

constexpr uint32_t kFewRows = 48;
constexpr int kMaxDigitBits = 12;
constexpr uint32_t kMaxRuns = 32;

// A word has this many bytes of a text, and then one that says how many are left.
constexpr size_t kBytesPerWord = 7;

uint64_t word_of_text(std::string_view text, size_t offset) {
  const size_t left = std::min(text.size() - offset, kBytesPerWord + 1);
  uint64_t word = 0;
  std::memcpy(&word, text.data() + offset, sizeof word);
  return (__builtin_bswap64(word) & ~(UINT64_MAX >> 8 * std::min(left, kBytesPerWord))) | left;
}

bool is_bytewise(const SortColumn& column) { return column.ordering->is_bytewise() && column.values.opaque == nullptr; }

// Each row's rank among the column's values. Only distinct values are compared, since comparing them is slow.
// To group texts, none are.
const uint32_t* ranks_of(const SortColumn& column, Arena& arena) {
  const Vector& values = column.values;
  auto* numbers = arena.array<uint32_t>(values.size);
  std::vector<uint32_t> first_rows;
  KeyIndex index({Equality(values.has_words() ? kBigintType : kByteaType)}, 0);
  Arena scratch;
  // Toasted values can't be told apart by their bytes.
  if (values.opaque != nullptr) {
    std::iota(numbers, numbers + values.size, 0);
    first_rows.assign(numbers, numbers + values.size);
  }
  for (uint32_t first = first_rows.size(); first < values.size; first += kBatchRows, scratch.reset()) {
    check_interrupts();
    const Vector some = gather(values, consecutive(first, std::min(kBatchRows, values.size - first), scratch), scratch);
    std::copy_n(index.insert({&some, 1}, scratch), some.size, numbers + first);
    first_rows.resize(index.size());
    for (uint32_t row = first + some.size; row-- > first;) first_rows[numbers[row]] = row;
  }

  if (column.only_groups && is_bytewise(column)) return numbers;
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
// out by the first bits in which their words differ, and the next word is made only for rows that still tie. Rows that
// are in order already stay where they are, and those that fall outside the wanted places are dropped.
class RadixSort {
 public:
  RadixSort(std::span<const SortColumn> columns, std::span<const Places> wanted, uint64_t first_place, Arena& arena)
      : columns_(columns),
        wanted_(wanted),
        first_place_(first_place),
        size_(columns[0].values.size),
        items_(arena.array<Item>(size_)),
        spare_(arena.array<Item>(size_)),
        ranks_(columns.size()),
        arena_(arena) {}

  std::span<uint32_t> run() {
    for (uint32_t row = 0; row < size_; ++row) items_[row].row = row;
    begin_column({0, size_}, 0);
    while (!pending_.empty()) {
      const Range range = pending_.back();
      pending_.pop_back();
      range.is_tied ? load_next_word(range) : split(range);
    }
    auto* rows = reinterpret_cast<uint32_t*>(spare_);
    uint32_t count = 0;
    for (const Places& places : places_after(wanted_, first_place_)) {
      if (places.begin >= first_place_ + size_) break;
      const uint32_t end = std::min<uint64_t>(places.end - first_place_, size_);
      for (uint32_t place = std::max(places.begin, first_place_) - first_place_; place < end; ++place)
        rows[count++] = items_[place].row;
    }
    return {rows, count};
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
    bool is_tied = false;  // In that word too.
    size_t offset = 0;     // Within a text.

    uint32_t size() const { return end - begin; }
    Range part(uint32_t from, uint32_t to, bool ties) const { return {from, to, column, places_nulls, ties, offset}; }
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
    split(range);
  }

  void begin_column(Range range, uint32_t index) {
    if (index == columns_.size()) return;
    const SortColumn& column = columns_[index];
    range = {range.begin, range.end, index, column.values.nulls != nullptr};
    if (!range.places_nulls) return load_values(range);
    load(range, column.nulls_first, [nulls = column.values.nulls](uint32_t row) { return nulls[row]; });
  }

  static bool is_text(const SortColumn& column) { return is_bytewise(column) && !column.only_groups; }

  void load_values(const Range& range) {
    constexpr uint64_t kSignBit = uint64_t{1} << 63;
    const SortColumn& column = columns_[range.column];
    const Ordering& ordering = *column.ordering;
    const int64_t* words = column.values.words;
    if (ordering.follows_words() && column.values.has_words()) {
      load(range, ordering.descending(), [words](uint32_t row) { return words[row] ^ kSignBit; });
    } else if (ordering.is_float()) {
      load(range, ordering.descending(), [reals = column.values.reals()](uint32_t row) {
        return sortable_bits(std::bit_cast<int64_t>(reals[row] + 0.0)) ^ kSignBit;  // Makes -0 tie with 0.
      });
    } else if (is_text(column)) {
      load(range, ordering.descending(),
           [&](uint32_t row) { return word_of_text(column.values.bytes[row], range.offset); });
    } else {
      const uint32_t*& ranks = ranks_[range.column];
      if (ranks == nullptr) ranks = ranks_of(column, arena_);
      load(range, false, [ranks](uint32_t row) { return ranks[row]; });
    }
  }

  void load_next_word(Range range) {
    const SortColumn& column = columns_[range.column];
    const uint32_t row = items_[range.begin].row;
    if (column.values.is_null(row)) return begin_column(range, range.column + 1);
    if (std::exchange(range.places_nulls, false)) return load_values(range);
    range.offset += kBytesPerWord;
    if (is_text(column) && column.values.bytes[row].size() > range.offset) return load_values(range);
    begin_column(range, range.column + 1);
  }

  bool has_next_word(const Range& range) const {
    return range.column + 1 < columns_.size() || range.places_nulls || is_text(columns_[range.column]);
  }

  // The wanted places from the first that reaches into the range.
  std::span<const Places> wanted_from(const Range& range) const {
    return places_after(wanted_, first_place_ + range.begin);
  }

  void split(const Range& range) {
    if (range.size() <= kFewRows) return sort_few(range);
    uint64_t least = UINT64_MAX;
    uint64_t greatest = 0;
    uint64_t previous = 0;
    uint32_t descents = 0;
    for_each_item(range, [&](const Item item) {
      descents += item.word < std::exchange(previous, uint64_t{item.word}) ? 1 : 0;
      least = std::min(least, uint64_t{item.word});
      greatest = std::max(greatest, uint64_t{item.word});
    });
    if (descents == 0 || (descents < kMaxRuns && merge_runs(range))) return find_ties(range);

    const int digit_bits = std::min<int>(kMaxDigitBits, std::bit_width(range.size()));
    const int shift = std::max<int>(std::bit_width(greatest - least) - digit_bits, 0);
    const std::span ends(ends_.data(), ((greatest - least) >> shift) + 1);
    std::ranges::fill(ends, 0);
    for_each_item(range, [=](const Item item) { ++ends[(item.word - least) >> shift]; });
    std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), 0);
    const auto wanted = wanted_from(range);
    if (wanted.empty()) return;
    if (wanted[0].begin > first_place_ + range.begin || wanted[0].end < first_place_ + range.end)
      return deal_wanted(range, ends, least, shift);

    for_each_item(range, [=, spare = spare_](const Item item) { spare[ends[(item.word - least) >> shift]++] = item; });
    std::copy_n(spare_, range.size(), items_ + range.begin);
    if (shift == 0 && !has_next_word(range)) return;
    // Small neighbours are sorted together, since they are nearly in order.
    uint32_t begin = 0;
    uint32_t first_small = 0;
    for (const uint32_t end : ends) {
      if (end - begin > kFewRows / 2) {
        sort_few(range.part(range.begin + first_small, range.begin + begin, false));
        pending_.push_back(range.part(range.begin + begin, range.begin + end, shift == 0));
        first_small = end;
      }
      begin = end;
    }
    sort_few(range.part(range.begin + first_small, range.end, false));
  }

  // For a few ascending runs, such as the shares that the processes of a parallel scan took of a sorted table. It gives
  // up, with nothing moved, if they interleave too finely.
  bool merge_runs(const Range& range) {
    std::array<std::span<const Item>, kMaxRuns> runs;
    size_t count = 0;
    const auto word_of = [](const Item& item) { return uint64_t{item.word}; };
    for (std::span<const Item> rest(items_ + range.begin, range.size()); !rest.empty(); ++count) {
      runs[count] = {rest.begin(), std::ranges::is_sorted_until(rest, {}, word_of)};
      rest = rest.subspan(runs[count].size());
    }
    const auto goes_first = [&](size_t a, size_t b) {
      return std::pair(word_of(runs[a][0]), a) < std::pair(word_of(runs[b][0]), b);
    };
    Item* out = spare_;
    for (size_t stretches = 0; count > 1; ++stretches) {
      if (stretches > kMaxRuns + static_cast<size_t>(out - spare_) / (2 * count)) return false;
      check_interrupts();
      size_t first = goes_first(0, 1) ? 0 : 1;
      size_t second = 1 - first;
      for (size_t run = 2; run < count; ++run) {
        if (goes_first(run, second)) second = goes_first(run, first) ? std::exchange(first, run) : run;
      }
      const uint64_t last_word = runs[second][0].word - (second < first ? 1 : 0);
      size_t taken = 0;
      for (const auto run = runs[first]; taken < run.size() && run[taken].word <= last_word; ++taken)
        *out++ = run[taken];
      runs[first] = runs[first].subspan(taken);
      if (runs[first].empty()) std::shift_left(runs.begin() + first, runs.begin() + count--, 1);
    }
    std::ranges::copy(runs[0], out);
    std::copy_n(spare_, range.size(), items_ + range.begin);
    return true;
  }

  // `starts` has where each digit's rows belong. Those of a digit with no wanted place are not moved.
  void deal_wanted(const Range& range, std::span<uint32_t> starts, uint64_t least, int shift) {
    constexpr uint32_t kDropped = UINT32_MAX;
    const size_t first_part = pending_.size();
    auto wanted = wanted_from(range);
    for (size_t digit = 0; digit < starts.size(); ++digit) {
      const uint32_t end = digit + 1 < starts.size() ? starts[digit + 1] : range.size();
      const Range part = range.part(range.begin + starts[digit], range.begin + end, shift == 0);
      while (!wanted.empty() && wanted[0].end <= first_place_ + part.begin) wanted = wanted.subspan(1);
      if (part.size() > 0 && !wanted.empty() && wanted[0].begin < first_place_ + part.end) {
        pending_.push_back(part);
      } else {
        starts[digit] = kDropped;
      }
    }
    for_each_item(range, [=, spare = spare_](const Item item) {
      uint32_t& next = starts[(item.word - least) >> shift];
      if (next != kDropped) spare[next++] = item;
    });
    for (const Range& part : std::span(pending_).subspan(first_part))
      std::copy_n(spare_ + (part.begin - range.begin), part.size(), items_ + part.begin);
  }

  void sort_few(const Range& range) {
    for (uint32_t next = range.begin + 1; next < range.end; ++next) {
      const Item item = items_[next];
      uint32_t place = next;
      for (; place > range.begin && items_[place - 1].word > item.word; --place) items_[place] = items_[place - 1];
      items_[place] = item;
    }
    find_ties(range);
  }

  void find_ties(const Range& range) {
    if (!has_next_word(range)) return;
    for (uint32_t begin = range.begin, end = begin; begin < range.end; begin = end) {
      while (end < range.end && items_[end].word == items_[begin].word) ++end;
      if (end - begin > 1) pending_.push_back(range.part(begin, end, true));
    }
  }

  std::span<const SortColumn> columns_;
  std::span<const Places> wanted_;
  uint64_t first_place_;
  uint32_t size_;
  Item* items_;
  Item* spare_;
  std::vector<const uint32_t*> ranks_;  // Of each column, once they are needed.
  std::vector<Range> pending_;
  std::array<uint32_t, 1 << kMaxDigitBits> ends_;
  Arena& arena_;
};

}  // namespace

std::span<const Places> places_after(std::span<const Places> list, uint64_t place) {
  return {std::ranges::upper_bound(list, place, {}, &Places::end), list.end()};
}

std::span<uint32_t> radix_sort(std::span<const SortColumn> columns, Arena& arena, std::span<const Places> wanted,
                               uint64_t first_place) {
  return columns[0].values.size == 0 ? std::span<uint32_t>() : RadixSort(columns, wanted, first_place, arena).run();
}

}  // namespace colonnade
