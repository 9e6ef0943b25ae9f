#include "access/vacuum/group_filler.h"

#include <numeric>

#include "access/load_memory.h"
#include "storage/tuple_check.h"
#include "vector/datum_parts.h"
#include "vector/datums.h"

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
    add_tuple(row.tuple);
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

void GroupFiller::add_tuple(HeapTupleData tuple) {
  TupleDesc columns = RelationGetDescr(table_);
  storage::check_tuple_without_checksums(columns, tuple);
  heap_deform_tuple(&tuple, columns, values_, nulls_);
  for (int index = 0; index < columns->natts; ++index) {
    if (!unchanged_[index]) builder_.append_value(index, values_[index], nulls_[index]);
  }
}

void GroupFiller::note_changes(mvcc::RowCursor& versions) {
  TupleDesc columns = RelationGetDescr(table_);
  uint32_t vector = 0;
  while (const mvcc::CursorRow* row = versions.next()) {
    const auto position = row->group == nullptr ? groups_.position_of(table_, *model_, row->row) : std::nullopt;
    if (!position) continue;
    if (*position / kBatchRows != vector) compare_with_model(std::exchange(vector, *position / kBatchRows));
    HeapTupleData tuple = row->tuple;
    storage::check_tuple_without_checksums(columns, tuple);
    tuple.t_data =
        static_cast<HeapTupleHeader>(memcpy(changed_rows_.array<char>(tuple.t_len), tuple.t_data, tuple.t_len));
    const auto [values, nulls] = changed_values_.emplace_back(changed_rows_.array<Datum>(columns->natts),
                                                              changed_rows_.array<bool>(columns->natts));
    heap_deform_tuple(&tuple, columns, values, nulls);
    places_.push_back(*position % kBatchRows);
  }
  compare_with_model(vector);
}

// A column at a time, since each lies on other pages.
void GroupFiller::compare_with_model(uint32_t vector) {
  if (places_.empty()) return;
  vacuum_delay_point(false);
  batch_.open(groups_.open(table_, *model_), vector);
  const Rows rows{places_.data(), uint32_t(places_.size())};
  for (int index = 0; index < RelationGetNumberOfAttributes(table_); ++index) {
    if (!unchanged_[index]) continue;
    const CompactAttribute& column = *TupleDescCompactAttr(RelationGetDescr(table_), index);
    old_values_.reset();
    const Vector old = batch_.column(index, rows, old_values_);
    const Datum* datums = to_datums(old, batch_.type(index), old_values_);
    for (uint32_t row = 0; unchanged_[index] && row < rows.size; ++row) {
      const auto [values, nulls] = changed_values_[row];
      unchanged_[index] =
          old.is_null(row) == nulls[index] && (nulls[index] || is_stored_alike(column, datums[row], values[index]));
    }
  }
  places_.clear();
  changed_values_.clear();
  changed_rows_.reset();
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

// The base keeps its old segments of the changed columns, which are waste.
bool GroupFiller::is_worth_a_patch() {
  constexpr size_t kLeastBaseBytes = size_t{256} << 10;
  constexpr size_t kBytesPerWastedByte = 8;
  storage::GroupReader& model = groups_.get();
  size_t shared_bytes = 0;
  for (int index = 0; index < model_->columns; ++index)
    shared_bytes += unchanged_[index] && model.is_in_base(index) ? model.column_bytes(index) : 0;
  const size_t base_bytes = model.base().bytes;
  return base_bytes >= kLeastBaseBytes && (base_bytes - shared_bytes) * kBytesPerWastedByte <= base_bytes;
}

bool GroupFiller::finish() {
  flush();
  if (model_ == nullptr) return true;
  storage::GroupReader& model = groups_.open(table_, *model_);
  const int columns = std::min<int>(model_->columns, RelationGetNumberOfAttributes(table_));
  const bool patches = columns == model_->columns && is_worth_a_patch();
  const auto is_copied = [&](int index) { return unchanged_[index] && !(patches && model.is_in_base(index)); };
  size_t copied_bytes = 0;
  for (int index = 0; index < columns; ++index) copied_bytes += is_copied(index) ? model.column_bytes(index) : 0;
  if (builder_.rows() != model_->rows || takes_all_memory(builder_, copied_bytes)) return false;
  for (int index = 0; index < columns; ++index) {
    vacuum_delay_point(false);
    if (unchanged_[index]) is_copied(index) ? builder_.copy_column(index, model) : builder_.share_column(index, model);
  }
  return true;
}

void GroupFiller::release() {
  batch_.release_memory();
  changed_rows_ = {};
  old_values_ = {};
  groups_.destroy();
}

}  // namespace colonnade::access
