// The tables that a call is about, and who may make it. Server-style.
#pragma once

#include "pg/server.h"

extern "C" {
#include "storage/lockdefs.h"
}

namespace colonnade::admin {

// Locks the table, or all of a partitioned one, and lists the parts that `wanted` accepts. Parts whose pages this
// session can't read are left out: other sessions' temporary tables, and unlogged ones on a standby.
List* lock_parts(Oid table, LOCKMODE lock, bool (*wanted)(Relation));

// Raises an error unless the user owns the table or has MAINTAIN on it.
void require_maintainer(Oid table);

// Its colonnade parts, for such a user. Refuses a table that is neither one nor partitioned.
List* lock_for_maintainer(Oid table, LOCKMODE lock);

// A right on a partitioned table is no right to rewrite its partitions. Warns of those that it leaves out.
List* only_maintainable(List* parts);

// Its colonnade parts, or none unless the user may read some column in all rows.
List* lock_for_reader(Oid table);

// What the user may learn of a table's contents. That is nothing where row-level security may hide some rows.
class ReadRights {
 public:
  explicit ReadRights(Oid table);

  bool whole_table() const { return whole_table_; }
  bool any_column() const { return any_column_; }
  // By name, since a partition may number its columns otherwise.
  bool column(const char* name) const;

 private:
  Oid table_;
  bool whole_table_ = false;
  bool any_column_ = false;
};

// Runs `work()` as a table's owner, with the limits of VACUUM, since it may run the owner's functions.
void run_as(Oid owner, void (*work)(void*), void* state);

template <class Work>
void run_as(Oid owner, Work work) {
  run_as(owner, [](void* state) { (*static_cast<Work*>(state))(); }, &work);
}

template <class Work>
void run_as_owner(Relation table, Work work) {
  run_as(table->rd_rel->relowner, work);
}

}  // namespace colonnade::admin
