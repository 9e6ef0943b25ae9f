#include "admin/index_estimate.h"

#include <cmath>

#include "compact_index/conversion.h"
#include "compact_index/repacking.h"
#include "vector/datum_parts.h"

extern "C" {
#include "access/nbtree.h"
#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_am_d.h"
#include "catalog/pg_type_d.h"
}

namespace colonnade::admin {
namespace {

using compact_index::Entry;
using compact_index::Shape;

constexpr BlockNumber kStretches = 100;
constexpr int kMostLeavesInStretch = 16;
constexpr size_t kEntriesInStretch = 2048;
constexpr double kFill = 0.9;

// Of a heap table, from a few pages.
double rows_per_page(Relation table) {
  constexpr BlockNumber kProbes = 32;
  const BlockNumber full_blocks = std::max(RelationGetNumberOfBlocks(table), 1U) - 1;
  const BlockNumber probes = std::min(kProbes, full_blocks);
  double rows = 0;
  for (BlockNumber probe = 0; probe < probes; ++probe) {
    const Buffer buffer = ReadBuffer(table, uint64_t{full_blocks} * probe / probes);
    LockBuffer(buffer, BUFFER_LOCK_SHARE);
    rows += PageGetMaxOffsetNumber(BufferGetPage(buffer));
    UnlockReleaseBuffer(buffer);
  }
  return probes > 0 ? rows / probes : 0;
}

class Stretch {
 public:
  // `rows_per_page` is empty for a colonnade table, whose rows have their numbers.
  Stretch(const Shape& shape, std::optional<double> rows_per_page) : shape_(shape), rows_per_page_(rows_per_page) {}

  // What the entries of this page would take.
  double bytes_of(BlockNumber block);

 private:
  // Returns the next, or P_NONE.
  BlockNumber add_leaf(BlockNumber block);
  void add_tuple(IndexTuple tuple);

  const Shape& shape_;
  std::optional<double> rows_per_page_;
  pg::Array<Entry> entries_;
};

void Stretch::add_tuple(IndexTuple tuple) {
  auto* values = pg::make_zeroed<Datum>(shape_.columns());
  auto* nulls = pg::make_zeroed<bool>(shape_.columns());
  index_deform_tuple(tuple, RelationGetDescr(shape_.index()), values, nulls);
  for (int column = 0; column < shape_.columns(); ++column) {
    if (shape_.column(column).attbyval) values[column] = word_of(values[column], shape_.column(column).attlen);
  }
  const bool is_list = BTreeTupleIsPosting(tuple);
  for (const ItemPointerData& tid :
       std::span(is_list ? BTreeTupleGetPosting(tuple) : &tuple->t_tid, is_list ? BTreeTupleGetNPosting(tuple) : 1)) {
    const storage::RowNumber row =
        rows_per_page_ ? storage::kFirstRow +
                             uint64_t(std::llround(ItemPointerGetBlockNumber(&tid) * *rows_per_page_) + tid.ip_posid)
                       : storage::row_of(tid);
    entries_.push_back({values, nulls, row});
  }
}

BlockNumber Stretch::add_leaf(BlockNumber block) {
  CHECK_FOR_INTERRUPTS();
  auto* page = static_cast<Page>(palloc(BLCKSZ));
  const Buffer buffer = ReadBuffer(shape_.index(), block);
  LockBuffer(buffer, BUFFER_LOCK_SHARE);
  memcpy(page, BufferGetPage(buffer), BLCKSZ);
  UnlockReleaseBuffer(buffer);
  if (PageIsNew(page)) return P_NONE;
  const BTPageOpaque links = BTPageGetOpaque(page);
  if (!P_ISLEAF(links) || P_IGNORE(links)) return P_NONE;
  for (OffsetNumber offset = P_FIRSTDATAKEY(links); offset <= PageGetMaxOffsetNumber(page); ++offset)
    add_tuple(reinterpret_cast<IndexTuple>(PageGetItem(page, PageGetItemId(page, offset))));
  return links->btpo_next;
}

double Stretch::bytes_of(BlockNumber block) {
  block = add_leaf(block);
  const size_t own_entries = entries_.size();
  if (own_entries == 0) return 0;
  for (int leaves = 1; block != P_NONE && leaves < kMostLeavesInStretch && entries_.size() < kEntriesInStretch;
       ++leaves)
    block = add_leaf(block);
  pg::Array<storage::ItemBytes> items;
  compact_index::Packer(shape_).pack(entries_, items);
  double bytes = 0;
  for (const storage::ItemBytes item : items) bytes += storage::TreeNode::space_for(item.size());
  return double(own_entries) *
         std::max(bytes / double(entries_.size()), kFill * BLCKSZ / compact_index::kMaxLeafEntries);
}

}  // namespace

// A B-tree holds a `name` in a form of its own.
bool can_estimate(Relation index) {
  const std::span types(index->rd_opcintype, IndexRelationGetNumberOfKeyAttributes(index));
  return index->rd_rel->relam == BTREE_AM_OID && compact_index::reason_to_keep(index) == nullptr &&
         std::ranges::count(types, NAMEOID) == 0;
}

double estimate_compact_bytes(Relation index) {
  Relation table = table_open(index->rd_index->indrelid, NoLock);
  const std::optional<double> per_page =
      table->rd_tableam == GetHeapamTableAmRoutine() ? std::optional(rows_per_page(table)) : std::nullopt;
  table_close(table, NoLock);
  const Shape shape(index);
  const BlockNumber nodes = RelationGetNumberOfBlocks(index) - 1;
  const BlockNumber stretches = std::min(kStretches, nodes);
  MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "colonnade estimate", ALLOCSET_DEFAULT_SIZES);
  MemoryContext caller = MemoryContextSwitchTo(scratch);
  double bytes = 0;
  for (BlockNumber stretch = 0; stretch < stretches; ++stretch, MemoryContextReset(scratch))
    bytes += Stretch(shape, per_page).bytes_of(1 + uint64_t{nodes} * stretch / stretches) * nodes / stretches;
  MemoryContextSwitchTo(caller);
  MemoryContextDelete(scratch);
  return BLCKSZ * (1 + std::max(std::ceil(bytes / kFill / BLCKSZ), 1.0));
}

}  // namespace colonnade::admin
