// Making the parts of a query that the parser would.
#pragma once

#include "exec/expr/nodes.h"

extern "C" {
#include "nodes/parsenodes.h"
}

namespace colonnade::planner {

using exec::aggregate_call;
using exec::copy_of_node;
using exec::integer_constant;
using exec::is_told_by_equality;

// A SELECT with no columns and nothing in FROM.
Query* make_select();
RangeTblEntry* entry_for(Query* subquery);
// These two return the new entry's index.
int add_entry(Query& query, RangeTblEntry* entry);
int add_subquery(Query& query, Query* subquery);
Node* reference_to(int entry);
// SELECT FROM (subquery), whose entry is the first.
Query* select_from(Query* subquery);

TargetEntry* add_output(Query& query, void* expression, const char* name = "column");
// It is an output too.
void add_group_key(Query& query, Var* column);
// Of a query's first entry, which is a subquery. It counts from 0.
Var* column_of_subquery(const Query& query, int column);

Expr* bigint_constant(int64 value);
Expr* exists(Query* subquery);

}  // namespace colonnade::planner
