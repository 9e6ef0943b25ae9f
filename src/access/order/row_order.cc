#include "access/order/row_order.h"

#include "access/scan_columns.h"
#include "access/slot.h"
#include "pg/memory.h"
#include "pg/table_options.h"

extern "C" {
#include "access/tableam.h"
#include "utils/datum.h"
}

namespace colonnade::access {

RowOrder declared_order(Relation table) {
  return {pg::resolve_sortable_prefix(pg::table_options(table).order_by, RelationGetRelid(table))};
}

KeyComparer::KeyComparer(Relation table, const RowOrder& order)
    : table_(table), support_(pg::make_zeroed<SortSupportData>(list_length(order.keys)), list_length(order.keys)) {
  for (int index = 0; index < size(); ++index) {
    const pg::SortKey& key = order.key(index);
    support_[index] = {.ssup_cxt = CurrentMemoryContext,
                       .ssup_collation = key.collation,
                       .ssup_nulls_first = key.nulls_first,
                       .ssup_attno = key.attnum};
    PrepareSortSupportFromOrderingOp(key.sort_operator, &support_[index]);
  }
}

TupleTableSlot* KeyComparer::make_slot() const {
  pg::Array<AttrNumber> columns;
  for (const SortSupportData& key : support_) columns.push_back(key.ssup_attno);
  TupleTableSlot* slot = table_slot_create(table_, nullptr);
  limit_to_columns_of(slot, scan_using(columns));
  return slot;
}

void KeyComparer::read(TupleTableSlot* slot, KeyValues out) const {
  for (int index = 0; index < size(); ++index) {
    out[index].value = slot_getattr(slot, support_[index].ssup_attno, &out[index].isnull);
  }
}

KeyValues KeyComparer::copy(const NullableDatum* values) const {
  auto* copied = pg::make_zeroed<NullableDatum>(size());
  for (int index = 0; index < size(); ++index) {
    copied[index] = values[index];
    if (!values[index].isnull)
      copied[index].value = datumCopy(values[index].value, column(index).attbyval, column(index).attlen);
  }
  return copied;
}

void KeyComparer::free(KeyValues copied) const {
  for (int index = 0; index < size(); ++index) {
    if (!copied[index].isnull && !column(index).attbyval) pfree(DatumGetPointer(copied[index].value));
  }
  pfree(copied);
}

int KeyComparer::compare(const NullableDatum* a, const NullableDatum* b) const {
  for (int index = 0; index < size(); ++index) {
    if (const int order = compare_key(index, a[index], b[index]); order != 0) return order;
  }
  return 0;
}

}  // namespace colonnade::access
