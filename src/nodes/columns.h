// Repeats on the node what a statement did to a moved partition's columns. Server-style.
#pragma once

#include "nodes/shape.h"

namespace colonnade::nodes {

// Gives each new or renamed column the option that ties it to a column on the node. The table must not be open.
void name_columns_on_node(Oid table, const Shape& before);

// PL/pgSQL statements, or none. `statement` is the one that made the changes.
char* script_for_columns(Relation partition, const Shape& before, const Shape& after, Node* statement);

}  // namespace colonnade::nodes
