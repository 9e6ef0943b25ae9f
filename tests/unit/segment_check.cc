#include "segment_check.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <set>

#include "codec/column_reader.h"
#include "strict_source.h"

namespace colonnade::codec {
namespace {

// PostgreSQL's order.
bool word_less(ValueKind kind, int64_t left, int64_t right) {
  if (kind != ValueKind::kFloat32 && kind != ValueKind::kFloat64) return left < right;
  const auto value = [&](int64_t word) -> double {
    return kind == ValueKind::kFloat32 ? std::bit_cast<float>(static_cast<int32_t>(word)) : std::bit_cast<double>(word);
  };
  return std::isnan(value(right)) ? !std::isnan(value(left)) : value(left) < value(right);
}

class VectorCheck {
 public:
  VectorCheck(ColumnReader& reader, uint32_t vector, std::span<const Cell> cells)
      : reader_(reader), vector_(vector), cells_(cells), info_(reader.info(vector)), random_(vector + cells.size()) {}

  void run() {
    check_states();
    // Sparse selections first, while nothing is decoded yet.
    for (const uint32_t one_in : {300, 20, 8, 2}) check_rows(some_rows(one_in), false);
    check_rows(some_rows(1), true);
    if (reader_.kind() == ValueKind::kBytes) check_byte_bounds();
    if (info_.form == VectorForm::kBytes) return;
    if (info_.form != VectorForm::kCodes) check_bounds();
    if (info_.form == VectorForm::kScaled || reader_.kind() == ValueKind::kInteger) check_sum();
    if (reader_.kind() != ValueKind::kFloat32 && reader_.kind() != ValueKind::kFloat64) check_selections();
  }

 private:
  bool is_null(uint32_t row) const { return cells_[row].state == ValueState::kNull; }

  std::vector<uint16_t> some_rows(uint32_t one_in) {
    std::vector<uint16_t> rows;
    for (size_t row = 0; row < cells_.size(); ++row) {
      if (random_() % one_in == 0) rows.push_back(row);
    }
    return rows;
  }

  RowMask rows_where(const std::function<bool(uint32_t)>& holds) const {
    RowMask mask;
    for (uint32_t row = 0; row < cells_.size(); ++row) {
      if (holds(row)) mask.set(row);
    }
    return mask;
  }

  void check_states() {
    ASSERT_EQ(info_.rows, cells_.size());
    EXPECT_EQ(info_.null_count, std::ranges::count(cells_, ValueState::kNull, &Cell::state));
    EXPECT_EQ(info_.has_opaque, std::ranges::count(cells_, ValueState::kOpaque, &Cell::state) != 0);
    RowMask mask;
    reader_.decode_nulls(vector_, mask);
    EXPECT_EQ(mask.words, rows_where([&](uint32_t row) { return is_null(row); }).words);
    reader_.decode_opaque(vector_, mask);
    EXPECT_EQ(mask.words, rows_where([&](uint32_t row) { return cells_[row].state == ValueState::kOpaque; }).words);
  }

  void check_rows(std::span<const uint16_t> rows, bool all) {
    if (!is_word(reader_.kind())) {
      std::vector<std::string_view> bytes(kVectorRows);
      all ? reader_.decode_bytes(vector_, bytes.data()) : reader_.decode_bytes(vector_, rows, bytes.data());
      reader_.get(0);  // Decoded bytes must outlast other reads.
      for (const uint16_t row : rows) ASSERT_TRUE(is_null(row) || bytes[row] == cells_[row].bytes) << "row " << row;
    }
    if (info_.form == VectorForm::kBytes) return;
    std::ranges::fill(words_, 0x5555);
    all ? reader_.decode_words(vector_, words_.data()) : reader_.decode_words(vector_, rows, words_.data());
    for (const uint16_t row : rows) ASSERT_TRUE(is_null(row) || word_is_right(row)) << "row " << row;
  }

  bool word_is_right(uint32_t row) {
    switch (info_.form) {
      case VectorForm::kScaled: return numeric_bytes(words_[row], info_.scale) == cells_[row].bytes;
      case VectorForm::kCodes: return reader_.dictionary()[words_[row]] == cells_[row].bytes;
      default: return words_[row] == cells_[row].word;
    }
  }

  void check_bounds() {
    ASSERT_EQ(info_.has_bounds, info_.null_count != info_.rows);
    if (!info_.has_bounds) return;
    for (uint32_t row = 0; row < cells_.size(); ++row) {
      ASSERT_FALSE(word_less(reader_.kind(), words_[row], info_.min) ||
                   word_less(reader_.kind(), info_.max, words_[row]));
    }
    for (const int64_t bound : {info_.min, info_.max}) {
      EXPECT_NE(rows_where([&](uint32_t row) { return !is_null(row) && words_[row] == bound; }).words, RowMask().words);
    }
  }

  void check_sum() {
    Int128 sum = 0;
    for (uint32_t row = 0; row < cells_.size(); ++row) sum += is_null(row) ? 0 : words_[row];
    const Totals totals = reader_.totals(vector_, 1);
    EXPECT_EQ(totals.nulls, info_.null_count);
    EXPECT_TRUE(totals.sum.value_or(sum) == sum);
  }

  void check_byte_bounds() {
    std::optional<std::pair<uint64_t, uint64_t>> expected;
    for (const Cell& cell : cells_) {
      if (cell.state != ValueState::kPresent || info_.has_opaque) continue;
      const uint64_t prefix = byte_prefix(cell.bytes);
      const auto [least, greatest] = expected.value_or(std::pair(prefix, prefix));
      expected = {std::min(least, prefix), std::max(greatest, prefix)};
    }
    EXPECT_EQ(reader_.byte_bounds(vector_), expected);
  }

  void check_selections() {
    const auto near_a_word = [&] { return int64_t(uint64_t(words_[random_() % cells_.size()]) + random_() % 3 - 1); };
    const int64_t first = near_a_word();
    const int64_t second = near_a_word();
    const std::array<std::pair<int64_t, int64_t>, 7> ranges{{{first, second},
                                                             {second, first},
                                                             {first, first},
                                                             {words_[0], words_[0]},
                                                             {INT64_MIN, first},
                                                             {second, INT64_MAX},
                                                             {INT64_MIN, INT64_MAX}}};
    for (const auto& range : ranges) {
      RowMask selected;
      selected.words.fill(random_());
      reader_.select_between(vector_, range.first, range.second, selected);
      const RowMask expected = rows_where(
          [&](uint32_t row) { return !is_null(row) && range.first <= words_[row] && words_[row] <= range.second; });
      ASSERT_EQ(selected.words, expected.words) << "between " << range.first << " and " << range.second;
    }
  }

  ColumnReader& reader_;
  uint32_t vector_;
  std::span<const Cell> cells_;
  VectorInfo info_;
  Random random_;
  std::vector<int64_t> words_ = std::vector<int64_t>(kVectorRows);
};

void check_point_reads(ColumnReader& reader, std::span<const Cell> cells) {
  // The first and the last rows, and a stride through the others.
  for (size_t row = 0; row < cells.size(); row += row < 70 || row + 70 > cells.size() ? 1 : 7) {
    const Cell& cell = cells[row];
    const Value value = reader.get(row);
    ASSERT_TRUE(value.state == cell.state && value.word == cell.word && value.bytes == cell.bytes) << "row " << row;
    if (cell.state != ValueState::kPresent) continue;
    ASSERT_TRUE(is_word(reader.kind()) ? reader.may_contain(cell.word) : reader.may_contain(cell.bytes));
  }
}

}  // namespace

void expect_segment_holds(std::span<const uint8_t> segment, ValueKind kind, std::span<const Cell> cells) {
  // One reader serves all tests, so that anything it keeps from an earlier segment shows.
  static ColumnReader reader;
  constexpr uint32_t kOffset = 13;
  std::vector<uint8_t> stored(kOffset);
  stored.insert(stored.end(), segment.begin(), segment.end());
  StrictSource source(stored);
  reader.open(source, kOffset, segment.size());
  ASSERT_EQ(reader.kind(), kind);
  ASSERT_EQ(reader.rows(), cells.size());

  check_point_reads(reader, cells);
  for (size_t first = 0; first < cells.size(); first += kVectorRows) {
    const uint32_t vector = first / kVectorRows;
    SCOPED_TRACE("vector " + std::to_string(vector) + ", " + std::string(reader.encoding_name(vector)));
    VectorCheck(reader, vector, cells.subspan(first, std::min<size_t>(kVectorRows, cells.size() - first))).run();
    const auto [offset, length] = reader.extent(vector, vector + 1);
    EXPECT_TRUE(offset >= kOffset && offset + length <= stored.size());
  }
  const std::span<const std::string_view> entries = reader.dictionary();
  EXPECT_EQ(std::set(entries.begin(), entries.end()).size(), reader.dictionary_size());
}

}  // namespace colonnade::codec
