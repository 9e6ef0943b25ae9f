#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace colonnade::planner {

// Conditions, bare or in RestrictInfos, in the order in which one of PostgreSQL's nodes would test them. One may keep
// rows from another that would fail on them. A scan's come in that order already.
List* in_order_of_evaluation(PlannerInfo* root, List* conditions);

}  // namespace colonnade::planner
