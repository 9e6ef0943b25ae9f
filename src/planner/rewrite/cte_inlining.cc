// PostgreSQL computes a CTE that is read more than once in one process, and stores all its rows. Scans are so cheap
// here that running it for each reader, in parallel and with that reader's conditions, often costs less.

#include <optional>

#include "planner/rewrite/rewrites.h"
#include "planner/rewrite/scope.h"

namespace colonnade::planner {
namespace {

constexpr int kMaxReaders = 4;

// It could be tested before the CTE's own conditions.
bool has_risky_condition(Query* statement) {
  bool found = false;
  for_each_query(statement, [&](const Scope& scope) {
    found = found || is_risky(scope, scope.query->jointree) || is_risky(scope, scope.query->havingQual);
  });
  return found;
}

}  // namespace

void inline_ctes(Query* statement, Choice& choice) {
  std::optional<bool> is_safe;
  for_each_query(statement, [&](const Scope& scope) {
    for (CommonTableExpr* cte : exec::items<CommonTableExpr>(scope.query->cteList)) {
      if (cte->cterecursive || cte->ctematerialized != CTEMaterializeDefault || cte->cterefcount < 2 ||
          cte->cterefcount > kMaxReaders)
        continue;
      // One that reads another could be copied any number of times.
      const Scope body{castNode(Query, cte->ctequery), &scope};
      const auto is_cte = [](const RangeTblEntry* entry) { return entry->rtekind == RTE_CTE; };
      if (std::ranges::any_of(exec::items<RangeTblEntry>(body.query->rtable), is_cte) || !may_read_our_tables(body) ||
          !is_repeatable(body) || is_risky(body, body.query->targetList))
        continue;
      if (!is_safe) is_safe = !has_risky_condition(statement);
      if (*is_safe && choice.takes()) cte->ctematerialized = CTEMaterializeNever;
    }
  });
}

}  // namespace colonnade::planner
