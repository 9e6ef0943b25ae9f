// What a utility statement does to table options. Server-style.
#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/parsenodes.h"
#include "nodes/plannodes.h"
}

namespace colonnade::pg {

inline constexpr const char* kAccessMethodName = "colonnade";

// What is left for us to do while PostgreSQL runs a statement.
struct OptionWork {
  // CREATE: the options of the first table that the statement makes.
  List* initial = NIL;

  // ALTER: the table, the options to set and (those with no value) to reset, in order, and how many subcommands
  // on options PostgreSQL has yet to run.
  Oid altered = InvalidOid;
  List* changes = NIL;
  int subcommands_left = 0;
  bool takes_options = true;  // False if the table ends up with another access method.
  List* hidden = NIL;         // What was stored before the first of those subcommands removed it.

  const RenameStmt* column_rename = nullptr;
};

// Fills `work`, and returns the statement for PostgreSQL to run. That is a copy if it differs, as plans are cached.
PlannedStmt* take_out_options(PlannedStmt* statement, OptionWork& work);

// Partitioned tables take options whatever their access method, which pg_dump sets only afterwards.
bool takes_options(Oid table);

}  // namespace colonnade::pg
