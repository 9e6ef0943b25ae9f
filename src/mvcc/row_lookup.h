// Finds the versions of one row.
#pragma once

#include <cstdint>
#include <optional>

#include "storage/delta_tree.h"
#include "storage/directory.h"
#include "storage/group_reader.h"

extern "C" {
#include "utils/snapshot.h"
}

namespace colonnade::mvcc {

struct Version {
  enum class Place : uint8_t {
    kLeaf,    // The values are `item`'s.
    kGroup,   // They are at `position` in `group`.
    kWriter,  // They are in a bulk writer's memory, or were lost with it.
  };

  ItemPointerData tid;
  Place place;
  bool has_group_header;  // The header's xmin is then the group's, which a row's own may differ from.
  storage::RowHeader header;
  uint32_t item;
  uint32_t position;
  storage::GroupShape group;
};

// Whether `snapshot` sees the tuple, which is in the locked `buffer` or is a copy. Notes serializable conflicts.
bool is_visible(Relation table, HeapTuple tuple, Buffer buffer, Snapshot snapshot);

// Everything that it gives holds from lock() until unlock().
class RowLookup {
 public:
  explicit RowLookup(Relation table) : leaves_(table, storage::kDeltaTree), directory_(table) {}

  // `groups` serves for this row.
  void lock(storage::RowNumber row, int mode, storage::LazyGroupReader& groups);
  // Looks again, after a change to the locked leaf.
  void refresh();
  // For another row of the locked leaf.
  void move_to(storage::RowNumber row) {
    row_ = row;
    refresh();
  }
  void unlock() const { leaves_.unlock(); }
  void release() { leaves_.release(); }
  void forget_group() { directory_.forget(); }

  Relation table() const { return leaves_.table(); }
  Buffer leaf() const { return leaves_.buffer(); }
  storage::ItemRange items() const { return items_; }

  // The versions, oldest first.
  uint32_t count() const { return count_; }
  storage::Generation generation(uint32_t index) const;
  std::optional<uint32_t> find(storage::Generation generation) const;
  // For heap's visibility functions, which set hint bits through it.
  HeapTupleData probe(uint32_t index) const;
  Version version(uint32_t index);

  // Also takes the predicate lock on a version that it sees.
  bool is_visible(uint32_t index, Snapshot snapshot) const;

  // The version's header with the row's own xmin.
  storage::RowHeader exact_header(const Version& version) const;

  // Whether these rows of the locked leaf have one version each, which their group would show with its TID and xmin.
  bool have_origin_of_group(storage::RowSet rows);

 private:
  bool find_in_directory();

  storage::LeafCursor leaves_;
  storage::DirectoryCursor directory_;
  storage::LazyGroupReader* groups_ = nullptr;
  storage::RowNumber row_{};
  storage::ItemRange items_{};
  uint32_t count_ = 0;
  storage::GroupEntry* entry_ = nullptr;
  uint32_t position_ = 0;
  storage::Generation group_generation_ = 0;
};

// A reader for work that is done before the caller returns to the server. The caller closes it.
storage::LazyGroupReader& transient_groups();

// The header that a version has in the delta tree now, if it has an item there. The leaf stays pinned.
std::optional<storage::RowHeader> listed_header(storage::LeafCursor& leaves, const ItemPointerData& tid);

}  // namespace colonnade::mvcc
