#include "access/changed_columns.h"

#include "access/indexed_columns.h"

extern "C" {
#include "access/htup_details.h"
#include "access/sysattr.h"
#include "utils/datum.h"
}

namespace colonnade::access {
namespace {

bool is_plain(const char* value) { return !VARATT_IS_EXTERNAL(value) && !VARATT_IS_COMPRESSED(value); }

// By bytes: to take equal values for different ones costs only an index entry.
bool same_value(const CompactAttribute& column, Datum a, Datum b) {
  if (column.attbyval) return ((a ^ b) << (64 - 8 * column.attlen)) == 0;
  const char* left = DatumGetPointer(a);
  const char* right = DatumGetPointer(b);
  if (column.attlen != -1 || !is_plain(left) || !is_plain(right)) return datumIsEqual(a, b, false, column.attlen);
  const size_t length = VARSIZE_ANY_EXHDR(left);
  return length == VARSIZE_ANY_EXHDR(right) && memcmp(VARDATA_ANY(left), VARDATA_ANY(right), length) == 0;
}

}  // namespace

WatchedColumns::WatchedColumns(Relation table)
    : table_(table),
      indexed_(indexed_columns(table)),
      summarized_(RelationGetIndexAttrBitmap(table, INDEX_ATTR_BITMAP_SUMMARIZED)),
      key_(RelationGetIndexAttrBitmap(table, INDEX_ATTR_BITMAP_KEY)),
      identity_(RelationGetIndexAttrBitmap(table, INDEX_ATTR_BITMAP_IDENTITY_KEY)),
      all_(bms_union(indexed_, summarized_)) {}  // Key and identity columns are indexed too.

ChangedColumns WatchedColumns::compare(HeapTuple old, TupleTableSlot* new_row) const {
  TupleDesc columns = RelationGetDescr(table_);
  ChangedColumns changed{.identity = table_->rd_rel->relreplident == REPLICA_IDENTITY_FULL};
  for (int member = bms_next_member(all_, -1); member >= 0; member = bms_next_member(all_, member)) {
    const int attnum = member + FirstLowInvalidHeapAttributeNumber;
    bool differs = attnum != TableOidAttributeNumber;  // An expression may use the whole row.
    bool is_external = false;
    if (attnum > 0) {
      const CompactAttribute& column = *TupleDescCompactAttr(columns, attnum - 1);
      bool was_null = false;
      const Datum before = heap_getattr(old, attnum, columns, &was_null);
      differs = was_null != new_row->tts_isnull[attnum - 1] ||
                (!was_null && !same_value(column, before, new_row->tts_values[attnum - 1]));
      // Decoding can't read an unchanged external value, so a key that has one is logged in any case.
      is_external = !was_null && column.attlen == -1 && VARATT_IS_EXTERNAL(DatumGetPointer(before));
    }
    changed.indexed |= differs && bms_is_member(member, indexed_);
    changed.summarized |= differs && bms_is_member(member, summarized_);
    changed.key |= differs && bms_is_member(member, key_);
    changed.identity |= (differs || is_external) && bms_is_member(member, identity_);
  }
  return changed;
}

Bitmapset* unchanged_columns(Relation table, const Bitmapset* columns, HeapTuple old, TupleTableSlot* new_row) {
  Bitmapset* unchanged = nullptr;
  for (int member = bms_next_member(columns, -1); member >= 0; member = bms_next_member(columns, member)) {
    const int index = member + FirstLowInvalidHeapAttributeNumber - 1;
    bool was_null = false;
    const Datum before = heap_getattr(old, index + 1, RelationGetDescr(table), &was_null);
    if (!was_null && !new_row->tts_isnull[index] &&
        same_value(*TupleDescCompactAttr(RelationGetDescr(table), index), before, new_row->tts_values[index])) {
      unchanged = bms_add_member(unchanged, member);
    }
  }
  return unchanged;
}

}  // namespace colonnade::access
