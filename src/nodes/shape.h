// What decides a moved partition's stored values, and which rows it accepts. Server-style.
#pragma once

#include "pg/memory.h"

namespace colonnade::nodes {

struct ColumnShape {
  bool exists;
  const char* name_on_node;
  bool has_name_option;
  Oid type;
  int32 typmod;
  Oid collation;
  bool is_not_null;
  bool has_unvalidated_not_null;  // Then is_not_null is false.
  char generated;
  Oid expression;  // Its row in pg_attrdef.
};

struct CheckShape {
  Oid oid;
  const char* name;
  Node* expression;
  bool is_validated;
};

struct Shape {
  pg::Array<ColumnShape> columns;  // By attribute number, less one. Empty if the table didn't exist.
  pg::Array<CheckShape> checks;
};

Shape present_shape(Oid table);
// Without what this transaction has changed from `command` on.
Shape shape_before(Oid table, CommandId command);

// Whether a condition on a row has the same result on the node. One that asks for the time, the user, a setting or the
// table's identity doesn't.
bool means_the_same_on_node(Node* condition);

// Whether the node gets a copy of a check constraint.
bool goes_to_node(const CheckShape& check);
bool is_enforced(const CheckShape& check);

// The columns that the node can't update by itself, offset as by pull_varattnos().
Bitmapset* columns_checked_only_here(Oid table);

// An expression over the table's columns, as the node must read it.
char* text_for_node(Oid table, Node* expression);

// Until AtEOXact_GUC() with the level that is returned, names are printed with their schema, and values exactly.
int print_for_node();

}  // namespace colonnade::nodes
