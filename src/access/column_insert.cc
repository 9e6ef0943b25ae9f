#include "access/column_insert.h"

#include "access/insert_buffer.h"
#include "access/logical_decoding.h"
#include "pg/table_kind.h"
#include "pg/version/differences.h"
#include "storage/delta_item.h"

extern "C" {
#include "access/xact.h"
#include "pgstat.h"
}

namespace colonnade::access {
namespace {

bool triggers_see_rows(const TriggerDesc* triggers) {
  return triggers != nullptr &&
         (triggers->trig_insert_before_row || triggers->trig_insert_after_row || triggers->trig_insert_new_table);
}

bool constraints_see_rows(const TupleConstr* constraints) {
  return constraints != nullptr &&
         (constraints->num_check > 0 || constraints->has_generated_stored || pg::has_virtual_columns(*constraints));
}

}  // namespace

uint32_t max_column_insert_bytes(Relation table) {
  const uint32_t overhead = RowMeasure(RelationGetDescr(table)).fixed_bytes();
  return storage::ValuesItem::kMaxPlainTuple - std::min(overhead, storage::ValuesItem::kMaxPlainTuple);
}

bool accepts_columns(Relation table) {
  return pg::is_colonnade(table) && !is_logged_for_decoding(table, 0) && RelationGetIndexList(table) == NIL &&
         max_column_insert_bytes(table) > 0 && !table->rd_rel->relispartition && !triggers_see_rows(table->trigdesc) &&
         !constraints_see_rows(RelationGetDescr(table)->constr);
}

bool insert_columns(Relation table, CommandId command, uint32_t rows, std::span<const Vector> columns, bool frozen) {
  const auto header = storage::RowHeader::inserted_by(GetCurrentTransactionId(), command, frozen);
  InsertBuffer* buffer = buffer_for(table, header, Load::kBulk, int(rows));
  if (buffer == nullptr) return false;
  buffer->append_columns(table, rows, columns);
  enforce_load_memory();
  pgstat_count_heap_insert(table, rows);
  return true;
}

}  // namespace colonnade::access
