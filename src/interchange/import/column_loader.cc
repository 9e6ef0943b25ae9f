#include "interchange/import/column_loader.h"

#include "pg/boundary.h"
#include "pg/version/differences.h"

extern "C" {
#include "utils/reltrigger.h"
}

namespace colonnade::interchange {
namespace {

// A dictionary or a cast can make a column far larger than it is in the file.
constexpr size_t kMaxCopiedBytes = size_t{32} << 20;

MemoryContext new_value_memory() {
  return AllocSetContextCreate(CurrentMemoryContext, "colonnade imported value", ALLOCSET_DEFAULT_SIZES);
}

bool triggers_see_rows(const TriggerDesc* triggers) {
  return triggers != nullptr &&
         (triggers->trig_insert_before_row || triggers->trig_insert_after_row || triggers->trig_insert_new_table);
}

bool constraints_see_rows(const TupleConstr* constraints) {
  return constraints != nullptr &&
         (constraints->num_check > 0 || constraints->has_generated_stored || pg::has_virtual_columns(*constraints));
}

}  // namespace

bool ColumnLoader::suits(Relation table) {
  return access::accepts_columns(table) && !table->rd_rel->relispartition && !triggers_see_rows(table->trigdesc) &&
         !constraints_see_rows(RelationGetDescr(table)->constr);
}

ColumnLoader::ColumnLoader(Relation table, TableValues& values)
    : table_(table),
      values_(values),
      columns_(RelationGetNumberOfAttributes(table)),
      value_memory_(pg_call(new_value_memory)) {}

bool ColumnLoader::load_slice(CommandId command, bool frozen) {
  room_in_row_ = access::max_column_insert_bytes(table_);
  // Defaults come last, so that a slice which must go by row after all has drawn nothing from a sequence.
  for (const bool in_file : {true, false}) {
    for (int i = 0; i < RelationGetNumberOfAttributes(table_); ++i) {
      Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(table_), i);
      if (attribute->attisdropped || in_file != (values_.file().column(i).field != nullptr)) continue;
      if (!stage(i) || (attribute->attnotnull && columns_[i].has_nulls())) return false;
      room_in_row_ -= columns_[i].longest_value();
    }
  }
  access::insert_columns(table_, command, static_cast<uint32_t>(values_.file().slice_rows()), *this, frozen);
  return true;
}

bool ColumnLoader::stage(int index) {
  const FileCursor& file = values_.file();
  Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(table_), index);
  StagedColumn& column = columns_[index];
  if (column.stage_array(file.column(index), attribute, file.slice_start(), file.slice_rows())) {
    return column.longest_value() <= room_in_row_;
  }

  MemoryContext outer = MemoryContextSwitchTo(value_memory_);
  column.begin_datums(attribute);
  bool fits = true;
  const bool is_constant = file.column(index).field != nullptr && file.column(index).field->is_from_folder;
  NullableDatum value{};
  for (int64_t row = 0; fits && row < file.slice_rows(); ++row) {
    CHECK_FOR_INTERRUPTS();
    if (row == 0 || !is_constant) {
      MemoryContextReset(value_memory_);
      value = values_.value(index, row);
    }
    column.add_datum(value);
    fits = column.longest_value() <= room_in_row_ && column.copied_bytes() <= kMaxCopiedBytes;
  }
  MemoryContextReset(value_memory_);
  MemoryContextSwitchTo(outer);
  return fits;
}

void ColumnLoader::append(int index, uint32_t first, uint32_t count, codec::ColumnBuilder& builder) {
  columns_[index].append_to(builder, first, count);
}

}  // namespace colonnade::interchange
