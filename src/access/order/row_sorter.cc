#include "access/order/row_sorter.h"

#include "access/order/z_order.h"
#include "pg/memory.h"

extern "C" {
#include "access/htup_details.h"
#include "catalog/pg_operator_d.h"
#include "catalog/pg_type_d.h"
#include "utils/tuplesort.h"
}

namespace colonnade::access {
namespace {

// The last column: [varlena header][TID, padded][the tuple].
constexpr size_t kTupleOffset = MAXALIGN(VARHDRSZ + sizeof(ItemPointerData));

TupleDesc sorted_columns(Relation table, const RowOrder& order) {
  const int keys = list_length(order.keys);
  TupleDesc columns = CreateTemplateTupleDesc(keys + 2);
  TupleDescInitBuiltinEntry(columns, 1, "place", INT8OID, -1, 0);
  for (int key = 0; key < keys; ++key) {
    TupleDescCopyEntry(columns, AttrNumber(key + 2), RelationGetDescr(table), order.key(key).attnum);
  }
  TupleDescInitEntry(columns, AttrNumber(keys + 2), "tuple", BYTEAOID, -1, 0);
  // Read back as it was written, and aligned for a tuple.
  TupleDescAttr(columns, keys + 1)->attstorage = TYPSTORAGE_PLAIN;
  TupleDescAttr(columns, keys + 1)->attalign = TYPALIGN_DOUBLE;
  populate_compact_attribute(columns, keys + 1);
  return columns;
}

Tuplesortstate* begin_sort(TupleDesc columns, const RowOrder& order) {
  pg::Array<AttrNumber> attnums;
  pg::Array<Oid> operators;
  pg::Array<Oid> collations;
  pg::Array<bool> nulls_first;
  const auto add = [&](const pg::SortKey& key) {
    attnums.push_back(key.attnum);
    operators.push_back(key.sort_operator);
    collations.push_back(key.collation);
    nulls_first.push_back(key.nulls_first);
  };
  if (order.interleaved) add({1, Int8LessOperator, InvalidOid, false});
  for (int index = 0; index < list_length(order.keys); ++index) {
    pg::SortKey key = order.key(index);
    key.attnum = AttrNumber(index + 2);
    add(key);
  }
  return tuplesort_begin_heap(columns, int(attnums.size()), attnums.begin(), operators.begin(), collations.begin(),
                              nulls_first.begin(), maintenance_work_mem, nullptr, TUPLESORT_NONE);
}

}  // namespace

RowSorter::RowSorter(Relation table, const RowOrder& order)
    : table_(table), order_(order), keys_(pg::make_zeroed<NullableDatum>(list_length(order.keys))) {
  if (order.interleaved) z_order_ = pg::make<ZOrder>(CurrentMemoryContext, table, order);
  TupleDesc columns = sorted_columns(table, order);
  sort_ = begin_sort(columns, order);
  input_ = MakeSingleTupleTableSlot(columns, &TTSOpsVirtual);
  output_ = MakeSingleTupleTableSlot(columns, &TTSOpsMinimalTuple);
}

void RowSorter::put(HeapTuple tuple) {
  const int keys = list_length(order_.keys);
  ExecClearTuple(input_);
  for (int key = 0; key < keys; ++key) {
    keys_[key].value = heap_getattr(tuple, order_.key(key).attnum, RelationGetDescr(table_), &keys_[key].isnull);
    input_->tts_values[key + 1] = keys_[key].value;
    input_->tts_isnull[key + 1] = keys_[key].isnull;
  }
  input_->tts_isnull[0] = z_order_ == nullptr;
  if (z_order_ != nullptr) input_->tts_values[0] = Int64GetDatum(z_order_->place(keys_));

  char* bytes = pg::make_zeroed<char>(kTupleOffset + tuple->t_len);
  SET_VARSIZE(bytes, kTupleOffset + tuple->t_len);
  memcpy(bytes + VARHDRSZ, &tuple->t_self, sizeof tuple->t_self);
  memcpy(bytes + kTupleOffset, tuple->t_data, tuple->t_len);
  input_->tts_values[keys + 1] = PointerGetDatum(bytes);
  input_->tts_isnull[keys + 1] = false;
  tuplesort_puttupleslot(sort_, ExecStoreVirtualTuple(input_));
  pfree(bytes);
}

HeapTuple RowSorter::next() {
  if (!tuplesort_gettupleslot(sort_, true, false, output_, nullptr)) return nullptr;
  bool is_null = false;
  char* bytes = DatumGetPointer(slot_getattr(output_, list_length(order_.keys) + 2, &is_null));
  current_.t_len = VARSIZE(bytes) - kTupleOffset;
  memcpy(&current_.t_self, bytes + VARHDRSZ, sizeof current_.t_self);
  current_.t_tableOid = RelationGetRelid(table_);
  current_.t_data = reinterpret_cast<HeapTupleHeader>(bytes + kTupleOffset);
  return &current_;
}

}  // namespace colonnade::access
