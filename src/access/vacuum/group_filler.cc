#include "access/vacuum/group_filler.h"

#include <numeric>

#include "access/load_memory.h"
#include "storage/tuple_check.h"
#include "vector/datum_parts.h"

extern "C" {
#include "commands/vacuum.h"
#include "utils/datum.h"
}

namespace colonnade::access {
namespace {

std::vector<int> all_columns(Relation table) {
  std::vector<int> columns(RelationGetNumberOfAttributes(table));
  std::iota(columns.begin(), columns.end(), 0);
  return columns;
}

// Two TOAST pointers to equal values differ, since each belongs to its own version.
bool is_stored_alike(const CompactAttribute& column, Datum a, Datum b) {
  if (column.attbyval) return word_of(a, column.attlen) == word_of(b, column.attlen);
  const auto plain = [&](Datum datum) {
    const auto* value = reinterpret_cast<const varlena*>(DatumGetPointer(datum));
    return column.attlen == -1 && !VARATT_IS_EXTERNAL(value) && !VARATT_IS_COMPRESSED(value) ? value : nullptr;
  };
  if (plain(a) != nullptr && plain(b) != nullptr) return payload_of(plain(a)) == payload_of(plain(b));
  return datumIsEqual(a, b, false, column.attlen);
}

}  // namespace

GroupFiller::GroupFiller(Relation table, storage::GroupBuilder& builder, const storage::GroupShape* model)
    : table_(table),
      builder_(builder),
      model_(model),
      unchanged_(pg::make_zeroed<bool>(RelationGetNumberOfAttributes(table))),
      values_(pg::make_zeroed<Datum>(RelationGetNumberOfAttributes(table))),
      nulls_(pg::make_zeroed<bool>(RelationGetNumberOfAttributes(table))),
      groups_(CurrentMemoryContext),
      batch_(RelationGetDescr(table), all_columns(table)) {
  groups_.get().set_sequential(true);
  for (int index = 0; model != nullptr && index < std::min<int>(model->columns, RelationGetDescr(table)->natts);
       ++index)
    unchanged_[index] = !TupleDescCompactAttr(RelationGetDescr(table), index)->attisdropped;
}

bool GroupFiller::add(const mvcc::CursorRow& row, TransactionId xmin) {
  if (model_ != nullptr) {
    const uint32_t position = builder_.rows();
    if (position == model_->rows || groups_.open(table_, *model_).row_at(position) != row.row) return false;
  }
  if (row.group == nullptr) {
    flush();
    if (!add_tuple(row.tuple)) return false;
  } else if (run_first_ < run_end_ && row.position == run_end_ && *row.group == groups_.get().shape()) {
    ++run_end_;
  } else {
    flush();
    groups_.open(table_, *row.group);
    run_first_ = row.position;
    run_end_ = row.position + 1;
  }
  builder_.append_row(row.row, row.generation, xmin);
  return true;
}

bool GroupFiller::add_tuple(HeapTupleData tuple) {
  TupleDesc columns = RelationGetDescr(table_);
  storage::check_tuple_without_checksums(columns, tuple);
  heap_deform_tuple(&tuple, columns, values_, nulls_);
  for (int index = 0; index < columns->natts; ++index) {
    if (unchanged_[index] && equals_model(index)) continue;
    if (std::exchange(unchanged_[index], false) && !catch_up(index)) return false;
    builder_.append_value(index, values_[index], nulls_[index]);
  }
  return true;
}

// Gives a column the model's values for the rows so far.
bool GroupFiller::catch_up(int index) {
  for (uint32_t first = 0; first < builder_.rows(); first += kBatchRows) {
    append_stored(index, first, std::min(first + kBatchRows, builder_.rows()));
    if (takes_all_memory(builder_)) return false;
  }
  return true;
}

bool GroupFiller::equals_model(int index) {
  TupleDesc columns = RelationGetDescr(table_);
  bool was_null = false;
  const Datum old = groups_.get().datum(columns, index, builder_.rows(), was_null);
  if (was_null || nulls_[index]) return was_null == nulls_[index];
  return is_stored_alike(*TupleDescCompactAttr(columns, index), old, values_[index]);
}

void GroupFiller::flush() {
  if (run_first_ == run_end_) return;
  for (int index = 0; index < RelationGetNumberOfAttributes(table_); ++index) {
    if (!unchanged_[index]) append_stored(index, run_first_, run_end_);
  }
  run_first_ = run_end_;
}

void GroupFiller::append_stored(int index, uint32_t first, uint32_t end) {
  storage::GroupReader& group = groups_.get();
  const CompactAttribute& column = *TupleDescCompactAttr(RelationGetDescr(table_), index);
  // A dropped column matters only for its external values, which must be deleted with their rows.
  if (column.attisdropped && (column.attlen != -1 || !group.shape().has(storage::GroupShape::kToasted)))
    return builder_.append_values(index, {}, 0, end - first);
  while (first < end) {
    if (batch_.group() != group.visit() || batch_.vector() != first / kBatchRows) {
      CHECK_FOR_INTERRUPTS();
      batch_.open(group, first / kBatchRows);
    }
    const uint32_t count = std::min(end - first, kBatchRows - first % kBatchRows);
    builder_.append_values(index, batch_.column(index), first % kBatchRows, count);
    first += count;
  }
}

bool GroupFiller::finish() {
  flush();
  if (model_ == nullptr) return true;
  size_t copied_bytes = 0;
  for (int index = 0; index < RelationGetNumberOfAttributes(table_); ++index)
    copied_bytes += unchanged_[index] ? groups_.open(table_, *model_).column_bytes(index) : 0;
  if (builder_.rows() != model_->rows || takes_all_memory(builder_, copied_bytes)) return false;
  for (int index = 0; index < RelationGetNumberOfAttributes(table_); ++index) {
    vacuum_delay_point(false);
    if (unchanged_[index]) builder_.copy_column(index, groups_.get());
  }
  return true;
}

void GroupFiller::release() {
  batch_.release_memory();
  groups_.destroy();
}

}  // namespace colonnade::access
