#include "interchange/import/column_loader.h"

#include "interchange/import/array_vectors.h"
#include "pg/boundary.h"
#include "vector/value_lengths.h"

extern "C" {
#include "access/detoast.h"
#include "utils/datum.h"
}

namespace colonnade::interchange {
namespace {

// A dictionary or a cast can make a column far larger than it is in the file.
constexpr size_t kMaxCopiedBytes = size_t{32} << 20;

MemoryContext new_value_memory() {
  return AllocSetContextCreate(CurrentMemoryContext, "colonnade imported value", ALLOCSET_DEFAULT_SIZES);
}

// As longest_value() counts it.
size_t size_in_row(Datum value, Form_pg_attribute attribute) {
  if (attribute->attbyval) return 0;
  return attribute->attlen == -1 ? toast_raw_datum_size(value) - VARHDRSZ
                                 : datumGetSize(value, false, attribute->attlen);
}

}  // namespace

ColumnLoader::ColumnLoader(Relation table, TableValues& values)
    : table_(table),
      values_(values),
      columns_(RelationGetNumberOfAttributes(table)),
      value_memory_(pg_call(new_value_memory)) {}

uint32_t ColumnLoader::load_slice(CommandId command, bool frozen) {
  arena_.reset();
  auto rows = static_cast<uint32_t>(values_.file().slice_rows());
  size_t room_in_row = access::max_column_insert_bytes(table_);
  rows = take_arrays(rows, room_in_row) ? convert(rows, room_in_row) : 0;
  if (rows == 0) return 0;
  for (Converted& column : converted_) {
    const ValueType type = ValueType::of(TupleDescAttr(RelationGetDescr(table_), column.index)->atttypid);
    const Vector plain = expand(column.values.finish(), type, arena_);
    columns_[column.index] = column.is_constant ? repeat(plain, rows, arena_) : plain;
  }
  return access::insert_columns(table_, command, rows, columns_, frozen) ? rows : 0;
}

// Takes the columns that need no conversion, which raises no error, and lists the others. False if some row can't go.
bool ColumnLoader::take_arrays(uint32_t rows, size_t& room_in_row) {
  const FileCursor& file = values_.file();
  converted_.clear();
  for (int i = 0; i < RelationGetNumberOfAttributes(table_); ++i) {
    Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(table_), i);
    if (attribute->attisdropped) continue;
    const FileCursor::Column& source = file.column(i);
    if (const auto vector = vector_of_array(source, attribute, file.slice_start(), rows, arena_)) {
      const size_t longest = longest_value(columns_[i] = *vector);
      if (longest > room_in_row || (attribute->attnotnull && vector->nulls != nullptr)) return false;
      room_in_row -= longest;
      continue;
    }
    const bool is_constant = source.field != nullptr && source.field->is_from_folder;
    const bool draws = values_.is_volatile(i);
    if (draws && !attribute->attbyval) return false;  // Its values might turn out too long.
    converted_.push_back({i, is_constant, draws, {ValueType::of(attribute->atttypid), is_constant ? 1 : rows, arena_}});
  }
  // A sequence comes last, so that a row which can't go has drawn nothing from it.
  std::ranges::sort(converted_, {}, [](const Converted& column) { return std::pair(column.draws, column.index); });
  return true;
}

// Goes row by row, so that no row fails ahead of an earlier one. Returns how many can be inserted.
uint32_t ColumnLoader::convert(uint32_t rows, size_t room_in_row) {
  const size_t most_bytes = arena_.bytes() + kMaxCopiedBytes;
  size_t expansion = 0;
  const auto convert_row = [&](uint32_t row) {
    size_t room = room_in_row;
    for (Converted& column : converted_) {
      if (column.is_constant && row > 0) continue;
      Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(table_), column.index);
      const auto [value, is_null] = values_.value(column.index, row);
      const size_t size = is_null ? 0 : size_in_row(value, attribute);
      if (size > room || (is_null && attribute->attnotnull)) return false;
      room -= size;
      if (column.is_constant) room_in_row -= size;
      expansion += column.values.append(value, is_null);
    }
    return true;
  };
  if (converted_.empty()) return rows;
  MemoryContext outer = MemoryContextSwitchTo(value_memory_);
  uint32_t row = 0;
  for (; row < rows && arena_.bytes() + expansion <= most_bytes; ++row) {
    CHECK_FOR_INTERRUPTS();
    MemoryContextReset(value_memory_);
    if (!convert_row(row)) break;
  }
  MemoryContextSwitchTo(outer);
  MemoryContextReset(value_memory_);
  return row;
}

}  // namespace colonnade::interchange
