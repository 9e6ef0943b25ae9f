// The privileges that mapped roles need on a node, and those of the foreign table itself. Server-style.
#pragma once

#include "pg/server.h"

namespace colonnade::nodes {

// The comment of the node's table, as a literal. It names the partition's owner here.
char* claim_for(Oid partition);

// What each account on the node is owed on the partition: the privileges that the roles which are mapped to it have
// here, on the partition or on an ancestor. The owner's account is owed the table itself. The list begins with
// claim_for().
List* privileges_on_node(Oid partition);

// Revokes on the node what is only in `before`, and grants all of `after`.
void send_privileges(Oid partition, List* before, List* after);

// Gives `to` exactly the privileges of `from`, with their grantors. They have the same owner and column names.
void copy_privileges(Oid from, Oid to);

}  // namespace colonnade::nodes
