// A scan's unit: the rows that share a delta leaf and a vector, read at one instant.
#pragma once

#include <array>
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
  // Called when a window is walked again without being judged again.
  virtual void note_reuse() {}

 protected:
  ~Judge() = default;
};

class SnapshotJudge final : public Judge {
 public:
  SnapshotJudge(Relation table, Snapshot snapshot) : table_(table), snapshot_(snapshot) {}
  Verdict judge(HeapTuple header, Buffer buffer, bool values_in_group) override;
  void note_reuse() override;

 private:
  // All of a header that decides whether an MVCC snapshot sees it.
  struct Stamps {
    TransactionId xmin;
    TransactionId xmax;
    CommandId command;
    uint32_t flags;
    CommandId reader;  // The snapshot's, which the server may advance.
    bool operator==(const Stamps&) const = default;
  };
  struct Judged {
    Stamps stamps;
    Verdict verdict;
  };

  Relation table_;
  Snapshot snapshot_;
  // A statement leaves the same stamps on many rows: one set on their old versions, and another on the new ones.
  std::array<Judged, 4> lately_judged_{};
  uint32_t judged_count_ = 0;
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

  // With Detail::kValues: so many vectors follow in the group and the rows asked for, all of whose rows are unlisted.
  // Reading may go on after them, at `plain_end`.
  uint32_t plain_vectors;
  storage::RowNumber plain_end;

  HeapTupleData tuple(const ListedVersion& version, Oid table) const {
    return {version.tuple_length, make_tid(version.row, version.generation), table,
            reinterpret_cast<HeapTupleHeader>(&tuples[version.place])};
  }
};

// Rows that a bulk writer still buffers are judged, for the sake of serializable conflicts, but never returned.
class WindowReader {
 public:
  enum class Detail : uint8_t {
    kVersions,
    kValues,  // The versions whose values are in the group count as unlisted, and the listed ones have no header.
  };

  WindowReader(Relation table, Judge& judge, Detail detail = Detail::kVersions);

  // The first window of `rows`, which is not empty. It may hold no row. It lasts until the next call.
  Window& read(storage::RowRange rows);
  // Drops the pins. Reading may go on.
  void release();

  Relation table() const { return leaves_.table(); }
  Judge& judge() const { return *judge_; }
  storage::LazyGroupReader& groups() { return groups_; }

 private:
  void frame(storage::RowRange rows);
  void frame_vector(const storage::GroupEntry& entry);
  void look_ahead(const storage::TreeNode& leaf, storage::RowNumber end);
  void list(const storage::DeltaItem& item);
  void list_version(const storage::DeltaItem& item, storage::RowNumber row, Verdict verdict, uint32_t position);
  uint32_t position_of(storage::RowNumber row);
  void set_unlisted(uint32_t position, bool is_unlisted);

  Judge* judge_;
  Detail detail_;
  storage::LeafCursor leaves_;
  storage::DirectoryCursor directory_;
  storage::LazyGroupReader groups_;
  Window window_{};
  bool is_reserved_ = false;
  storage::RowNumber group_end_{};
  storage::RowNumber last_listed_{};
};

}  // namespace colonnade::mvcc
