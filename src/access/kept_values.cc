#include <algorithm>
#include <functional>

#include "access/kept_values.h"
#include "pg/memory.h"

extern "C" {
#include "access/detoast.h"
#include "access/genam.h"
#include "access/heapam.h"
#include "access/heaptoast.h"
#include "access/toast_compression.h"
#include "access/toast_internals.h"
#include "utils/lsyscache.h"
}

namespace colonnade::access {
namespace {

bool allows_compression(char storage) { return storage == TYPSTORAGE_EXTENDED || storage == TYPSTORAGE_MAIN; }

bool is_uncompressed(const FormData_pg_attribute& column) {
  return column.attlen == -1 && !column.attisdropped && !allows_compression(column.attstorage) &&
         allows_compression(get_typstorage(column.atttypid));
}

int member_for(int attnum) { return attnum - FirstLowInvalidHeapAttributeNumber; }

varlena* as_varlena(Datum value) { return reinterpret_cast<varlena*>(DatumGetPointer(value)); }

// The smallest form that a value can have inside a tuple.
Datum compacted(Datum value, char method) {
  if (VARATT_IS_EXTENDED(as_varlena(value))) return value;
  if (!VARATT_CAN_MAKE_SHORT(as_varlena(value))) {
    const Datum compressed = toast_compress_datum(value, method);
    return DatumGetPointer(compressed) != nullptr ? compressed : value;
  }
  const size_t size = VARATT_CONVERTED_SHORT_SIZE(as_varlena(value));
  char* packed = static_cast<char*>(palloc(size));
  SET_VARSIZE_SHORT(packed, size);
  memcpy(packed + VARHDRSZ_SHORT, VARDATA(as_varlena(value)), size - VARHDRSZ_SHORT);
  return PointerGetDatum(packed);
}

}  // namespace

Bitmapset* uncompressed_columns(Relation table) {
  Bitmapset* columns = nullptr;
  for (int index = 0; index < RelationGetNumberOfAttributes(table); ++index) {
    if (is_uncompressed(*TupleDescAttr(RelationGetDescr(table), index)))
      columns = bms_add_member(columns, member_for(index + 1));
  }
  return columns;
}

HeapTuple toast_kept_values(Relation table, HeapTuple tuple, const Bitmapset* kept, int options) {
  MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "colonnade kept values", ALLOCSET_DEFAULT_SIZES);
  MemoryContext caller = MemoryContextSwitchTo(scratch);
  TupleDesc columns = RelationGetDescr(table);
  auto* values = pg::make_zeroed<Datum>(columns->natts);
  auto* nulls = pg::make_zeroed<bool>(columns->natts);
  heap_deform_tuple(tuple, columns, values, nulls);
  pg::Array<int> inline_columns;
  for (int index = 0; index < columns->natts; ++index) {
    if (nulls[index] || !bms_is_member(member_for(index + 1), kept)) continue;
    values[index] = compacted(values[index], TupleDescAttr(columns, index)->attcompression);
    if (VARSIZE_ANY(as_varlena(values[index])) > MAXALIGN(TOAST_POINTER_SIZE)) inline_columns.push_back(index);
  }

  std::ranges::sort(inline_columns, std::greater<>(),
                    [&](int index) { return VARSIZE_ANY(as_varlena(values[index])); });
  const size_t room = MaxHeapTupleSize - tuple->t_data->t_hoff;
  for (const int index : inline_columns) {
    if (!OidIsValid(table->rd_rel->reltoastrelid) || heap_compute_data_size(columns, values, nulls) <= room) break;
    values[index] = toast_save_datum(table, values[index], nullptr, options & ~HEAP_INSERT_SPECULATIVE);
  }
  MemoryContextSwitchTo(caller);
  HeapTuple result = heap_form_tuple(columns, values, nulls);
  MemoryContextDelete(scratch);
  return result;
}

bool copies_uncompressed(Relation table, Relation index, int place) {
  const AttrNumber attnum = index->rd_index->indkey.values[place];
  const FormData_pg_attribute& entry = *TupleDescAttr(RelationGetDescr(index), place);
  return attnum > 0 && entry.atttypid == TupleDescAttr(RelationGetDescr(table), attnum - 1)->atttypid &&
         is_uncompressed(entry);
}

// A value longer than a page is still as TOAST left it.
Datum compressed_for_index(Datum value) {
  const size_t size = toast_raw_datum_size(value);
  if (size <= TOAST_INDEX_TARGET || size > BLCKSZ || VARATT_IS_COMPRESSED(as_varlena(value))) return value;
  return compacted(PointerGetDatum(detoast_attr(as_varlena(value))), InvalidCompressionMethod);
}

void compress_for_indexes(Relation table, TupleTableSlot* slot, const Bitmapset* kept) {
  if (bms_is_empty(kept)) return;
  MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "colonnade kept values", ALLOCSET_DEFAULT_SIZES);
  MemoryContext caller = MemoryContextSwitchTo(scratch);
  TupleDesc columns = slot->tts_tupleDescriptor;
  slot_getallattrs(slot);
  auto* values = pg::make_zeroed<Datum>(columns->natts);
  std::copy_n(slot->tts_values, columns->natts, values);
  foreach_oid(id, RelationGetIndexList(table)) {
    Relation index = index_open(id, AccessShareLock);
    for (int place = 0; place < IndexRelationGetNumberOfAttributes(index); ++place) {
      const AttrNumber attnum = index->rd_index->indkey.values[place];
      if (copies_uncompressed(table, index, place) && bms_is_member(member_for(attnum), kept) &&
          !slot->tts_isnull[attnum - 1]) {
        values[attnum - 1] = compressed_for_index(values[attnum - 1]);
      }
    }
    index_close(index, AccessShareLock);
  }
  if (!std::equal(values, values + columns->natts, slot->tts_values)) {
    ExecForceStoreHeapTuple(heap_form_tuple(columns, values, slot->tts_isnull), slot, false);
    ExecMaterializeSlot(slot);
  }
  MemoryContextSwitchTo(caller);
  MemoryContextDelete(scratch);
}

}  // namespace colonnade::access
