#include <algorithm>
#include <functional>
#include <optional>

#include "access/vacuum/reclaim.h"
#include "pg/injection_point.h"
#include "pg/subtransaction.h"
#include "storage/data_pages.h"
#include "storage/directory.h"
#include "storage/group_format.h"
#include "storage/meta_page.h"
#include "storage/occupants.h"
#include "storage/space.h"

extern "C" {
#include "access/xlog.h"
#include "commands/vacuum.h"
#include "storage/standby.h"
}

namespace colonnade::access {
namespace {

using storage::Extent;
using storage::list_occupants;
using storage::Occupant;
using storage::SpaceUse;

// The patch says where its base is, and so needs a copy too.
void link_moved_base(Relation table, storage::RowNumber row, BlockNumber base) {
  storage::DirectoryCursor directory(table);
  const storage::GroupShape patch = directory.find({row, row + 1})->shape;
  const BlockNumber target = storage::allocate_pages(table, patch.extent().count).start;
  copy_data_pages(table, patch.extent(), target, storage::offsets_bytes(patch.columns), storage::bytes_of(base));
  relocate_group(table, row, patch.start, target);
}

// A patch that has been copied since it was listed stays where it is, and the pages at `target` are swept up.
void move(Relation table, const Occupant& occupant, BlockNumber target) {
  if (occupant.tree != nullptr) {
    vacuum_delay_point(false);
    return move_node(table, *occupant.tree, occupant.node, target);
  }
  copy_data_pages(table, occupant.extent, target);
  pg::injection_point("move written");
  if (occupant.is_base) return link_moved_base(table, occupant.node.row, target);
  relocate_group(table, occupant.node.row, occupant.extent.start, target);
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

// Makes each standby take the table's exclusive lock and give it up at once, which it does when the subtransaction
// ends. A lock that we really held could get into a checkpoint's list, under the whole transaction's id.
void wait_for_readers_on_standbys(Relation table) {
  if (!XLogStandbyInfoActive() || !RelationNeedsWAL(table)) return;
  ErrorData* error =
      pg::attempt([&] { LogAccessExclusiveLock(table->rd_lockInfo.lockRelId.dbId, RelationGetRelid(table)); });
  if (error != nullptr) ReThrowError(error);
  XLogFlush(XactLastRecEnd);  // Or a standby might get the first record long before the second.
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

// Whoever comes to the table later can't reach a page that is free by now.
bool try_release_free_pages(Relation table, std::chrono::milliseconds patience) {
  if (!outlasts_present_users(table, patience)) return false;
  wait_for_readers_on_standbys(table);
  storage::release_free_pages(table);
  pg::injection_point("pages released");
  return true;
}

void shrink_file(Relation table) {
  constexpr int kMaxRounds = 8;
  bool detour_taken = false;
  for (int round = 0; is_worth_shrinking(storage::space_use(table)) || round > 0; ++round) {
    if (!try_release_free_pages(table, kLongestWait)) return;
    const SpaceUse use = storage::space_use(table);
    if (!is_worth_shrinking(use) || round == kMaxRounds) return;
    if (!move_down(table) && (std::exchange(detour_taken, true) || !move_out_of_the_way(table, use))) return;
    sweep_pages(table);
  }
}

}  // namespace colonnade::access
