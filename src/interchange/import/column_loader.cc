#include "interchange/import/column_loader.h"

#include "interchange/convert/array_vectors.h"
#include "pg/boundary.h"

namespace colonnade::interchange {
namespace {

// A dictionary or a cast can make a column far larger than it is in the file.
constexpr size_t kMaxCopiedBytes = size_t{32} << 20;

MemoryContext new_value_memory() {
  return AllocSetContextCreate(CurrentMemoryContext, "colonnade imported value", ALLOCSET_DEFAULT_SIZES);
}

}  // namespace

ColumnLoader::ColumnLoader(Relation table, TableValues& values, const exec::WriteOptions& options)
    : table_(table),
      values_(values),
      destination_(table, options),
      types_(RelationGetNumberOfAttributes(table)),
      columns_(types_.size()),
      value_memory_(pg_call(new_value_memory)) {
  for (int i = 0; i < std::ssize(types_); ++i) {
    const FormData_pg_attribute& attribute = *TupleDescAttr(RelationGetDescr(table), i);
    if (!attribute.attisdropped) types_[i] = ValueType::of(attribute.atttypid);
  }
}

void ColumnLoader::start_slice() {
  arena_.reset();
  const auto slice_rows = static_cast<uint32_t>(values_.file().slice_rows());
  rows_ = take_arrays(slice_rows) ? convert(slice_rows) : 0;
  destination_.start(columns_, rows_);
  if (rows_ == 0) return;
  for (Converted& column : converted_) {
    const Vector plain = expand(column.values.finish(), types_[column.index], arena_);
    columns_[column.index] = column.is_constant ? repeat(plain, rows_, arena_) : plain;
  }
}

NullableDatum ColumnLoader::value(int attribute, uint32_t row) {
  if (row >= rows_ || !values_.is_volatile(attribute)) return values_.value(attribute, row);
  const Vector& drawn = columns_[attribute];
  return {drawn.is_null(row) ? 0 : to_datum(drawn, row, types_[attribute], arena_), drawn.is_null(row)};
}

// Takes the columns that need no conversion, which raises no error, and lists the others. False if one breaks NOT NULL,
// which a later row's conversion must not forestall.
bool ColumnLoader::take_arrays(uint32_t rows) {
  const FileCursor& file = values_.file();
  converted_.clear();
  for (int i = 0; i < RelationGetNumberOfAttributes(table_); ++i) {
    Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(table_), i);
    if (attribute->attisdropped) continue;
    const SourceColumn& source = file.column(i);
    if (const auto vector = vector_of_array(source, attribute, file.slice_start(), rows, arena_)) {
      if (attribute->attnotnull && vector->nulls != nullptr) return false;
      columns_[i] = *vector;
      continue;
    }
    const bool is_constant = source.field != nullptr && source.field->is_from_folder;
    converted_.push_back({i, is_constant, {types_[i], is_constant ? 1 : rows, arena_}});
  }
  return true;
}

// Goes row by row, so that no row fails ahead of an earlier one, and so stops after one that breaks NOT NULL. Returns
// how many it has converted.
uint32_t ColumnLoader::convert(uint32_t rows) {
  if (converted_.empty()) return rows;
  const size_t most_bytes = arena_.bytes() + kMaxCopiedBytes;
  size_t expansion = 0;
  MemoryContext outer = MemoryContextSwitchTo(value_memory_);
  uint32_t row = 0;
  for (bool is_bad = false; !is_bad && row < rows && arena_.bytes() + expansion <= most_bytes; ++row) {
    CHECK_FOR_INTERRUPTS();
    MemoryContextReset(value_memory_);
    for (Converted& column : converted_) {
      if (column.is_constant && row > 0) continue;
      const auto [value, is_null] = values_.value(column.index, row);
      expansion += column.values.append(value, is_null);
      is_bad = is_bad || (is_null && TupleDescAttr(RelationGetDescr(table_), column.index)->attnotnull);
    }
  }
  MemoryContextSwitchTo(outer);
  MemoryContextReset(value_memory_);
  return row;
}

}  // namespace colonnade::interchange
