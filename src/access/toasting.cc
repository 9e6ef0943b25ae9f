#include <algorithm>
#include <numeric>
#include <utility>

#include "access/kept_values.h"
#include "access/toasting.h"

#include "pg/version/differences.h"
#include "storage/delta_item.h"

extern "C" {
#include "access/heaptoast.h"
#include "access/tableam.h"
#include "catalog/pg_am_d.h"
}

namespace colonnade::access {

bool needs_toasting(const HeapTupleData& tuple) {
  return HeapTupleHasExternal(&tuple) || tuple.t_len > TOAST_TUPLE_THRESHOLD;
}

HeapTuple toasted_for_insert(Relation table, HeapTuple tuple, int options) {
  if (!needs_toasting(*tuple)) return tuple;
  const bool was_stored = (options & kInsertMovedRow) != 0 || OidIsValid(table->rd_rel->relrewrite);
  options &= ~kInsertMovedRow;
  HeapTuple result = heap_toast_insert_or_update(table, tuple, nullptr, options);
  if (result->t_len > MaxHeapTupleSize && was_stored) {
    Bitmapset* kept = uncompressed_columns(table);
    HeapTuple too_long = std::exchange(result, toast_kept_values(table, result, kept, options));
    if (too_long != tuple) heap_freetuple(too_long);
    bms_free(kept);
  }
  storage::check_tuple_length(result->t_len);
  return result;
}

HeapTuple toasted_for_update(Relation table, HeapTuple tuple, HeapTuple old, const Bitmapset* kept) {
  HeapTuple result = heap_toast_insert_or_update(table, tuple, old, 0);
  if (result->t_len > MaxHeapTupleSize) result = toast_kept_values(table, result, kept, 0);
  storage::check_tuple_length(result->t_len);
  return result;
}

RowMeasure::RowMeasure(TupleDesc columns) : fixed_bytes_(MAXALIGN(SizeofHeapTupleHeader + BITMAPLEN(columns->natts))) {
  uint32_t aligned = MAXIMUM_ALIGNOF;  // What the offset is a multiple of, whichever values are NULL.
  for (int index = 0; index < columns->natts; ++index) {
    const CompactAttribute& column = *TupleDescCompactAttr(columns, index);
    if (column.attisdropped) continue;
    const uint32_t alignment = pg::alignment_of(column);
    fixed_bytes_ += alignment - std::min(alignment, aligned) + (column.attlen > 0 ? column.attlen : VARHDRSZ);
    aligned = column.attlen > 0 ? std::gcd(aligned, uint32_t(column.attlen)) : 1;
    if (column.attlen == -1) varlenas_.push_back(index);
  }
}

size_t RowMeasure::bytes(const Datum* values, const bool* nulls) const {
  size_t total = fixed_bytes_;
  for (const uint16_t index : varlenas_) {
    if (nulls[index]) continue;
    const char* value = DatumGetPointer(values[index]);
    if (VARATT_IS_EXTERNAL(value)) return BLCKSZ;
    total += VARATT_IS_COMPRESSED(value) ? VARDATA_COMPRESSED_GET_EXTSIZE(value) : VARSIZE_ANY_EXHDR(value);
  }
  return total;
}

bool relation_needs_toast_table(Relation table) { return GetHeapamTableAmRoutine()->relation_needs_toast_table(table); }

Oid relation_toast_am(Relation /*table*/) { return HEAP_TABLE_AM_OID; }

}  // namespace colonnade::access
