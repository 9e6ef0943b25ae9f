#include "interchange/scan/file_rows.h"

#include "vector/row_selection.h"

namespace colonnade::interchange {

FileRows::FileRows(const ScanTarget& target, ScanColumns columns)
    : source_([target] { return target; }, std::move(columns), nullptr) {
  types_.resize(source_.columns().descriptor->natts);
  for (const int column : source_.columns().used) types_[column] = ValueType::of(source_.columns()[column].atttypid);
}

bool FileRows::next(TupleTableSlot* slot) {
  ExecClearTuple(slot);
  if (next_row_ == visible_.size) {
    const ScannedBatch* scanned = is_at_end_ ? nullptr : source_.next({});
    is_at_end_ = scanned == nullptr;
    if (is_at_end_) return false;
    visible_ = rows_in(scanned->visible, scanned->batch->size(), scanned->batch->arena());
    batch_ = &selection_.of(*scanned->batch, visible_);
    next_row_ = 0;
  }
  fill(*batch_, next_row_++, slot);
  return true;
}

void FileRows::fill(Batch& batch, uint32_t row, TupleTableSlot* slot) {
  ExecClearTuple(slot);
  arena_.reset();
  std::fill_n(slot->tts_isnull, slot->tts_tupleDescriptor->natts, true);
  for (const int column : source_.columns().used) {
    const Vector& values = batch.column(column);
    slot->tts_isnull[column] = values.is_null(row);
    if (!values.is_null(row)) slot->tts_values[column] = to_datum(values, row, types_[column], arena_);
  }
  ExecStoreVirtualTuple(slot);
}

void FileRows::end() {
  source_.end();
  visible_ = {};
  next_row_ = 0;
  is_at_end_ = false;
}

}  // namespace colonnade::interchange
