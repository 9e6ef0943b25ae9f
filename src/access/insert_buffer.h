#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "access/toasting.h"
#include "storage/background_encoder.h"

namespace colonnade::access {

// Fewer belong in the delta tree.
inline constexpr size_t kLeastGroupRows = 256;

// The rows that one command has given one table and that are not yet in its pages. They have their numbers already.
// Server-style, and made with pg::make() in a context of its own, which is current while it is constructed.
class InsertBuffer {
 public:
  // `expected_rows` is 0 if there is no telling.
  InsertBuffer(Relation table, const storage::RowHeader& header, uint64_t expected_rows);

  // Toasts the row if it is too large for a page. `options` are those of table_tuple_insert().
  storage::RowNumber append(Relation table, Datum* values, bool* nulls, TransactionId xmin, int options);

  // The number of a row that the next append_columns() will bring, for the sake of its index entries. Empty if the
  // rows promised so far must come first.
  std::optional<storage::RowNumber> promise_row(Relation table);
  bool has_promised_rows() const { return promised_ > 0; }
  // The numbers that the next rows will get, which are at least one. However few come, they go to a row group.
  storage::RowRange next_group_rows(Relation table);
  // For a row whose values are toasted already, as when it moves within the table.
  void append_moved(Relation table, const Datum* values, const bool* nulls);
  // There is a vector for each attribute. No row needs toasting.
  void append_columns(Relation table, uint32_t rows, std::span<const Vector> columns);

  // Can be repeated after an error. The buffer stays usable, and gives back its memory.
  void flush(Relation table);

  const storage::RowHeader& header() const { return header_; }
  // Whether any of these rows is buffered.
  bool holds_some_of(storage::RowRange rows) const;
  uint64_t rows_written() const { return rows_written_; }
  // What counts against colonnade.load_memory. It grows in small steps.
  size_t memory_bytes() const { return memory_bytes_ + full_bytes_; }

 private:
  storage::RowRange next_rows(Relation table);
  void reserve(Relation table);
  void store(Relation table, const Datum* values, const bool* nulls, TransactionId xmin);
  void start_builder(Relation table);
  void count_bytes(Relation table, size_t added);
  void recount(Relation table);
  void finish_flush(Relation table);
  void append_as_tuples(Relation table, uint32_t rows, std::span<const Vector> columns);
  void end_group(Relation table);
  void write_group(Relation table, storage::GroupBuilder& builder, storage::RowRange reserved) const;
  void write_full_group(Relation table);
  void write_rows(Relation table);
  void write_tuples(Relation table);
  void end_reservation();

  storage::RowHeader header_;
  pg::TableOptions options_;
  RowMeasure measure_;

  storage::RowRange reserved_{};
  storage::RowNumber next_{};
  uint32_t promised_ = 0;
  uint64_t step_;  // How many numbers to reserve next.
  uint64_t rows_written_ = 0;

  // The first rows wait as tuples, since a few rows belong in the delta tree.
  MemoryContext tuple_context_;
  pg::Array<HeapTuple> tuples_;
  size_t tuples_written_ = 0;
  std::unique_ptr<storage::GroupBuilder> builder_;

  // The group before, while other threads encode it.
  std::unique_ptr<storage::GroupBuilder> full_builder_;
  std::optional<storage::BackgroundEncoder> encoder_;
  storage::RowRange full_rows_{};
  size_t full_bytes_ = 0;

  size_t memory_bytes_ = 0;
  size_t uncounted_bytes_ = 0;
};

}  // namespace colonnade::access
