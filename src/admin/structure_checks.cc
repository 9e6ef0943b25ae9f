#include <algorithm>
#include <bitset>

#include "admin/insert_outcome.h"
#include "admin/structure_checks.h"
#include "storage/delta_tree.h"
#include "storage/group_reader.h"
#include "storage/meta_page.h"
#include "storage/occupants.h"
#include "storage/tuple_check.h"

namespace colonnade::admin {
namespace {

using storage::DeltaItem;
using storage::Extent;
using storage::GroupEntry;
using storage::report_damage;
using storage::RowNumber;
using storage::TreeNode;

void require(bool holds, Relation table, BlockNumber block, const char* problem) {
  if (!holds) report_damage(table, block, problem);
}

void check_values_exist(Relation table, BlockNumber block, const DeltaItem& item, storage::LazyGroupReader& groups) {
  storage::DirectoryCursor directory(table);
  item.rows().for_each([&](RowNumber row) {
    const GroupEntry* entry = directory.find({row, row + 1});
    // A lock can follow an update into a reservation.
    require(entry != nullptr && (!entry->is_group() || groups.position_of(table, entry->shape, row)), table, block,
            "A row has state but no values.");
  });
}

bool has_right_sum(codec::ColumnReader& column, uint32_t vector) {
  std::optional<codec::Int128> rest = column.totals(vector, 1).sum;
  if (!rest) return true;
  std::array<int64_t, codec::kVectorRows> words;
  codec::RowMask nulls;
  column.decode_words(vector, words.data());
  column.decode_nulls(vector, nulls);
  for (uint32_t row = 0, rows = column.info(vector).rows; row < rows; ++row) *rest -= nulls.test(row) ? 0 : words[row];
  return *rest == 0;
}

void check_column(Relation table, storage::GroupReader& group, int index) {
  const BlockNumber block = group.shape().start;
  codec::ColumnReader& column = *group.column(index);
  const bool is_integer = column.kind() == codec::ValueKind::kInteger;
  for (uint32_t first = 0; first < column.rows(); first += codec::kVectorRows) {
    CHECK_FOR_INTERRUPTS();
    const codec::VectorInfo info = column.info(first / codec::kVectorRows);
    uint32_t nulls = 0;
    for (uint32_t row = 0; row < info.rows; ++row) {
      bool is_null = false;
      const auto value = int64_t(group.datum(RelationGetDescr(table), index, first + row, is_null));
      nulls += is_null ? 1 : 0;
      require(is_null || !is_integer || !info.has_bounds || (info.min <= value && value <= info.max), table, block,
              "A value lies outside its vector's bounds.");
    }
    require(nulls == info.null_count, table, block, "A vector's count of NULLs is wrong.");
    require(has_right_sum(column, first / codec::kVectorRows), table, block, "A vector's sum is wrong.");
  }
}

}  // namespace

void check_node(Relation table, const storage::Tree& tree, Buffer buffer) {
  const TreeNode node(buffer);
  const BlockNumber block = BufferGetBlockNumber(buffer);
  RowNumber covered = node.range().begin;
  for (uint32_t index = 0; index < node.size(); ++index) {
    const RowNumber row = node.key(index).row();
    const bool same_row = index > 0 && node.key(index - 1).row() == row && covered == row + 1;
    require(row >= covered || (same_row && tree.kind == storage::PageKind::kDelta), table, block,
            "Its items are out of order.");
    covered = node.header().level == 0 ? tree.item_end(node, index) : row + 1;
    require(row < covered && covered <= node.range().end, table, block, "An item lies outside its range.");
  }
  require(node.is_packed(), table, block, "Its items don't add up to its used space.");
}

void check_delta_leaf(Relation table, Buffer buffer) {
  const TreeNode leaf(buffer);
  const BlockNumber block = BufferGetBlockNumber(buffer);
  const bool is_last = leaf.range().end == storage::kRowLimit;
  require(is_last == (block == storage::kTailBlock), table, block, "The last leaf is not in its place.");

  storage::LazyGroupReader groups(CurrentMemoryContext);
  auto* tuple = static_cast<char*>(palloc(MaxHeapTupleSize));
  std::bitset<256> generations;
  for (uint32_t index = 0; index < leaf.size(); ++index) {
    const DeltaItem item(leaf, index);
    const bool is_first = index == 0 || leaf.key(index - 1).row() != item.key().row();
    if (is_first) generations.reset();
    require(!generations[item.generation()], table, block, "Two versions of a row have one generation.");
    generations.set(item.generation());
    require(is_first || (item.has_values() && !DeltaItem(leaf, index - 1).is_tombstone()), table, block,
            "A row's items are of the wrong kinds.");
    require(!is_last || item.rows().end() <= leaf.header().next_row, table, block,
            "A row's number was never given out.");

    if (item.is_state()) check_values_exist(table, block, item, groups);
    if (!item.has_values() || !is_insert_done(item.header())) continue;
    item.copy_tuple(tuple);
    storage::check_tuple(RelationGetDescr(table),
                         {.t_len = item.tuple_length(), .t_data = reinterpret_cast<HeapTupleHeader>(tuple)});
  }
  groups.destroy();
}

void check_directory_leaf(Relation table, Buffer buffer) {
  const TreeNode leaf(buffer);
  const BlockNumber block = BufferGetBlockNumber(buffer);
  for (uint32_t index = 0; index < leaf.size(); ++index) {
    const auto& entry = leaf.item<GroupEntry>(index);
    if (storage::EntryKind(entry.key.kind) == storage::EntryKind::kReserved) continue;
    require(entry.is_group(), table, block, "An entry is of no known kind.");
    require(
        entry.shape.rows > 0 && entry.shape.base <= entry.key.row() && entry.shape.rows <= entry.end - entry.shape.base,
        table, block, "A row group's rows don't fit its range.");
    require(entry.shape.columns <= RelationGetNumberOfAttributes(table) || !is_insert_done(entry.header.get()), table,
            block, "A row group has too many columns.");
  }
}

void check_group(Relation table, const GroupEntry& entry) {
  storage::LazyGroupReader groups(CurrentMemoryContext);
  storage::GroupReader& group = groups.open(table, entry.shape);
  group.set_sequential(true);
  storage::RowHeader header = entry.header;
  RowNumber next = entry.shape.base;
  for (uint32_t position = 0; position < entry.shape.rows; ++position) {
    const RowNumber row = group.row_at(position);
    require(next <= row && row < entry.end && group.generation_at(position) <= storage::kLastGeneration, table,
            entry.shape.start, "A row group's row numbers are wrong.");
    group.set_xmin(header, position);
    next = row + 1;
  }
  const int columns = is_insert_done(entry.header.get()) ? entry.shape.columns : 0;
  for (int index = 0; index < columns; ++index) {
    if (!TupleDescCompactAttr(RelationGetDescr(table), index)->attisdropped) check_column(table, group, index);
  }
  groups.destroy();
  storage::check_data_pages(table, entry.shape.extent());  // No value lies on the pages of a bloom filter.
  if (entry.shape.has(storage::GroupShape::kPatch))
    storage::check_data_pages(table, storage::base_extent(table, entry.shape));
}

// The free list is read last: a page that was in use before can't have come onto it.
void check_space(Relation table) {
  pg::Array<Extent> extents;
  extents.push_back({0, storage::kFixedBlocks});
  for (const storage::Occupant& occupant : storage::list_occupants(table)) {
    if (occupant.extent.start != storage::kTailBlock || occupant.tree == nullptr) extents.push_back(occupant.extent);
  }
  const Buffer buffer = storage::lock_meta_page(table, BUFFER_LOCK_SHARE);
  const storage::MetaPage& meta = storage::meta_of(buffer);
  for (uint32_t index = 0; index < meta.free_count; ++index) extents.push_back(meta.free[index].extent);
  const BlockNumber block_count = meta.block_count;
  UnlockReleaseBuffer(buffer);

  std::ranges::sort(extents, {}, &Extent::start);
  BlockNumber covered = 0;
  for (const Extent extent : extents) {
    if (extent.count == 0) continue;
    require(extent.start >= covered, table, extent.start, "It has two uses.");
    require(extent.count <= block_count && extent.start <= block_count - extent.count, table, extent.start,
            "It was never given out.");
    covered = extent.end();
  }
}

}  // namespace colonnade::admin
