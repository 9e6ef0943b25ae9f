#include "admin/move_links.h"

extern "C" {
#include "catalog/pg_operator_d.h"
#include "catalog/pg_type_d.h"
}

namespace colonnade::admin {

MoveLinks::MoveLinks() {
  TupleDesc columns = CreateTemplateTupleDesc(2);
  TupleDescInitBuiltinEntry(columns, 1, "original", INT8OID, -1, 0);
  TupleDescInitBuiltinEntry(columns, 2, "copy", INT8OID, -1, 0);
  AttrNumber key = 1;
  Oid less = Int8LessOperator;
  Oid collation = InvalidOid;
  bool nulls_first = false;
  sort_ = tuplesort_begin_heap(columns, 1, &key, &less, &collation, &nulls_first, maintenance_work_mem / 4, nullptr,
                               TUPLESORT_NONE);
  input_ = MakeSingleTupleTableSlot(columns, &TTSOpsVirtual);
  output_ = MakeSingleTupleTableSlot(columns, &TTSOpsMinimalTuple);
}

void MoveLinks::add(const ItemPointerData& original, storage::RowNumber copy) {
  ExecClearTuple(input_);
  input_->tts_values[0] = uint64_t(storage::row_of(original)) << kGenerationBits | storage::generation_of(original);
  input_->tts_values[1] = uint64_t(copy);
  input_->tts_isnull[0] = input_->tts_isnull[1] = false;
  tuplesort_puttupleslot(sort_, ExecStoreVirtualTuple(input_));
}

bool MoveLinks::next(ItemPointerData& original, storage::RowNumber& copy) {
  if (!tuplesort_gettupleslot(sort_, true, false, output_, nullptr)) return false;
  slot_getallattrs(output_);
  const uint64_t version = output_->tts_values[0];
  original = make_tid(storage::RowNumber{version >> kGenerationBits}, storage::Generation(version));
  copy = storage::RowNumber{output_->tts_values[1]};
  return true;
}

}  // namespace colonnade::admin
