#include "planner/rewrite/rewrites.h"

#include "exec/expr/nodes.h"

namespace colonnade::planner {
namespace {

void apply(Query* statement, Choice& choice) {
  for (Rewrite* rewrite : {inline_ctes, join_subqueries, group_before_joins, pick_before_joins, group_set_operations})
    rewrite(statement, choice);
}

}  // namespace

int count_rewrites(Query* statement) {
  Choice none;
  apply(statement, none);
  return none.offered;
}

Query* rewritten(const Query* statement, Choice& choice) {
  auto* copy = exec::copy_of_node(statement);
  apply(copy, choice);
  return choice.has_changes ? copy : nullptr;
}

}  // namespace colonnade::planner
