// Our options in pg_class.reloptions, where they sit beside PostgreSQL's own. Lists hold DefElem. Server-style.
#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/parsenodes.h"
}

namespace colonnade::pg {

// Those that are set on the table itself.
List* stored_options(Oid table);

// Replaces them, and leaves PostgreSQL's own as they are.
void store_options(Oid table, List* options);

// For when the access method goes. These tables need not depend on it, and a dump of them would not restore without it.
void remove_options_of_partitioned_tables();

// The tables whose options count for this one: itself, then its ancestors from the nearest on.
List* option_sources(Oid table);

// Null if `options` has none of that name.
DefElem* find_option(List* options, const char* name);

// Calls visit(option, source) for each option that is in force on a table, with the table on which it is set.
template <class Visit>
void for_each_option_in_force(Oid table, Visit visit) {
  List* seen = NIL;
  foreach_oid(source, option_sources(table)) {
    foreach_node(DefElem, option, stored_options(source)) {
      if (find_option(seen, option->defname) != nullptr) continue;
      seen = lappend(seen, option);
      visit(option, source);
    }
  }
}

}  // namespace colonnade::pg
