// The visibility map, in heap's format but by virtual block, since index-only scans read it directly.
//
// A block's bits change only under the lock of a delta leaf that holds rows of it. They are set only for blocks that
// lie within one leaf.
#pragma once

#include <array>
#include <span>

#include "storage/page_change.h"

extern "C" {
#include "access/visibilitymapdefs.h"
}

namespace colonnade::storage {

// Clears bits in the record that changes the rows.
class MapClearing {
 public:
  explicit MapClearing(Relation table) : table_(table) {}

  // Under the row's leaf lock, for at most two rows, in ascending order. Locks the map's page if it has such bits set.
  void prepare(RowNumber row, uint8_t bits);
  void apply(PageChange& change) const;
  void release();

 private:
  struct Clearing {
    Buffer page;
    BlockNumber block;
    uint8_t bits;
  };

  Relation table_;
  size_t count_ = 0;
  std::array<Clearing, 2> clearings_;
};

inline constexpr uint32_t kBlocksPerMapByte = BITS_PER_BYTE / BITS_PER_HEAPBLOCK;
inline constexpr uint32_t kBlocksPerMapPage = (BLCKSZ - kPageContentsOffset) * kBlocksPerMapByte;

// Sets `bits[i]` for block `first + i`. All are on one page of the map.
void set_map_bits(Relation table, BlockNumber first, std::span<const uint8_t> bits);

}  // namespace colonnade::storage
