// A vector node's scan tuple: the columns to which its expressions refer.
#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/pathnodes.h"
#include "nodes/plannodes.h"
}

namespace colonnade::planner {

// Adds copies of the expressions to a plan's scan tuple.
void extend_scan_tuple(CustomScan& plan, List* expressions);
List* output_expressions(const CustomScan& plan, int child);
// The place in the target of what the clause sorts or groups by, or -1.
int column_of(const SortGroupClause* clause, const PathTarget* target);
// Outer joins and grouping sets change what may null a Var or a placeholder, and nothing else about it. These find
// such a column in a list, whatever its nulling marks, and give the columns of an expression the marks of the list.
Node* find_column(const Node* column, const List* columns);
List* match_nulling(List* expressions, List* columns);

// Whether a scan tuple can have these. EXPLAIN could not name the fields of an anonymous record.
bool can_be_scanned(List* expressions);

}  // namespace colonnade::planner
