// A scan's unit: the rows that share a delta leaf and a vector, read at one instant.
#pragma once

#include <cstdint>

#include "codec/value.h"
#include "pg/memory.h"
#include "storage/delta_tree.h"
#include "storage/directory.h"
#include "storage/group_reader.h"

extern "C" {
#include "utils/snapshot.h"
}

namespace colonnade::mvcc {

// What a scan thinks of a version. Other values than these two mean what the scan likes.
using Verdict = uint8_t;
inline constexpr Verdict kLeaveOut = 0;
inline constexpr Verdict kTake = 1;

class Judge {
 public:
  // Called with `buffer` locked, once for all the rows that share a header.
  virtual Verdict judge(HeapTuple header, Buffer buffer, bool values_in_group) = 0;

 protected:
  ~Judge() = default;
};

class SnapshotJudge final : public Judge {
 public:
  SnapshotJudge(Relation table, Snapshot snapshot) : table_(table), snapshot_(snapshot) {}
  Verdict judge(HeapTuple header, Buffer buffer, bool values_in_group) override;

 private:
  Relation table_;
  Snapshot snapshot_;
};

// A version that has a delta item.
struct ListedVersion {
  storage::RowHeader header;
  storage::RowNumber row;
  storage::Generation generation;
  Verdict verdict;
  uint16_t page_offset;   // Higher for older items.
  uint32_t tuple_length;  // 0 where the values are in the group.
  uint32_t place;         // The position in the group, or the offset in Window::tuples.
};

struct Window {
  storage::RowRange rows;

  // Whether a row group has rows here. If not, `group` to `ends_vector` mean nothing.
  bool has_group;
  storage::GroupShape group;
  storage::RowHeader group_header;
  Verdict group_verdict;
  uint32_t vector;
  bool ends_vector;

  codec::RowMask unlisted;  // The vector's rows here that have no delta item, unless their verdict is kLeaveOut.
  uint32_t unlisted_count;
  pg::Array<ListedVersion> listed;  // In row order.
  pg::Array<char> tuples;
  uint32_t dead_rows;  // Tombstones that indexes may still name.

  HeapTupleData tuple(const ListedVersion& version, Oid table) const;
};

// Rows that a bulk writer still buffers are judged, for the sake of serializable conflicts, but never returned.
class WindowReader {
 public:
  WindowReader(Relation table, Judge& judge);

  // The first window of `rows`, which is not empty. It may hold no row. It lasts until the next call.
  Window& read(storage::RowRange rows);
  // Drops the pins. Reading may go on.
  void release();

  Relation table() const { return leaves_.table(); }
  storage::LazyGroupReader& groups() { return groups_; }

 private:
  void frame(storage::RowRange rows);
  void frame_vector(const storage::GroupEntry& entry);
  void list(const storage::DeltaItem& item);
  std::optional<uint32_t> hide(storage::RowNumber row);

  Judge* judge_;
  storage::LeafCursor leaves_;
  storage::DirectoryCursor directory_;
  storage::LazyGroupReader groups_;
  Window window_{};
};

}  // namespace colonnade::mvcc
