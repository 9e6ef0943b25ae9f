// Where an INSERT or a COPY puts rows that come as vectors: a colonnade table, or the partitions of any table.
//
// It raises no error for a bad row, but for a duplicate key. It stops there, and the caller gives that row to
// PostgreSQL. So it does at a row that needs toasting or the action of ON CONFLICT, or whose partition needs to see
// rows.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "exec/write/partition_finder.h"
#include "exec/write/table_writer.h"
#include "exec/write/writing_executor.h"

namespace colonnade::exec {

class Destination {
 public:
  // Whether it can ever take a row. Server-style.
  static bool can_take_rows(Relation table);

  // The caller has locked the table. The current memory context must last as long as this object.
  Destination(Relation table, const WriteOptions& options);

  // Is told of each row before any error that is that row's.
  using Watcher = std::function<void(uint32_t row)>;

  // Begins with other rows, of any number, with a vector for each attribute. They must last until the next call.
  void start(std::span<const Vector> columns, uint32_t rows);
  // Goes on at a row, and returns the first that it leaves to PostgreSQL, or their number.
  uint32_t insert_from(uint32_t first, const Watcher& watcher = {});

  uint64_t rows_inserted() const { return rows_inserted_; }
  // Not for after an error.
  void close();

 private:
  // A table of the tree. With neither a finder nor a writer, it takes no row.
  struct Target {
    Relation table;
    bool needs_own_check;        // That a row is routed here does not prove that it belongs here.
    std::vector<int> sources{};  // For each attribute, the root's, or -1 for a dropped one.
    PartitionDesc partitions = nullptr;
    std::optional<PartitionFinder> finder{};
    std::vector<Target*> children{};  // Null until a row needs it.
    std::unique_ptr<TableWriter> writer{};
  };

  struct Piece {
    const Target* target;
    Rows rows;

    TableWriter& writer() const { return *target->writer; }
  };

  struct Place {
    TableWriter* writer;
    uint32_t row;  // Among that writer's.
  };

  Target& add_target(Relation table, bool needs_own_check);
  Target& child_of(Target& parent, int index);
  void route(Target& target, std::span<const Vector> columns, Rows rows);
  void start_piece(const Piece& piece, std::span<const Vector> columns);
  void leave(Rows rows, const uint8_t* flags = nullptr);
  void open_window(uint32_t first);
  uint32_t add_rows(uint32_t first, uint32_t end, const Watcher& watcher);
  void append_rows(uint32_t first, uint32_t end);
  uint32_t insert_run(uint32_t first, const Watcher& watcher);

  Relation root_;
  WriteOptions options_;
  WritingExecutor executor_;
  std::vector<std::unique_ptr<Target>> targets_;  // The root's comes first.
  std::span<const Vector> columns_;
  uint32_t rows_ = 0;

  // Rows are routed and checked a window at a time. The rest counts from its start.
  uint32_t window_start_ = 0;
  uint32_t window_rows_ = 0;
  Arena arena_;
  std::vector<Piece> pieces_;
  uint8_t* is_left_ = nullptr;
  Place* places_ = nullptr;  // Null unless there is work for each row.
  uint64_t rows_inserted_ = 0;
};

}  // namespace colonnade::exec
