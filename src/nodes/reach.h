// The moved partitions that a statement may affect without touching their own rows in the catalogs. Server-style.
#pragma once

#include <initializer_list>

#include "pg/server.h"

extern "C" {
#include "nodes/parsenodes.h"
}

namespace colonnade::nodes {

// Whether it is an ALTER TABLE with one of these subcommands.
bool has_command(Node* statement, std::initializer_list<AlterTableType> types);

List* moved_that_may_conflict(Node* statement);
List* moved_whose_privileges_may_change(Node* statement);

}  // namespace colonnade::nodes
