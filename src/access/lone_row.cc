#include "access/lone_row.h"
#include "access/insert_buffer.h"

namespace colonnade::access {

ItemPointerData insert_lone_row(Relation table, HeapTuple tuple, storage::RowHeader header) {
  MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "colonnade lone row", ALLOCSET_DEFAULT_SIZES);
  MemoryContext caller = MemoryContextSwitchTo(scratch);
  auto* values = pg::make_zeroed<Datum>(RelationGetNumberOfAttributes(table));
  auto* nulls = pg::make_zeroed<bool>(RelationGetNumberOfAttributes(table));
  heap_deform_tuple(tuple, RelationGetDescr(table), values, nulls);
  header->t_ctid = {};
  auto* buffer = pg::make<InsertBuffer>(scratch, table, header, 1);
  const storage::RowNumber row = buffer->next_group_rows(table).begin;
  buffer->append_moved(table, values, nulls);
  buffer->flush(table);
  MemoryContextSwitchTo(caller);
  MemoryContextDelete(scratch);
  return storage::make_tid(row);
}

}  // namespace colonnade::access
