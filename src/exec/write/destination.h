// Where an INSERT or a COPY puts rows that come as vectors: a colonnade table, or the partitions of any table.
//
// It raises no error for a bad row, but for a duplicate key. It declines all the rows that came with it, and the caller
// gives them to PostgreSQL one by one. So it does with rows for a partition that needs them that way.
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

  // For at most kBatchRows rows, with a vector for each attribute. They must last until the next call. False declines.
  bool start(std::span<const Vector> columns, uint32_t rows);
  // Goes on at a row, and returns the first that it leaves to PostgreSQL, or their number. Only ON CONFLICT leaves one.
  uint32_t insert_from(uint32_t first, const Watcher& watcher = {});
  // Both, for any number of rows. Returns how many it has inserted, which are the first ones.
  uint32_t insert(std::span<const Vector> columns, uint32_t rows, const Watcher& watcher);

  uint64_t rows_inserted() const { return rows_inserted_; }
  // Not for after an error.
  void close();

 private:
  // A table of the tree. With neither a finder nor a writer, it declines.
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
    TableWriter* writer;
    Rows rows;
  };

  struct Place {
    TableWriter* writer;
    uint32_t row;  // Among that writer's.
  };

  Target& add_target(Relation table, bool needs_own_check);
  Target& child_of(Target& parent, int index);
  bool route(Target& target, std::span<const Vector> columns, Rows rows);
  bool start_piece(const Target& target, std::span<const Vector> columns, Rows rows);
  uint32_t add_rows(uint32_t first, const Watcher& watcher);

  Relation root_;
  WriteOptions options_;
  WritingExecutor executor_;
  std::vector<std::unique_ptr<Target>> targets_;  // The root's comes first.
  Arena arena_;
  std::vector<Piece> pieces_;
  uint32_t rows_ = 0;
  bool has_work_for_each_row_ = false;
  Place* places_ = nullptr;  // For each row, if there is such work.
  uint64_t rows_inserted_ = 0;
};

}  // namespace colonnade::exec
