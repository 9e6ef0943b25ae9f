// Tells colonnade tables from others. Server-style.
#pragma once

#include "pg/server.h"

namespace colonnade::pg {

// The access method registers its routine here when the library loads.
inline const TableAmRoutine* colonnade_routine = nullptr;

// False for a partitioned parent, which has no storage.
inline bool is_colonnade(Relation table) {
  return table->rd_tableam != nullptr && table->rd_tableam == colonnade_routine;
}

// The same for a relation that the caller has locked.
inline bool is_colonnade(Oid relid) {
  Relation table = RelationIdGetRelation(relid);
  if (table == nullptr) return false;
  const bool result = is_colonnade(table);
  RelationClose(table);
  return result;
}

// A foreign key has such triggers too, and so has a deferrable constraint.
inline bool triggers_see_rows(Relation table, CmdType operation) {
  const TriggerDesc* on = table->trigdesc;
  if (on == nullptr) return false;
  if (operation == CMD_INSERT)
    return on->trig_insert_before_row || on->trig_insert_after_row || on->trig_insert_new_table;
  if (operation == CMD_DELETE)
    return on->trig_delete_before_row || on->trig_delete_after_row || on->trig_delete_old_table;
  return on->trig_update_before_row || on->trig_update_after_row || on->trig_update_old_table ||
         on->trig_update_new_table;
}

}  // namespace colonnade::pg
