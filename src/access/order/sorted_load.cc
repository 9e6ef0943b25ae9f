#include "access/order/sorted_load.h"

#include <algorithm>
#include <vector>

#include "access/insert.h"
#include "access/order/row_sorter.h"
#include "pg/memory.h"

extern "C" {
#include "access/detoast.h"
#include "access/heapam.h"
#include "access/heaptoast.h"
#include "utils/tuplesort.h"
}

namespace colonnade::access {
namespace {

struct SortedLoad;
std::vector<SortedLoad*> loads;

// An abort deletes it with its context.
struct SortedLoad {
  SortedLoad(Relation loaded, CommandId by_command, int with_options)
      : table(RelationGetRelid(loaded)), command(by_command), options(with_options) {
    loads.push_back(this);
  }
  SortedLoad(const SortedLoad&) = delete;
  SortedLoad& operator=(const SortedLoad&) = delete;
  ~SortedLoad() { std::erase(loads, this); }

  Oid table;
  CommandId command;
  int options;
  MemoryContext context = CurrentMemoryContext;
  RowSorter* sorter = nullptr;  // Null where the rows need no sorting, or have had it.
};

SortedLoad* load_of(Relation table) {
  const auto found = std::ranges::find(loads, RelationGetRelid(table), &SortedLoad::table);
  return found == loads.end() ? nullptr : *found;
}

// These are sure to end their loads with table_finish_bulk_insert().
bool fills_new_table(Relation table, int options) {
  if (utility_statement == nullptr || (options & TABLE_INSERT_SKIP_FSM) == 0) return false;
  if (OidIsValid(table->rd_rel->relrewrite)) return true;
  return IsA(utility_statement, CreateTableAsStmt) || IsA(utility_statement, ExplainStmt);
}

SortedLoad* start_load(Relation table, CommandId command, int options) {
  MemoryContext context = AllocSetContextCreate(CurTransactionContext, "colonnade sorted load", ALLOCSET_DEFAULT_SIZES);
  MemoryContext caller = MemoryContextSwitchTo(context);
  auto* load = pg::make<SortedLoad>(context, table, command, options);
  if (const RowOrder order = declared_order(table); order.keys != NIL)
    load->sorter = pg::make<RowSorter>(context, table, order);
  MemoryContextSwitchTo(caller);
  return load;
}

size_t flat_size(const TupleTableSlot& slot) {
  size_t size = 0;
  for (int i = 0; i < slot.tts_nvalid; ++i) {
    if (!slot.tts_isnull[i] && TupleDescAttr(slot.tts_tupleDescriptor, i)->attlen == -1)
      size += toast_datum_size(slot.tts_values[i]);
  }
  return size;
}

void write_sorted(Relation table, SortedLoad& load) {
  RowSorter& sorter = *std::exchange(load.sorter, nullptr);
  tuplesort_performsort(sorter.state());
  TupleTableSlot* slot = MakeSingleTupleTableSlot(RelationGetDescr(table), &TTSOpsHeapTuple);
  BulkInsertState bulk = GetBulkInsertState();
  while (HeapTuple tuple = sorter.next()) {
    CHECK_FOR_INTERRUPTS();
    tuple_insert(table, ExecStoreHeapTuple(tuple, slot, false), load.command, load.options, bulk);
  }
  FreeBulkInsertState(bulk);
  ExecDropSingleTupleTableSlot(slot);
  tuplesort_end(sorter.state());
}

}  // namespace

bool add_to_sorted_load(Relation table, TupleTableSlot* slot, CommandId command, int options) {
  if (!fills_new_table(table, options)) return false;
  SortedLoad* load = load_of(table);
  if (load == nullptr) load = start_load(table, command, options);
  if (load->sorter == nullptr) return false;
  slot_getallattrs(slot);
  if (flat_size(*slot) > MaxAllocSize / 2) return false;
  HeapTuple tuple = heap_form_tuple(RelationGetDescr(table), slot->tts_values, slot->tts_isnull);
  // The query may empty the table that a value is toasted in.
  HeapTuple whole = HeapTupleHasExternal(tuple) ? toast_flatten_tuple(tuple, RelationGetDescr(table)) : tuple;
  load->sorter->put(whole);
  if (whole != tuple) heap_freetuple(whole);
  heap_freetuple(tuple);
  return true;
}

void finish_sorted_load(Relation table) {
  SortedLoad* load = load_of(table);
  if (load == nullptr) return;
  if (load->sorter != nullptr) write_sorted(table, *load);
  MemoryContextDelete(load->context);
}

}  // namespace colonnade::access
