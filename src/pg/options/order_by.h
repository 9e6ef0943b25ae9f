// A sort order as users write it: `device, ts DESC NULLS LAST`. Server-style.
#pragma once

#include "pg/server.h"

namespace colonnade::pg {

struct SortKey {
  AttrNumber attnum;
  Oid sort_operator;
  Oid collation;
  bool nulls_first;
};

// A list of SortKey, or an error that says what is wrong with `order`. NIL if that is null.
List* resolve_order(const char* order, Oid table);

// The same up to the first column whose type has no order. Much can take that away, such as a new attribute of a
// composite type, and none of it may stop VACUUM, the views or a restore.
List* resolve_sortable_prefix(const char* order, Oid table);

// `order` after a column has been renamed or, with no `new_name`, dropped, which ends the order before it. Null if the
// order doesn't name the column.
char* order_after(const char* order, const char* old_name, char* new_name);

}  // namespace colonnade::pg
