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

}  // namespace colonnade::pg
