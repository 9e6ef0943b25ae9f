// What the nodes that sort have in common.
#pragma once

#include <span>

#include "exec/sort/sort_key.h"
#include "planner/vector/explainer.h"
#include "planner/vector/node.h"

namespace colonnade::planner {

// Gives a path that sorts this input by these keys, with its costs, or null.
using MakeSortPath = CustomPath* (*)(PlannerInfo * root, RelOptInfo* ordered, Path* input,
                                     std::span<const exec::SortKey> keys);

// Offers such paths for a query's ORDER BY: a serial one, and a partial one under Gather Merge.
void offer_sorts(PlannerInfo* root, RelOptInfo* input, RelOptInfo* ordered, MakeSortPath make);

// The plan step of a node whose scan tuple is its child's, and whose details are its path's.
void plan_sort(PlannerInfo* root, const CustomPath& path, List* clauses, CustomScan& plan);

// These clauses as keys over a target. Empty if it lacks one.
std::optional<std::span<exec::SortKey>> sort_keys_of(List* clauses, const PathTarget* target);
// Of sorting a path's rows by so many keys, in so many parts.
Cost sorting_cost(const Path& input, size_t keys, double parts = 1);

// Ordinary C++.
void explain_sort_keys(std::span<const exec::SortKey> keys, const Explainer& out);

// How a key follows the order in which an input's rows are stored, as correlation_of() gives it. 0 for a computed key.
std::optional<double> stored_correlation(PlannerInfo* root, Expr* key, const Path* input);
// Whether a scan meets the first rows by such a key soonest if it begins at the table's end.
bool first_rows_come_last(std::optional<double> correlation, bool descending);

}  // namespace colonnade::planner
