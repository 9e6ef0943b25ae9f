// What can't work for a partition on a node, because it needs the changed rows on this server. Server-style.
#pragma once

#include "pg/server.h"

namespace colonnade::nodes {

// A sentence for each publication, subscription and trigger with transition tables that reaches the table, as String
// nodes.
List* conflicts_of(Oid table);

// Raises an error if one of the tables has a conflict that is not in its list in `before`.
void refuse_new_conflicts(List* tables, List* before, Node* statement);

}  // namespace colonnade::nodes
