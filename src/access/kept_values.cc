#include <algorithm>
#include <functional>

#include "access/indexed_columns.h"
#include "access/kept_values.h"
#include "pg/index_kind.h"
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

Datum smaller_if_compressed(Datum best, Datum value, char method) {
  const Datum result = toast_compress_datum(value, method);
  if (DatumGetPointer(result) == nullptr) return best;
  return VARSIZE_ANY(as_varlena(result)) < VARSIZE_ANY(as_varlena(best)) ? result : best;
}

// We don't know by which method heap would once have compressed the value, so the other is tried if there is a need.
Datum compressed(Datum value, char method, [[maybe_unused]] size_t room) {
  if (!CompressionMethodIsValid(method)) method = char(default_toast_compression);
  Datum best = smaller_if_compressed(value, value, method);
#ifdef USE_LZ4
  if (VARSIZE_ANY(as_varlena(best)) > room) {
    const char other = method == TOAST_LZ4_COMPRESSION ? TOAST_PGLZ_COMPRESSION : TOAST_LZ4_COMPRESSION;
    best = smaller_if_compressed(best, value, other);
  }
#endif
  return best;
}

// The smallest form that a value can have inside a tuple.
Datum compacted(Datum value, char method) {
  if (VARATT_IS_EXTENDED(as_varlena(value))) return value;
  if (!VARATT_CAN_MAKE_SHORT(as_varlena(value))) return compressed(value, method, 0);
  const size_t size = VARATT_CONVERTED_SHORT_SIZE(as_varlena(value));
  char* packed = static_cast<char*>(palloc(size));
  SET_VARSIZE_SHORT(packed, size);
  memcpy(packed + VARHDRSZ_SHORT, VARDATA(as_varlena(value)), size - VARHDRSZ_SHORT);
  return PointerGetDatum(packed);
}

// A value longer than a page is still as TOAST left it.
bool may_have_been_compressed(Datum value) {
  const size_t size = toast_raw_datum_size(value);
  return size > TOAST_INDEX_TARGET && size <= BLCKSZ && !VARATT_IS_COMPRESSED(as_varlena(value));
}

// `value` is that of the table's column which the index has at this place.
Datum fitted(Relation table, Relation index, int place, Datum value) {
  const FormData_pg_attribute& entry = *TupleDescAttr(RelationGetDescr(index), place);
  const AttrNumber attnum = index->rd_index->indkey.values[place];
  if (entry.attlen != -1 || entry.atttypid != TupleDescAttr(RelationGetDescr(table), attnum - 1)->atttypid)
    return value;
  // An entry of this size fits any B-tree.
  const size_t room = TOAST_TUPLE_THRESHOLD / IndexRelationGetNumberOfAttributes(index);
  if (!may_have_been_compressed(value) || toast_raw_datum_size(value) <= room) return value;
  if (!allows_compression(entry.attstorage) && !is_uncompressed(entry)) return value;
  return compressed(PointerGetDatum(detoast_attr(as_varlena(value))), entry.attcompression, room);
}

bool has_long_value(TupleTableSlot* slot, const Bitmapset* columns) {
  for (int member = bms_next_member(columns, -1); member >= 0; member = bms_next_member(columns, member)) {
    bool is_null = false;
    const Datum value = slot_getattr(slot, member + FirstLowInvalidHeapAttributeNumber, &is_null);
    if (!is_null && may_have_been_compressed(value)) return true;
  }
  return false;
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

Bitmapset* columns_to_keep(Relation table) {
  Bitmapset* columns = uncompressed_columns(table);
  Bitmapset* indexed = columns_in_entries(table);
  for (int index = 0; index < RelationGetNumberOfAttributes(table); ++index) {
    const FormData_pg_attribute& column = *TupleDescAttr(RelationGetDescr(table), index);
    if (column.attlen == -1 && allows_compression(column.attstorage) && bms_is_member(member_for(index + 1), indexed))
      columns = bms_add_member(columns, member_for(index + 1));
  }
  bms_free(indexed);
  return columns;
}

void compress_for_index(Relation table, Relation index, Datum* values, const bool* nulls) {
  for (int place = 0; place < IndexRelationGetNumberOfAttributes(index); ++place) {
    if (!nulls[place] && index->rd_index->indkey.values[place] > 0)
      values[place] = fitted(table, index, place, values[place]);
  }
}

void compress_for_indexes(Relation table, TupleTableSlot* slot, const Bitmapset* kept) {
  if (!has_long_value(slot, kept)) return;
  MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "colonnade kept values", ALLOCSET_DEFAULT_SIZES);
  MemoryContext caller = MemoryContextSwitchTo(scratch);
  TupleDesc columns = slot->tts_tupleDescriptor;
  slot_getallattrs(slot);
  auto* values = pg::make_zeroed<Datum>(columns->natts);
  std::copy_n(slot->tts_values, columns->natts, values);
  foreach_oid(id, RelationGetIndexList(table)) {
    Relation index = index_open(id, AccessShareLock);
    for (int place = 0; !pg::is_rollup(index) && place < IndexRelationGetNumberOfAttributes(index); ++place) {
      const AttrNumber attnum = index->rd_index->indkey.values[place];
      if (bms_is_member(member_for(attnum), kept) && !slot->tts_isnull[attnum - 1])
        values[attnum - 1] = fitted(table, index, place, values[attnum - 1]);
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
