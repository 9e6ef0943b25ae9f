// The tables that a call is about, and who may make it. Server-style.
#pragma once

#include "pg/server.h"

extern "C" {
#include "storage/lockdefs.h"
}

namespace colonnade::admin {

// Raises an error unless the user owns the table or has MAINTAIN on it.
void require_maintainer(Oid table);

// Locks the table, or all of a partitioned one, and lists the parts with storage that `wanted` accepts. Other sessions'
// temporary tables are left out.
List* lock_parts(Oid table, LOCKMODE lock, bool (*wanted)(Relation));

// The colonnade tables among them. Refuses a table that is neither one nor partitioned.
List* lock_colonnade_parts(Oid table, LOCKMODE lock);

// What the user may learn of a table's contents.
class ReadRights {
 public:
  explicit ReadRights(Oid table);

  bool whole_table() const { return whole_table_; }
  bool any_column() const { return any_column_; }
  // By name, since a partition may number its columns otherwise.
  bool column(const char* name) const;
  // False where row-level security may hide some rows.
  bool all_rows() const { return all_rows_; }

 private:
  Oid table_;
  bool whole_table_;
  bool any_column_;
  bool all_rows_;
};

// Runs `work()` as the table's owner, with the limits of VACUUM, since it may run the owner's functions.
void run_as_owner(Relation table, void (*work)(void*), void* state);

template <class Work>
void run_as_owner(Relation table, Work work) {
  run_as_owner(table, [](void* state) { (*static_cast<Work*>(state))(); }, &work);
}

}  // namespace colonnade::admin
