#include "access/stored_row.h"

#include "access/logical_decoding.h"
#include "mvcc/row_lookup.h"
#include "pg/memory.h"
#include "storage/tuple_check.h"

extern "C" {
#include "access/sysattr.h"
}

namespace colonnade::access {
namespace {

HeapTuple copy_from_leaf(const mvcc::RowLookup& lookup, const mvcc::Version& version) {
  const storage::DeltaItem item(storage::TreeNode(lookup.leaf()), version.item);
  char* memory = static_cast<char*>(palloc(HEAPTUPLESIZE + item.tuple_length()));
  item.copy_tuple(memory + HEAPTUPLESIZE);
  return new (memory) HeapTupleData{item.tuple_length(), version.tid, RelationGetRelid(lookup.table()),
                                    reinterpret_cast<HeapTupleHeader>(memory + HEAPTUPLESIZE)};
}

HeapTuple form_from_group(Relation table, storage::LazyGroupReader& groups, const mvcc::Version& version,
                          const Bitmapset* wanted) {
  TupleDesc columns = RelationGetDescr(table);
  const bool is_decoded = is_logged_for_decoding(table, 0);
  if (is_decoded) wanted = bms_add_members(RelationGetIndexAttrBitmap(table, INDEX_ATTR_BITMAP_IDENTITY_KEY), wanted);
  const bool whole = (is_decoded && table->rd_rel->relreplident == REPLICA_IDENTITY_FULL) ||
                     bms_is_member(-FirstLowInvalidHeapAttributeNumber, wanted);
  const bool toasted = version.group.has(storage::GroupShape::kToasted);
  auto* values = pg::make_zeroed<Datum>(columns->natts);
  auto* nulls = pg::make_zeroed<bool>(columns->natts);
  for (int index = 0; index < columns->natts; ++index) {
    nulls[index] = true;
    if (whole || bms_is_member(index + 1 - FirstLowInvalidHeapAttributeNumber, wanted) ||
        (toasted && TupleDescCompactAttr(columns, index)->attlen == -1)) {
      values[index] = groups.open(table, version.group).datum(columns, index, version.position, nulls[index]);
    }
  }
  HeapTuple tuple = heap_form_tuple(columns, values, nulls);
  pfree(values);
  pfree(nulls);
  return tuple;
}

}  // namespace

StoredRow read_stored_row(Relation table, const ItemPointerData& tid, const Bitmapset* wanted) {
  storage::LazyGroupReader& groups = mvcc::transient_groups();
  mvcc::RowLookup lookup(table);
  lookup.lock(storage::row_of(tid), BUFFER_LOCK_SHARE, groups);
  const std::optional<uint32_t> index = lookup.find(storage::generation_of(tid));
  const mvcc::Version version = index ? lookup.version(*index) : mvcc::Version{.place = mvcc::Version::Place::kWriter};
  StoredRow row{version.place != mvcc::Version::Place::kWriter, version.header, nullptr};
  if (version.place == mvcc::Version::Place::kLeaf) row.tuple = copy_from_leaf(lookup, version);
  lookup.unlock();
  lookup.release();
  if (row.tuple != nullptr) storage::check_tuple_without_checksums(RelationGetDescr(table), *row.tuple);
  if (version.place == mvcc::Version::Place::kGroup) row.tuple = form_from_group(table, groups, version, wanted);
  groups.close();
  return row;
}

}  // namespace colonnade::access
