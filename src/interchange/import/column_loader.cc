#include "interchange/import/column_loader.h"

#include "interchange/import/array_vectors.h"
#include "pg/boundary.h"
#include "pg/version/differences.h"
#include "vector/datums.h"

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
  arena_.reset();
  size_t room_in_row = access::max_column_insert_bytes(table_);
  // A sequence comes last, so that a slice which must go by row after all has drawn nothing from it.
  for (const bool draws : {false, true}) {
    for (int i = 0; i < RelationGetNumberOfAttributes(table_); ++i) {
      Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(table_), i);
      if (attribute->attisdropped || draws != values_.is_volatile(i)) continue;
      if (draws && !attribute->attbyval) return false;  // Its values might turn out too long.
      const std::optional<Vector> column = read_column(i);
      if (!column || (attribute->attnotnull && column->nulls != nullptr)) return false;
      const size_t longest = longest_value(columns_[i] = *column);
      if (longest > room_in_row) return false;
      room_in_row -= longest;
    }
  }
  access::insert_columns(table_, command, static_cast<uint32_t>(values_.file().slice_rows()), columns_, frozen);
  return true;
}

std::optional<Vector> ColumnLoader::read_column(int index) {
  const FileCursor& file = values_.file();
  const FileCursor::Column& source = file.column(index);
  const auto rows = static_cast<uint32_t>(file.slice_rows());
  Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(table_), index);
  if (const auto vector = vector_of_array(source, attribute, file.slice_start(), rows, arena_)) return vector;

  const bool is_constant = source.field != nullptr && source.field->is_from_folder;
  const uint32_t distinct_rows = is_constant ? 1 : rows;
  const ValueType type = ValueType::of(attribute->atttypid);
  VectorBuilder builder(type, distinct_rows, arena_);
  const size_t most_bytes = arena_.bytes() + kMaxCopiedBytes;
  size_t expansion = 0;
  const auto fits = [&] { return arena_.bytes() + expansion <= most_bytes; };
  MemoryContext outer = MemoryContextSwitchTo(value_memory_);
  for (uint32_t row = 0; row < distinct_rows && fits(); ++row) {
    CHECK_FOR_INTERRUPTS();
    const NullableDatum value = values_.value(index, row);
    expansion += builder.append(value.value, value.isnull);
    MemoryContextReset(value_memory_);
  }
  MemoryContextSwitchTo(outer);
  if (!fits()) return std::nullopt;
  const Vector vector = expand(builder.finish(), type, arena_);
  return is_constant ? repeat(vector, rows, arena_) : vector;
}

}  // namespace colonnade::interchange
