// The first page of a table. An empty file is an empty table; the first write makes the fixed pages.
#pragma once

#include <array>
#include <cstdint>

#include "storage/page.h"

extern "C" {
#include "access/transam.h"
}

namespace colonnade::storage {

// What this library writes. A table of an earlier version takes it on when it is first given new pages.
inline constexpr uint32_t kFormatVersion = 2;

struct FreeExtent {
  Extent extent;
  // Readers whose snapshots are no newer than this may still be using the pages. Invalid if there can be none.
  FullTransactionId freed_at;
};

struct MetaPage {
  static constexpr uint32_t kMaxFreeExtents = 500;

  uint32_t format_version;
  BlockNumber block_count;  // Pages ever given out. The file may be longer or, after a crash, shorter.
  uint32_t epoch;           // Grows with each change of row groups that makes delta items needless, and numbers them.
  uint32_t free_count;
  std::array<FreeExtent, kMaxFreeExtents> free;  // In block order. An extent that is used up stays, with no pages.
};
static_assert(sizeof(MetaPage) <= kPageContentsBytes);

inline MetaPage& meta_of(Page page) { return *reinterpret_cast<MetaPage*>(page + kPageContentsOffset); }
inline MetaPage& meta_of(Buffer buffer) { return meta_of(BufferGetPage(buffer)); }

// Gives the page `free_count` as its length.
void build_meta_page(Page page, const MetaPage& meta);
Buffer lock_meta_page(Relation table, int mode);

// False for a table that has never been written. Refuses an unknown format.
bool has_pages(Relation table);
void ensure_pages(Relation table);

BlockNumber physical_blocks(Relation table);

// Starts a new epoch, and returns it.
uint32_t advance_epoch(Relation table);

}  // namespace colonnade::storage
