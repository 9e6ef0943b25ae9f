// The table that a COPY names. Server-style.
#pragma once

#include "pg/server.h"

extern "C" {
#include "parser/parse_node.h"
}

namespace colonnade::pg {

struct CopyTable {
  Relation relation;
  List* attnums;  // The listed columns, or all that are not generated.
  ParseNamespaceItem* item;
  bool has_row_security;  // For the current user.
};

// Locks it, enters it in the parser's range table, and checks the user's privileges.
CopyTable open_copy_table(ParseState* parser, const CopyStmt* statement);

}  // namespace colonnade::pg
