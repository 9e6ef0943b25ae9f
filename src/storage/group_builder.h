#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "codec/column_builder.h"
#include "pg/table_options.h"
#include "storage/directory.h"
#include "storage/group_format.h"

namespace colonnade::storage {

// Collects rows, in the order of their numbers, and encodes them as a row group. Ordinary C++.
class GroupBuilder {
 public:
  // Past this much memory a group ends, whatever the table's row limit, which keeps offsets within 32 bits.
  static constexpr size_t kMaxMemoryBytes = size_t{200} << 20;

  GroupBuilder(TupleDesc columns, const pg::TableOptions& options);

  // External values must already belong to the table.
  void append(RowNumber row, Generation generation, TransactionId xmin, const Datum* values, const bool* nulls);
  // For `count` consecutive rows whose values go straight to the columns' builders.
  void append_rows(RowNumber first, uint32_t count, TransactionId xmin);
  codec::ColumnBuilder& column(int index) { return columns_[index].builder; }

  uint32_t rows() const { return rows_; }
  RowRange range() const { return {RowNumber(hidden_[kRowNumberSegment].first), end_}; }
  TransactionId first_xmin() const { return TransactionId(hidden_[kXminSegment].first); }
  size_t memory_bytes() const;

  struct Encoded {
    GroupShape shape;  // Without `start`.
    std::span<const uint8_t> bytes;
  };
  // The bytes last until the next call. The rows stay.
  Encoded encode();
  void clear();

 private:
  struct Column {
    codec::ColumnBuilder builder;
    int16_t length;  // As pg_attribute.attlen.
    bool by_value;
    bool dropped;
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

  void append_varlena(codec::ColumnBuilder& builder, varlena* value);

  std::vector<Column> columns_;
  std::array<HiddenColumn, kHiddenSegments> hidden_;
  uint32_t rows_ = 0;
  RowNumber end_{};
  bool toasted_ = false;
  std::vector<uint8_t> encoded_;
};

}  // namespace colonnade::storage
