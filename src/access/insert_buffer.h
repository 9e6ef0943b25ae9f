#pragma once

#include <cstdint>
#include <memory>

#include "access/toasting.h"
#include "storage/group_builder.h"

namespace colonnade::access {

// The rows that one command has given one table and that are not yet in its pages. They have their numbers already.
// Server-style, and made with pg::make() in a context of its own, which is current while it is constructed.
class InsertBuffer {
 public:
  // `expected_rows` is 0 if there is no telling.
  InsertBuffer(Relation table, const storage::RowHeader& header, uint64_t expected_rows);

  // Toasts the row if it is too large for a page. `options` are those of table_tuple_insert().
  storage::RowNumber append(Relation table, Datum* values, bool* nulls, TransactionId xmin, int options);
  // For a row whose values are toasted already, as when it moves within the table. It goes to a row group.
  storage::RowNumber next_row(Relation table);
  void append_moved(Relation table, const Datum* values, const bool* nulls);
  void append_columns(Relation table, uint32_t rows, std::span<const Vector> columns);

  // Can be repeated after an error. The buffer stays usable, and gives back its memory.
  void flush(Relation table);

  const storage::RowHeader& header() const { return header_; }
  // The rows that are buffered.
  storage::RowRange rows() const { return {reserved_.begin, next_}; }
  uint64_t rows_written() const { return rows_written_; }
  // What counts against colonnade.load_memory. It grows in small steps.
  size_t memory_bytes() const { return memory_bytes_; }

 private:
  void reserve(Relation table);
  void store(Relation table, const Datum* values, const bool* nulls, TransactionId xmin);
  void start_builder(Relation table);
  void count_bytes(Relation table, size_t added);
  void recount(Relation table);
  void finish_flush(Relation table);
  void write_group(Relation table);
  void write_tuples(Relation table);
  void end_reservation();

  storage::RowHeader header_;
  pg::TableOptions options_;
  RowMeasure measure_;

  storage::RowRange reserved_{};
  storage::RowNumber next_{};
  uint64_t step_;  // How many numbers to reserve next.
  uint64_t rows_written_ = 0;

  // The first rows wait as tuples, since a few rows belong in the delta tree.
  MemoryContext tuple_context_;
  pg::Array<HeapTuple> tuples_;
  size_t tuples_written_ = 0;
  std::unique_ptr<storage::GroupBuilder> builder_;

  size_t memory_bytes_ = 0;
  size_t uncounted_bytes_ = 0;
};

}  // namespace colonnade::access
