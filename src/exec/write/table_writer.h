// Puts rows that come as vectors into one colonnade table.
//
// Without indexes or logical decoding, their columns go straight to the insert buffer. Otherwise each row first gets
// its number and its index entries, in its turn, so that waits and errors come as they do on heap. The columns follow
// together. Until then, others find the rows in the buffer's reservation.
#pragma once

#include "access/insert_buffer.h"
#include "exec/write/index_writer.h"
#include "exec/write/row_checks.h"

namespace colonnade::exec {

struct WriteOptions {
  CmdType operation = CMD_INSERT;
  CommandId command = InvalidCommandId;
  bool is_frozen = false;
  Conflicts conflicts{};
};

class TableWriter {
 public:
  // Whether it is a colonnade table, and nothing needs to see the rows of this operation one by one. Server-style.
  static bool can_write(Relation table, CmdType operation);

  // The current memory context must last as long as the writer.
  TableWriter(Relation table, const WriteOptions& options, bool checks_partition, EState& executor);

  Relation table() const { return table_; }
  bool has_work_for_each_row() const { return has_work_for_each_row_; }
  bool takes_any_length() const { return !has_work_for_each_row_ && !checks_.has_expressions(); }

  // Begins with other rows, which must last until the next call. Flags those that PostgreSQL must see, or is null.
  const uint8_t* start(std::span<const Vector> columns, uint32_t rows, Arena& arena);

  // The rest is server-style.
  access::InsertBuffer& buffer();
  // For a writer with no work for each row.
  void append(uint32_t first, uint32_t count);

  enum class Outcome : uint8_t {
    kAdded,
    kSkipped,  // By ON CONFLICT DO NOTHING.
    kLeft,     // To PostgreSQL, which must see it before any later row.
  };
  // For ascending rows. With arbiters, `token` is that of the speculative insertion lock.
  Outcome add(uint32_t row, uint32 token);
  // Appends the rows that were added. It must come before anything else uses a table.
  void finish_run();
  void close() { indexes_.close(); }

 private:
  access::InsertBuffer* find_buffer() const;
  storage::RowNumber number_next_row();
  void append_added();
  void append_rows(std::span<const Vector> columns, uint32_t rows);
  void log_for_decoding();

  Relation table_;
  WriteOptions options_;
  RowChecks checks_;
  IndexWriter indexes_;
  bool is_decoded_;
  bool has_work_for_each_row_;
  TupleTableSlot* slot_;
  SlotFiller filler_;

  std::span<const Vector> columns_;
  Arena* arena_ = nullptr;
  ReadyBatch batch_;
  access::InsertBuffer* buffer_ = nullptr;  // For one run.
  GrowingArray<uint16_t> added_;
};

}  // namespace colonnade::exec
