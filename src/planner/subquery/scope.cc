#include "planner/subquery/scope.h"

#include <algorithm>

#include "exec/aggregate/aggregate_function.h"

extern "C" {
#include "access/transam.h"
#include "catalog/pg_attribute.h"
#include "catalog/pg_type_d.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"
}

namespace colonnade::planner {
namespace {

using exec::as_node;
using exec::Hazard;
using exec::items;

// Its outputs are computed for all of its rows, whatever the query above does with them.
bool is_computed_whole(const Query& query) {
  return query.commandType != CMD_SELECT || query.hasAggs || query.groupClause != NIL || query.distinctClause != NIL ||
         query.hasWindowFuncs || query.limitCount != nullptr || query.limitOffset != nullptr;
}

Hazard hazard_of_output(const Scope& scope, AttrNumber number) {
  check_stack_depth();
  if (is_computed_whole(*scope.query)) return Hazard::kNone;
  if (scope.query->setOperations == nullptr) return hazard_in(scope, get_tle_by_resno(scope.query->targetList, number));
  Hazard hazard = Hazard::kNone;
  for (const RangeTblEntry* branch : items<RangeTblEntry>(scope.query->rtable)) {
    if (branch->rtekind == RTE_SUBQUERY)
      hazard = std::max(hazard, hazard_of_output({branch->subquery, &scope}, number));
  }
  return hazard;
}

Hazard hazard_of_column(const Var& column, const Scope& inner) {
  if (column.varattno <= 0) return column.varattno == 0 ? Hazard::kErrors : Hazard::kNone;
  const Scope& scope = inner.up(column.varlevelsup);
  const RangeTblEntry& entry = *inner.entry_of(column);
  if (entry.rtekind == RTE_JOIN) return hazard_in(scope, list_nth(entry.joinaliasvars, column.varattno - 1));
  if (entry.rtekind == RTE_RELATION) {
    const char generated = get_attgenerated(entry.relid, column.varattno);
    return generated == '\0' || generated == ATTRIBUTE_GENERATED_STORED ? Hazard::kNone : Hazard::kErrors;
  }
  const Scope source = source_of(entry, scope);
  return source.query == nullptr ? Hazard::kNone : hazard_of_output(source, column.varattno);
}

Hazard hazard_of_aggregate(const Aggref* call) {
  const auto function = exec::AggregateFunction::of(call);
  return function ? function->hazard : Hazard::kErrors;
}

// A call on literals fails in planning if at all, and one that moves a time by a span only at the end of time.
bool is_safe_constant(Node* call) {
  if ((!IsA(call, FuncExpr) && !IsA(call, OpExpr)) || contain_var_clause(call)) return false;
  if (exec::any_node(call, [](Node* node) { return IsA(node, Aggref) || IsA(node, SubLink); })) return false;
  const auto is_input = [](Node* node) {
    return !IsA(node, Const) && !IsA(node, FuncExpr) && !IsA(node, OpExpr) && !IsA(node, RelabelType);
  };
  if (!exec::any_node(call, is_input) && !contain_mutable_functions(call)) return true;
  const Oid function = IsA(call, FuncExpr) ? castNode(FuncExpr, call)->funcid : castNode(OpExpr, call)->opfuncid;
  const List* args = IsA(call, FuncExpr) ? castNode(FuncExpr, call)->args : castNode(OpExpr, call)->args;
  const auto is_time = [](Node* node) {
    const TYPCATEGORY category = TypeCategory(exprType(node));
    return category == TYPCATEGORY_DATETIME || category == TYPCATEGORY_TIMESPAN || IsA(node, Const);
  };
  return function < FirstGenbkiObjectId && is_time(call) && std::ranges::all_of(items<Node>(args), is_time);
}

bool returns_one_row(const Query& query) {
  return query.hasAggs && query.groupClause == NIL && query.groupingSets == NIL && !query.hasTargetSRFs;
}

Hazard own_hazard_in(const Scope& scope, Node* node) {
  switch (nodeTag(node)) {
    case T_Var: return hazard_of_column(*castNode(Var, node), scope);
    case T_Aggref: return hazard_of_aggregate(castNode(Aggref, node));
    case T_Param: return Hazard::kNone;
    case T_SubLink: {
      const SubLink& link = *castNode(SubLink, node);
      const bool needs_one_row = link.subLinkType == EXPR_SUBLINK || link.subLinkType == ROWCOMPARE_SUBLINK;
      return needs_one_row && !returns_one_row(*castNode(Query, link.subselect)) ? Hazard::kErrors : Hazard::kNone;
    }
    default: {
      const Hazard hazard = exec::own_hazard(node);
      return hazard == Hazard::kErrors && is_safe_constant(node) ? Hazard::kNone : hazard;
    }
  }
}

struct Search {
  const Scope* scope;
  Hazard hazard = Hazard::kNone;
};

bool visit(Node* node, void* context) {
  if (node == nullptr) return false;
  Search& search = *static_cast<Search*>(context);
  if (!IsA(node, Query)) {
    search.hazard = std::max(search.hazard, own_hazard_in(*search.scope, node));
    return expression_tree_walker_impl(node, visit, context);
  }
  const Scope inner{castNode(Query, node), search.scope};
  search.scope = &inner;
  query_tree_walker_impl(inner.query, visit, context, QTW_IGNORE_JOINALIASES);
  search.scope = inner.outer;
  return false;
}

}  // namespace

RangeTblEntry* Scope::entry_of(const Var& column) const {
  return rt_fetch(column.varno, up(column.varlevelsup).query->rtable);
}

Scope source_of(const RangeTblEntry& entry, const Scope& scope) {
  if (entry.rtekind == RTE_SUBQUERY) return {entry.subquery, &scope};
  if (entry.rtekind != RTE_CTE) return {};
  const Scope& owner = scope.up(entry.ctelevelsup);
  for (const CommonTableExpr* cte : items<CommonTableExpr>(owner.query->cteList)) {
    const bool is_inlined = !cte->cterecursive && cte->ctematerialized != CTEMaterializeAlways &&
                            (cte->cterefcount == 1 || cte->ctematerialized == CTEMaterializeNever);
    if (strcmp(cte->ctename, entry.ctename) == 0 && is_inlined) return {castNode(Query, cte->ctequery), &owner};
  }
  return {};
}

Hazard hazard_in(const Scope& scope, void* expressions) {
  Search search{&scope};
  visit(as_node(expressions), &search);
  return search.hazard;
}

List* conjuncts_of(Node* condition) {
  if (condition == nullptr) return NIL;
  if (!is_andclause(condition)) return lappend(NIL, condition);
  List* parts = NIL;
  for (Node* part : items<Node>(castNode(BoolExpr, condition)->args)) parts = list_concat(parts, conjuncts_of(part));
  return parts;
}

}  // namespace colonnade::planner
