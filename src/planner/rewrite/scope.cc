#include "planner/rewrite/scope.h"

#include <algorithm>

#include "exec/aggregate/aggregate_function.h"
#include "interchange/wrapper/table_options.h"
#include "pg/table_kind.h"
#include "planner/rewrite/divisors.h"

extern "C" {
#include "access/transam.h"
#include "catalog/pg_attribute.h"
#include "catalog/pg_type_d.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parsetree.h"
#include "utils/fmgroids.h"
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

bool is_stored(const CommonTableExpr& cte) {
  return cte.ctematerialized == CTEMaterializeAlways ||
         (cte.cterefcount > 1 && cte.ctematerialized != CTEMaterializeNever);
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
    case T_Aggref: return exec::hazard_of_aggregate(castNode(Aggref, node));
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

bool depends_on_row_order(Node* node) {
  if (!IsA(node, Aggref)) return false;
  const Aggref* call = castNode(Aggref, node);
  const auto function = exec::AggregateFunction::of(call);
  if (!function || function->keeps != exec::AggregateFunction::Keeps::kSummary || call->aggfnoid == F_ANY_VALUE)
    return true;
  return (call->aggtype == FLOAT4OID || call->aggtype == FLOAT8OID) && !OidIsValid(function->call.sort_operator);
}

bool reaches_level(Node* node, void* context) {
  if (node == nullptr) return false;
  const Index level = *static_cast<Index*>(context);
  if (IsA(node, Var)) return castNode(Var, node)->varlevelsup >= level;
  if (IsA(node, Aggref) && castNode(Aggref, node)->agglevelsup >= level) return true;
  if (IsA(node, GroupingFunc) && castNode(GroupingFunc, node)->agglevelsup >= level) return true;
  return IsA(node, Query) ? refers_outwards(node, level + 1)
                          : expression_tree_walker_impl(node, reaches_level, context);
}

// A CTE runs only as far as it is read. Following a chain of them could take forever.
Hazard hazard_of_reading(const RangeTblEntry& entry, const Scope& scope) {
  if (entry.rtekind != RTE_CTE) return Hazard::kNone;
  const Scope body = definition_of(entry, scope);
  return body.query == nullptr || reads_cte(*body.query) ? Hazard::kErrors : hazard_in(*body.outer, body.query);
}

struct Search {
  const Scope* scope;
  Hazard hazard = Hazard::kNone;
  List* nonzero = NIL;  // By the branches of CASE that lead here.
};

bool visit(Node* node, void* context);

void visit_choice(const CaseExpr& choice, Search& search) {
  List* const outer = search.nonzero;
  const auto with = [](List* known, Expr* more) { return more == nullptr ? known : lappend(list_copy(known), more); };
  visit(as_node(choice.arg), &search);
  for (const CaseWhen* branch : items<CaseWhen>(choice.args)) {
    visit(as_node(branch->expr), &search);
    List* const before = std::exchange(search.nonzero, with(search.nonzero, nonzero_if(true, choice, *branch)));
    visit(as_node(branch->result), &search);
    search.nonzero = with(before, nonzero_if(false, choice, *branch));
  }
  visit(as_node(choice.defresult), &search);
  search.nonzero = outer;
}

bool visit(Node* node, void* context) {
  if (node == nullptr) return false;
  Search& search = *static_cast<Search*>(context);
  if (IsA(node, CaseExpr)) {
    check_stack_depth();
    visit_choice(*castNode(CaseExpr, node), search);
    return false;
  }
  // What these have is computed whatever a CASE around them chooses.
  const bool is_apart = IsA(node, Aggref) || IsA(node, WindowFunc) || IsA(node, SubLink);
  if (!IsA(node, Query)) {
    const bool is_guarded = has_guarded_divisor(node, search.nonzero);
    search.hazard = std::max(search.hazard, is_guarded ? Hazard::kHugeValues : own_hazard_in(*search.scope, node));
    List* const nonzero = std::exchange(search.nonzero, is_apart ? NIL : search.nonzero);
    expression_tree_walker_impl(node, visit, context);
    search.nonzero = nonzero;
    return false;
  }
  const Scope inner{castNode(Query, node), search.scope};
  search.scope = &inner;
  for (const RangeTblEntry* entry : items<RangeTblEntry>(inner.query->rtable))
    search.hazard = std::max(search.hazard, hazard_of_reading(*entry, inner));
  query_tree_walker_impl(inner.query, visit, context, QTW_IGNORE_JOINALIASES);
  search.scope = inner.outer;
  return false;
}

}  // namespace

RangeTblEntry* Scope::entry_of(const Var& column) const {
  return rt_fetch(column.varno, up(column.varlevelsup).query->rtable);
}

const CommonTableExpr* cte_of(const RangeTblEntry& entry, const Scope& scope) {
  if (entry.rtekind != RTE_CTE) return nullptr;
  const auto ctes = items<CommonTableExpr>(scope.up(entry.ctelevelsup).query->cteList);
  const auto found =
      std::ranges::find_if(ctes, [&](const CommonTableExpr* cte) { return strcmp(cte->ctename, entry.ctename) == 0; });
  return found == ctes.end() ? nullptr : *found;
}

Scope definition_of(const RangeTblEntry& entry, const Scope& scope) {
  if (entry.rtekind == RTE_SUBQUERY) return {entry.subquery, &scope};
  const CommonTableExpr* cte = cte_of(entry, scope);
  return cte == nullptr || cte->cterecursive ? Scope{}
                                             : Scope{castNode(Query, cte->ctequery), &scope.up(entry.ctelevelsup)};
}

Scope source_of(const RangeTblEntry& entry, const Scope& scope) {
  const CommonTableExpr* cte = cte_of(entry, scope);
  return cte != nullptr && is_stored(*cte) ? Scope{} : definition_of(entry, scope);
}

bool is_repeatable(const Scope& scope) {
  check_stack_depth();
  Query& query = *scope.query;
  if (query.commandType != CMD_SELECT || query.limitCount != nullptr || query.limitOffset != nullptr ||
      query.hasDistinctOn || query.hasWindowFuncs || query.rowMarks != NIL || query.hasSubLinks ||
      contain_volatile_functions(as_node(&query)))
    return false;
  // A stored CTE runs once for all its readers. It is run again only with a copy of the query that defines it.
  const auto is_steady = [&](const RangeTblEntry* entry) {
    if (entry->rtekind == RTE_RELATION) return entry->tablesample == nullptr && !is_on_another_server(*entry);
    const Scope source = source_of(*entry, scope);
    return source.query != nullptr ? is_repeatable(source)
                                   : entry->rtekind != RTE_CTE || !cte_of(*entry, scope)->cterecursive;
  };
  const auto can_be_copied = [&](const CommonTableExpr* cte) {
    return !cte->cterecursive && (!is_stored(*cte) || is_repeatable({castNode(Query, cte->ctequery), &scope}));
  };
  return !exec::any_node(query.targetList, depends_on_row_order) &&
         !exec::any_node(query.havingQual, depends_on_row_order) &&
         std::ranges::all_of(items<CommonTableExpr>(query.cteList), can_be_copied) &&
         std::ranges::all_of(items<RangeTblEntry>(query.rtable), is_steady);
}

bool reads_cte(const Query& query) {
  check_stack_depth();
  return query.hasSubLinks || std::ranges::any_of(items<RangeTblEntry>(query.rtable), [](const RangeTblEntry* entry) {
           return entry->rtekind == RTE_CTE || (entry->rtekind == RTE_SUBQUERY && reads_cte(*entry->subquery));
         });
}

bool is_on_another_server(const RangeTblEntry& entry) {
  return entry.relkind == RELKIND_FOREIGN_TABLE && !interchange::is_file_table(entry.relid);
}

bool may_read_our_tables(const Scope& scope) {
  check_stack_depth();
  return std::ranges::any_of(items<RangeTblEntry>(scope.query->rtable), [&](const RangeTblEntry* entry) {
    if (entry->rtekind == RTE_RELATION)
      return entry->relkind == RELKIND_PARTITIONED_TABLE || pg::is_colonnade(entry->relid) ||
             interchange::is_file_table(entry->relid);
    return entry->rtekind == RTE_CTE ||
           (entry->rtekind == RTE_SUBQUERY && may_read_our_tables({entry->subquery, &scope}));
  });
}

bool refers_outwards(void* tree, Index levels) {
  return query_or_expression_tree_walker_impl(as_node(tree), reaches_level, &levels, 0);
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
