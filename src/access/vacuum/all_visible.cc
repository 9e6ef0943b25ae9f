#include <algorithm>

#include "access/vacuum/all_visible.h"
#include "pg/memory.h"
#include "storage/delta_tree.h"
#include "storage/directory.h"
#include "storage/visibility_map.h"

extern "C" {
#include "access/visibilitymap.h"
#include "commands/vacuum.h"
}

namespace colonnade::access {
namespace {

using storage::block_of;
using storage::blocks_up_to;
using storage::first_row_of;
using storage::RowRange;
using storage::TreeNode;

uint8_t bits_allowed_by(const storage::DeltaItem& item) {
  if (item.is_tombstone()) return item.kind() == storage::DeltaKind::kGone ? VISIBILITYMAP_VALID_BITS : 0;
  const HeapTupleHeaderData* header = item.header();
  if (storage::is_settled(header)) return VISIBILITYMAP_VALID_BITS;
  return HeapTupleHeaderXminFrozen(header) && HEAP_XMAX_IS_LOCKED_ONLY(header->t_infomask) ? VISIBILITYMAP_ALL_VISIBLE
                                                                                           : 0;
}

// The blocks lie within the locked leaf, so no writer can change their rows or reserve among them.
void mark_blocks(Relation table, const TreeNode& leaf, BlockNumber first, BlockNumber end, pg::Array<uint8_t>& bits) {
  bits.clear();
  std::fill_n(bits.extend(end - first), end - first, VISIBILITYMAP_VALID_BITS);
  const auto restrict_to = [&](RowRange rows, uint8_t allowed) {
    const BlockNumber stop = std::min(end, blocks_up_to(rows.end));
    for (BlockNumber block = std::max(first, block_of(rows.begin)); block < stop; ++block)
      bits[block - first] &= allowed;
  };

  const RowRange rows{first_row_of(first), first_row_of(end)};
  const storage::ItemRange items = items_of_rows(leaf, rows);
  for (uint32_t index = items.first; index < items.end; ++index) {
    const storage::DeltaItem item(leaf, index);
    restrict_to({item.rows().first, item.rows().end()}, bits_allowed_by(item));
  }
  for_each_entry(table, rows, [&](const storage::GroupEntry& entry) {
    if (!entry.is_group() || !entry.header.frozen()) restrict_to(entry.range(), 0);
  });
  storage::set_map_bits(table, first, bits);
}

void require_unmarked(Relation table, RowRange rows, Buffer& map_page) {
  for (BlockNumber block = block_of(rows.begin); block < blocks_up_to(rows.end); ++block) {
    if (!VM_ALL_VISIBLE(table, block, &map_page)) continue;
    ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
            errmsg("the visibility map of table \"%s\" is damaged", RelationGetRelationName(table)),
            errdetail("It calls the rows of block %u visible to everyone, and they are not.", block));
  }
}

}  // namespace

void mark_all_visible(Relation table) {
  pg::Array<uint8_t> bits;
  const BlockNumber blocks = blocks_up_to(storage::end_row(table));
  for (BlockNumber first = 0; first < blocks;) {
    vacuum_delay_point(false);
    const Buffer buffer = lock_node(table, storage::kDeltaTree, first_row_of(first), 0, BUFFER_LOCK_SHARE);
    const TreeNode leaf(buffer);
    const bool is_tail = BufferGetBlockNumber(buffer) == storage::kTailBlock;
    const BlockNumber leaf_end = is_tail ? blocks_up_to(leaf.header().next_row) : block_of(leaf.range().end);
    const uint64_t map_page_end = (uint64_t{first} / storage::kBlocksPerMapPage + 1) * storage::kBlocksPerMapPage;
    const auto end = BlockNumber(std::min<uint64_t>({leaf_end, map_page_end, blocks}));
    if (first < end) mark_blocks(table, leaf, first, end, bits);
    UnlockReleaseBuffer(buffer);
    first = std::max(end, first + 1);
  }
  bits.release();
}

// A writer clears the bits in the record that changes the leaf, so under its lock the two agree.
void check_all_visible(Relation table) {
  Buffer map_page = InvalidBuffer;
  for_each_leaf(table, storage::kDeltaTree, storage::kAllRows, BUFFER_LOCK_SHARE, [&](Buffer buffer) {
    for (uint32_t index = 0; index < TreeNode(buffer).size(); ++index) {
      const storage::DeltaItem item{TreeNode(buffer), index};
      if (bits_allowed_by(item) != 0) continue;
      item.rows().for_each([&](storage::RowNumber row) { require_unmarked(table, {row, row + 1}, map_page); });
    }
  });
  for_each_entry(table, storage::kAllRows, [&](const storage::GroupEntry& entry) {
    if (!entry.header.frozen()) require_unmarked(table, entry.range(), map_page);
  });
  if (BufferIsValid(map_page)) ReleaseBuffer(map_page);
}

}  // namespace colonnade::access
