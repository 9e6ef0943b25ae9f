#include "exec/write/insert.h"

#include "access/column_insert.h"
#include "pg/boundary.h"
#include "pg/frozen_loads.h"
#include "vector/value_lengths.h"

extern "C" {
#include "access/table.h"
#include "utils/rel.h"
}

namespace colonnade::exec {

Insert::Insert(Driver& driver, PlanState* child, const InsertPlan& plan)
    : node_(driver.node().ps), plan_(plan), input_(driver, child, first_columns(width_of(child))) {}

bool Insert::try_insert(Relation table, Batch& batch) {
  const TupleDesc descriptor = RelationGetDescr(table);
  const std::span columns(batch.arena().array<Vector>(descriptor->natts), descriptor->natts);
  size_t room_in_row = pg_call([table] { return access::max_column_insert_bytes(table); });
  for (int i = 0; i < descriptor->natts; ++i) {
    const Vector& values = columns[i] = without_codes(batch.column(i), batch.arena());
    const bool breaks_not_null = TupleDescAttr(descriptor, i)->attnotnull && values.nulls != nullptr &&
                                 std::memchr(values.nulls, 1, values.size) != nullptr;
    if (breaks_not_null || values.opaque != nullptr) return false;
    const size_t longest = longest_value(values);
    if (longest > room_in_row) return false;
    room_in_row -= longest;
  }
  return pg_call([&] {
    return access::insert_columns(table, node_.state->es_output_cid, batch.size(), columns, pg::loads_frozen(table));
  });
}

Batch* Insert::next() {
  constexpr uint64_t kRowsForGroup = 4096;  // Fewer may belong in the delta tree, which the table decides row by row.
  while (Batch* batch = input_.next()) {
    if (rows_passed_up_ < kRowsForGroup) {
      rows_passed_up_ += batch->size();
      return batch;
    }
    Relation table = pg_call([this] { return table_open(plan_.table, NoLock); });
    const bool is_inserted = try_insert(table, *batch);
    pg_call([table] { table_close(table, NoLock); });
    if (!is_inserted) return batch;
    if (plan_.counts_rows) node_.state->es_processed += batch->size();
    count(node_, Counter::kRowsWritten, batch->size());
  }
  return nullptr;
}

}  // namespace colonnade::exec
