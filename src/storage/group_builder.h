#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "codec/column_builder.h"
#include "pg/table_options.h"
#include "storage/group_reader.h"

namespace colonnade::storage {

// Collects rows, in the order of their numbers, and encodes them as a row group. Every group is made here: by a load,
// an import, a rewrite or VACUUM. Ordinary C++.
class GroupBuilder {
 public:
  // Past this much memory a group ends, whatever the table's row limit, which keeps offsets within 32 bits.
  static constexpr size_t kMaxMemoryBytes = size_t{200} << 20;

  GroupBuilder(TupleDesc columns, const pg::TableOptions& options);

  // A row whole. Here and below, external values must already belong to the table.
  void append(RowNumber row, Generation generation, TransactionId xmin, const Datum* values, const bool* nulls);

  // Or rows and their columns apart, in any order, so long as all are equally long in the end.
  void append_row(RowNumber row, Generation generation, TransactionId xmin);
  void append_rows(RowNumber first, uint32_t count, TransactionId xmin);
  void append_value(int index, Datum value, bool is_null);
  // Rows [first, first + count) of a vector of any length. For a dropped column it may be empty.
  void append_values(int index, const Vector& values, uint32_t first, uint32_t count);
  // In place of values: the column's segment in a group that has the same rows.
  void copy_column(int index, GroupReader& from);

  // The same with no copy, for a column that is in the base of `from`. The new group is then a patch on that.
  void share_column(int index, GroupReader& from);

  const codec::ColumnBuilder& column(int index) const { return columns_[index].builder; }

  int column_count() const { return int(columns_.size()); }
  uint32_t rows() const { return rows_; }
  RowRange range() const { return {RowNumber(hidden_[kRowNumberSegment].first), end_}; }
  TransactionId first_xmin() const { return TransactionId(hidden_[kXminSegment].first); }
  size_t memory_bytes() const;

  struct Encoded {
    GroupShape shape;  // Without `start`.
    std::span<const uint8_t> bytes;
  };
  // Does a part of encode() ahead, after the last row. Any thread may, each for a column of its own.
  void encode_column(int index);
  // The bytes last until the next call. The rows stay.
  Encoded encode(uint32_t serial = 0);
  void clear();

 private:
  struct Column {
    codec::ColumnBuilder builder;
    int16_t length;  // As pg_attribute.attlen.
    bool by_value;
    bool dropped;
    std::vector<uint8_t> segment;  // If it was copied, or encoded ahead.
    bool is_shared = false;
  };

  // Needs no segment for as long as each value is `step` more than the one before.
  struct HiddenColumn {
    int64_t step = 0;
    int64_t first = 0;
    std::unique_ptr<codec::ColumnBuilder> builder;

    void append(uint32_t position, int64_t value);
    // `count` values that go up by `step`.
    void append_run(uint32_t position, int64_t value, uint32_t count);
    void start_segment(uint32_t rows);
  };

  void append_datum(Column& column, Datum value, bool is_null);
  void append_varlena(codec::ColumnBuilder& builder, varlena* value);
  void append_one_by_one(Column& column, const Vector& values, uint32_t first, uint32_t count);

  std::vector<Column> columns_;
  std::array<HiddenColumn, kHiddenSegments> hidden_;
  uint32_t rows_ = 0;
  RowNumber end_{};
  bool toasted_ = false;
  std::optional<BaseLink> base_;
  std::vector<uint8_t> encoded_;
};

}  // namespace colonnade::storage
