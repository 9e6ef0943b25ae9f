// Gives out pages. Nothing frees them one by one: a page is garbage once no tree links to it, and VACUUM finds those.
#pragma once

#include <optional>
#include <span>

#include "pg/memory.h"
#include "storage/meta_page.h"

namespace colonnade::storage {

// The lowest free pages that will do, else new ones. A single page comes from the smallest hole, which leaves the
// large ones to row groups.
//
// So that a sweep can't take them for garbage, the caller either is VACUUM or links them before it unlocks the tree
// page that it holds.
Extent allocate_pages(Relation table, uint32_t count);
// Only free pages, and only before `limit`.
std::optional<Extent> allocate_pages_before(Relation table, uint32_t count, BlockNumber limit);
// Only new pages.
Extent allocate_last_pages(Relation table, uint32_t count);

// An allocated page, locked, to be overwritten.
Buffer lock_fresh_page(Relation table, BlockNumber block);

// Puts the pages that nothing links to on the free list. Only one process may sweep a table at a time.
class Sweep {
 public:
  explicit Sweep(Relation table);

  // For every page that is linked at some time after construction.
  void keep(Extent extent) { kept_.push_back(extent); }
  void finish();

 private:
  Relation table_;
  BlockNumber block_count_;
  pg::Array<Extent> kept_;
};

struct SpaceUse {
  BlockNumber blocks;  // Given out. The file may be longer.
  BlockNumber free_blocks;
  BlockNumber waiting_blocks;  // Free, but perhaps still being read.
  BlockNumber first_free;      // `blocks` if there is none.
};
SpaceUse space_use(Relation table);

// Makes all free pages usable at once, and takes back those at the end, as if they had never been given out. No query
// may still be able to reach them.
void release_free_pages(Relation table);

}  // namespace colonnade::storage
