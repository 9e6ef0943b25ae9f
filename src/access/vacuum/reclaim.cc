#include <algorithm>
#include <functional>
#include <optional>

#include "access/vacuum/reclaim.h"
#include "access/vacuum/seal_plan.h"
#include "storage/data_pages.h"
#include "storage/delta_tree.h"
#include "storage/directory.h"
#include "storage/occupants.h"
#include "storage/space.h"

extern "C" {
#include "catalog/storage.h"
#include "commands/vacuum.h"
#include "storage/lmgr.h"
}

namespace colonnade::access {
namespace {

using storage::Extent;
using storage::list_occupants;
using storage::Occupant;
using storage::SpaceUse;

void move(Relation table, const Occupant& occupant, BlockNumber target) {
  if (occupant.tree != nullptr) {
    vacuum_delay_point(false);
    move_node(table, *occupant.tree, occupant.node, target);
  } else {
    copy_data_pages(table, occupant.extent, target);
    relocate_group(table, occupant.node.row, occupant.extent.start, target);
  }
}

// Last first, until one finds no hole. Returns whether any moved.
bool move_down(Relation table) {
  pg::Array<Occupant> occupants = list_occupants(table);
  std::ranges::sort(occupants, std::greater<>(), [](const Occupant& occupant) { return occupant.extent.start; });
  bool moved = false;
  for (const Occupant& occupant : occupants) {
    if (!occupant.movable) break;
    const std::optional<Extent> hole =
        storage::allocate_pages_before(table, occupant.extent.count, occupant.extent.start);
    if (!hole) break;
    move(table, occupant, hole->start);
    moved = true;
  }
  occupants.release();
  return moved;
}

// Where the holes are too small, moving everything after the first one to the end makes them one. That is a detour,
// and is taken only for a bounded number of pages.
bool move_out_of_the_way(Relation table, const SpaceUse& use) {
  constexpr BlockNumber kMaxPages = (256 << 20) / BLCKSZ;
  if (use.free_blocks < use.blocks / 4 || use.blocks - use.first_free - use.free_blocks > kMaxPages) return false;
  pg::Array<Occupant> occupants = list_occupants(table);
  bool moved = false;
  for (const Occupant& occupant : occupants) {
    if (!occupant.movable || occupant.extent.start < use.first_free) continue;
    move(table, occupant, storage::allocate_last_pages(table, occupant.extent.count).start);
    moved = true;
  }
  occupants.release();
  return moved;
}

// With the lock, no query can be reading a freed page, here or, once the lock is replayed, on a standby.
bool try_release_free_pages(Relation table) {
  if (!ConditionalLockRelation(table, AccessExclusiveLock)) return false;
  storage::release_free_pages(table);
  UnlockRelation(table, AccessExclusiveLock);
  return true;
}

// With no item and no entry, no index names a row either, so the numbers can start again.
bool is_empty(Relation table) {
  const Buffer tail = storage::lock_tail(table, BUFFER_LOCK_SHARE);
  const bool no_items = storage::Node(tail).size() == 0;
  UnlockReleaseBuffer(tail);
  return no_items && is_small_table(table);
}

bool try_truncate_empty(Relation table) {
  if (!is_empty(table) || !ConditionalLockRelation(table, AccessExclusiveLock)) return false;
  const bool still_empty = is_empty(table);
  if (still_empty) RelationTruncate(table, 0);
  UnlockRelation(table, AccessExclusiveLock);
  return still_empty;
}

bool is_worth_shrinking(const SpaceUse& use) { return use.free_blocks > 0 && use.free_blocks >= use.blocks / 8; }

}  // namespace

void sweep_pages(Relation table) {
  storage::Sweep sweep(table);
  pg::Array<Occupant> occupants = list_occupants(table);
  for (const Occupant& occupant : occupants) sweep.keep(occupant.extent);
  occupants.release();
  sweep.finish();
}

void shrink_file(Relation table) {
  constexpr int kMaxRounds = 8;
  if (try_truncate_empty(table)) return;
  bool detour_taken = false;
  for (int round = 0; is_worth_shrinking(storage::space_use(table)) || round > 0; ++round) {
    if (!try_release_free_pages(table)) return;
    const SpaceUse use = storage::space_use(table);
    if (!is_worth_shrinking(use) || round == kMaxRounds) return;
    if (!move_down(table) && (std::exchange(detour_taken, true) || !move_out_of_the_way(table, use))) return;
    sweep_pages(table);
  }
}

}  // namespace colonnade::access
