// What vector nodes cost, in the planner's units. A path's cost includes handing its rows to one of PostgreSQL's nodes,
// which a vector node above it takes off again.
#pragma once

#include "exec/expr/nodes.h"
#include "pg/version/differences.h"

extern "C" {
#include "nodes/pathnodes.h"
#include "nodes/plannodes.h"
}

namespace colonnade::planner {

// By the rule that the interpreter takes five nanoseconds for an operator.
Cost nanoseconds(double count);

// For one row.
Cost expression_cost(PlannerInfo* root, void* expressions);

// Sets a path's rows and costs. `work` comes after `startup`.
void set_costs(CustomPath* path, double rows, Cost startup, Cost work);

// Whether some of a path's rows come as batches.
bool yields_batches(const Path* path);
// Of all of a path's rows, to a vector node.
Cost cost_as_input(PlannerInfo* root, const Path* path);
// The best of some paths that needs no parameters, or null.
Path* cheapest_input(PlannerInfo* root, List* paths, bool must_be_parallel_safe = false);

// The same for a node that runs in one process, which may also take a relation's batches from a Gather.
Path* cheapest_whole_input(PlannerInfo* root, RelOptInfo* rel);
// Of passing a row with so many columns to another process, or through partitions.
Cost exchange_cost(int columns);
// The same, with the bytes of long values.
Cost exchange_cost(const PathTarget& row);

// The share of a scan's cost that is left where a join's keys pass few rows. A column costs nearly as much for a few
// rows of each vector as for many.
inline constexpr double kLeastShareRead = 0.42;

// Estimates are too rough for a path that costs more than this share of another's to be surely faster.
inline constexpr double kClearlyCheaper = 0.9;
// Takes those paths from a list that `own`, which is to be added next, should beat whatever their costs.
template <class IsWorse>
void drop_rivals(List*& paths, const Path& own, IsWorse is_worse) {
  List* kept = NIL;
  for (Path* rival : exec::items<Path>(paths)) {
    if (pg::disabled_nodes_of(*rival) < pg::disabled_nodes_of(own) || !is_worse(*rival, own))
      kept = lappend(kept, rival);
  }
  paths = kept;
}

// Takes those of PostgreSQL's paths for a step that would cost more than `own` if their work above the input were
// priced in full.
void drop_underpriced(PlannerInfo* root, List*& paths, const Path& own, Cost input_cost);
// The same price for a finished plan.
Cost full_cost_of(PlannedStmt& statement);

// A worker takes longer to start, map its memory and stop than the planner thinks, which matters for scans this short.
Cost workers_start_cost();
// How many processes' worth of work a parallel plan does.
double parallel_divisor(int workers);

}  // namespace colonnade::planner
