// What a vector join costs. Server-style.
#pragma once

#include "exec/join/hash_join.h"
#include "planner/vector/range_bounds.h"

namespace colonnade::planner {

struct Join {
  RelOptInfo* rel;
  JoinType type;

  List* restrictions;
  List* keys = NIL;
  List* key_restrictions = NIL;  // One for each. They remember their selectivities.
  List* conditions = NIL;
  List* filters = NIL;  // On the result of an outer join.
  RangeBounds ranges;
  List* stand_ins = NIL;
  double share_read = 1;  // Of the probe rows, once the bounds have reached their scan.
};

bool fits_in_memory(const RelOptInfo* build);
// For JoinPlan.
int band_key_of(PlannerInfo* root, List* keys, const Path* probe, const Path* build);
// A join that `shares_build` is parallel-aware.
exec::JoinPlan plan_of_join(PlannerInfo* root, const Join& join, const Path* probe, const Path* build,
                            bool shares_build);
// Corrects the join's rows and `share_read` where the build side is a series.
void estimate_buckets(PlannerInfo* root, Join& join, const RelOptInfo* probe, const RelOptInfo* build);
void set_join_costs(PlannerInfo* root, const Join& join, const exec::JoinPlan& plan, const Path* probe,
                    const Path* build, CustomPath* path);
// For drop_rivals().
bool is_risky_join(const Path& rival, const Path& own);

}  // namespace colonnade::planner
