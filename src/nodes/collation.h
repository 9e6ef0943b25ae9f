// postgres_fdw takes for granted that both databases order text in the same way. Server-style.
#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace colonnade::nodes {

// Whether an expression, or a tree of them, uses a collation for anything but equality.
bool depends_on_collation(Node* expression);

// Whether the node's database has this one's locale, in the same version and encoding. A session asks each node once.
// False while the node can't be asked.
bool node_sorts_alike(Oid partition, Oid user);
bool node_sorts_alike(const PlannerInfo* root, const RelOptInfo& partition);

// A query that finds a row in a database for which that holds.
char* query_for_our_locale();

// This database's default collation as a named one: the name in `schema`, and the statement that creates it.
char* our_collation_in(const char* schema);
char* statement_to_create_our_collation(const char* schema);

}  // namespace colonnade::nodes
