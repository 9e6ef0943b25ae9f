#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/parsenodes.h"
}

namespace colonnade::interchange {

// The statements for IMPORT FOREIGN SCHEMA. Ordinary C++.
List* import_schema(ImportForeignSchemaStmt* statement, Oid server);

}  // namespace colonnade::interchange
