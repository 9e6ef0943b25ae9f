// The planner hooks that offer vector plans. All of this folder is server-style, unless it says otherwise.
#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace colonnade::planner {

// About the statement that is being planned.
struct Planning {
  bool is_cursor = false;
  bool has_vector_scan = false;  // Only then are the other vector paths offered.
  bool has_vector_plan = false;
};

Planning& planning();

void install_vector_plans();

// One for each kind of node.
void offer_scan(PlannerInfo* root, RelOptInfo* rel, RangeTblEntry* table);
void offer_join(PlannerInfo* root, RelOptInfo* joined, RelOptInfo* outer, RelOptInfo* inner, JoinType type,
                const JoinPathExtraData& extra);
void offer_aggregate(PlannerInfo* root, RelOptInfo* input, RelOptInfo* grouped, const GroupPathExtraData& extra);
void offer_distinct(PlannerInfo* root, RelOptInfo* input, RelOptInfo* distinct);
void offer_top_n(PlannerInfo* root, RelOptInfo* input, RelOptInfo* ordered);

}  // namespace colonnade::planner
