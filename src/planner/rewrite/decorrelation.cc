// PostgreSQL runs a subquery such as (SELECT avg(price) FROM sale WHERE product = other.product) once for each outer
// row, which without an index reads the table each time. A left join with the subquery grouped by `product` gives the
// same values and reads it once. EXISTS is such a count, where PostgreSQL can't make a semi join of it.

#include <algorithm>

#include "exec/aggregate/aggregate_function.h"
#include "pg/version/differences.h"
#include "planner/rewrite/domain.h"
#include "planner/rewrite/guards.h"
#include "planner/rewrite/lookup.h"
#include "planner/rewrite/not_in.h"
#include "planner/rewrite/queries.h"
#include "planner/rewrite/rewrites.h"
#include "planner/vector/node.h"

extern "C" {
#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_oper.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
}

namespace colonnade::planner {
namespace {

// `inner = outer`, between a column of the subquery and one of the query around it.
struct Correlation {
  OpExpr* comparison;
  int inner_side;

  Expr* inner() const { return items<Expr>(comparison->args)[inner_side]; }
  Expr* outer() const { return items<Expr>(comparison->args)[1 - inner_side]; }
};

bool is_column_of_level(Expr* node, Index level) {
  node = exec::without_relabeling(node);
  return IsA(node, Var) && castNode(Var, node)->varlevelsup == level && castNode(Var, node)->varattno > 0;
}

// How to group by the inner column so that no outer value equals two groups. Null if there is no such way.
SortGroupClause* grouping_for(const Correlation& correlation) {
  Node* inner = as_node(correlation.inner());
  const Oid op = correlation.comparison->opno;
  SortGroupClause* clause = makeNode(SortGroupClause);
  get_sort_group_operators(exprType(inner), false, false, false, &clause->sortop, &clause->eqop, nullptr,
                           &clause->hashable);
  const bool agrees = clause->hashable && op_hashjoinable(op, exprType(inner)) && op_strict(op) &&
                      equality_ops_are_compatible(op, clause->eqop) &&
                      exprCollation(inner) == correlation.comparison->inputcollid;
  return agrees ? clause : nullptr;
}

std::optional<Correlation> as_correlation(Node* condition) {
  if (!IsA(condition, OpExpr) || list_length(castNode(OpExpr, condition)->args) != 2) return std::nullopt;
  for (const int side : {0, 1}) {
    const Correlation correlation{castNode(OpExpr, condition), side};
    if (is_column_of_level(correlation.inner(), 0) && is_column_of_level(correlation.outer(), 1) &&
        grouping_for(correlation) != nullptr) {
      return correlation;
    }
  }
  return std::nullopt;
}

bool only_filters_and_aggregates(const Query& query) {
  return query.groupClause == NIL && query.groupingSets == NIL && query.havingQual == nullptr &&
         query.setOperations == nullptr && !query.hasWindowFuncs && !query.hasTargetSRFs && !query.hasSubLinks &&
         query.cteList == NIL && query.limitCount == nullptr && query.limitOffset == nullptr &&
         query.sortClause == NIL && query.distinctClause == NIL && query.rowMarks == NIL;
}

// All of it may be computed, though no outer row asks for that.
bool is_harmless(const RangeTblEntry& entry, const Scope& scope) {
  if (entry.rtekind == RTE_JOIN) return true;
  if (entry.rtekind == RTE_RELATION) return entry.tablesample == nullptr && entry.securityQuals == NIL;
  const Scope source = definition_of(entry, scope);
  if (source.query == nullptr || source.query->commandType != CMD_SELECT) return false;
  const auto is_same_cte = [&](const RangeTblEntry* other) {
    return cte_of(*other, *scope.outer) == cte_of(entry, scope);
  };
  const bool is_stored = source_of(entry, scope).query == nullptr;
  return (is_stored && std::ranges::any_of(items<RangeTblEntry>(scope.outer->query->rtable), is_same_cte)) ||
         !is_risky(*source.outer, source.query);
}

Node* without_aggregates(Node* node, void* /*context*/) {
  return node == nullptr || IsA(node, Aggref) ? nullptr
                                              : expression_tree_mutator_impl(node, without_aggregates, nullptr);
}

// Only its WHERE and its aggregates' arguments may use the outer row.
bool is_correlated_simply(Query& query) {
  Query rest = query;
  rest.jointree = makeFromExpr(query.jointree->fromlist, nullptr);
  rest.targetList = castNode(List, without_aggregates(as_node(query.targetList), nullptr));
  return !refers_outwards(&rest) && refers_outwards(&query) && !refers_outwards(&query, 2) &&
         !contain_aggs_of_level(as_node(&query), 1);
}

// A copy of a subquery that gives one row of aggregates, and depends on the outer row only by equalities. For EXISTS,
// it counts. Null if there is none.
//
// The join evaluates the subquery's expressions also for rows that no outer row asks for, and the outer row's key
// even where the subquery would not be reached.
Query* as_keyed_aggregates(const SubLink& link, const Scope& outer) {
  const bool is_exists = link.subLinkType == EXISTS_SUBLINK;
  Query* query = castNode(Query, link.subselect);
  if ((!is_exists && link.subLinkType != EXPR_SUBLINK) || (is_exists && query->hasAggs) ||
      !only_filters_and_aggregates(*query) || !may_read_our_tables({query, &outer}) ||
      contain_volatile_functions(as_node(query)))
    return nullptr;
  query = copy_of_node(query);
  if (is_exists) query->targetList = NIL;
  if (!is_exists && !query->hasAggs && !aggregate_only_row(*query)) return nullptr;
  const Scope scope{query, &outer};
  if (!is_correlated_simply(*query) ||
      !std::ranges::all_of(items<RangeTblEntry>(query->rtable),
                           [&](const RangeTblEntry* entry) { return is_harmless(*entry, scope); }) ||
      is_risky(scope, list_of({query->jointree, pull_var_clause(as_node(query->targetList), PVC_INCLUDE_AGGREGATES)})))
    return nullptr;

  const auto is_otherwise_correlated = [](Node* condition) {
    return refers_outwards(condition) && !as_correlation(condition);
  };
  const auto needs_domain = [&] {
    return refers_outwards(query->targetList) ||
           std::ranges::any_of(items<Node>(conjuncts_of(query->jointree->quals)), is_otherwise_correlated);
  };
  if (needs_domain()) {
    query = with_domain(*query, outer);
    if (query == nullptr || needs_domain()) return nullptr;
  } else if (is_exists) {
    query->hasAggs = true;
    add_output(*query, aggregate_call(F_COUNT_, INT8OID, nullptr));
  }
  if (is_exists) {
    Expr*& count = items<TargetEntry>(query->targetList)[0]->expr;
    count = exec::call_of(F_INT8GT, BOOLOID, {count, bigint_constant(0)});
  }
  return query;
}

// Turns one subquery into the right side of a left join.
class JoinMaker {
 public:
  JoinMaker(Query& outer, Query& inner) : outer_(outer), inner_(inner), index_(list_length(outer.rtable) + 1) {}

  // Returns what takes the subquery's place.
  Node* run() {
    Expr* result = items<TargetEntry>(std::exchange(inner_.targetList, NIL))[0]->expr;
    List* own_conditions = NIL;
    List* join_conditions = NIL;
    for (Node* condition : items<Node>(conjuncts_of(inner_.jointree->quals))) {
      if (const auto correlation = as_correlation(condition)) {
        join_conditions = lappend(join_conditions, group_by(*correlation));
      } else {
        own_conditions = lappend(own_conditions, condition);
      }
    }
    inner_.jointree->quals = own_conditions == NIL ? nullptr : as_node(make_ands_explicit(own_conditions));
    Node* value = with_columns_for_aggregates(as_node(result), this);
    join(as_node(make_ands_explicit(join_conditions)));
    return value;
  }

 private:
  int join_index() const { return index_ + 1; }

  Var* add_column(Expr* expression, const char* name) {
    return makeVarFromTargetEntry(index_, add_output(inner_, expression, name));
  }

  // Returns the condition for the join.
  OpExpr* group_by(const Correlation& correlation) {
    SortGroupClause* clause = grouping_for(correlation);
    Var* key = add_column(correlation.inner(), "key");
    clause->tleSortGroupRef = llast_node(TargetEntry, inner_.targetList)->ressortgroupref = key->varattno;
    inner_.groupClause = lappend(inner_.groupClause, clause);
    outer_key_ = correlation.outer();
    castNode(Var, exec::without_relabeling(outer_key_))->varlevelsup = 0;
    changeable_items<Var>(correlation.comparison->args)[correlation.inner_side] = key;
    return correlation.comparison;
  }

  // CASE WHEN outer_key IS NOT NULL THEN column END, which is just the column. But the planner would test a condition
  // on the column alone before the join, where it might fail for a group that no outer row asks for.
  Expr* after_join(Var* column) const {
    column->varnullingrels = bms_make_singleton(join_index());
    return exec::choice_of(exec::null_test(outer_key_, IS_NOT_NULL), &column->xpr,
                           &makeNullConst(column->vartype, column->vartypmod, column->varcollid)->xpr);
  }

  // Of no rows, a count is 0 and the engine's other aggregates are NULL.
  static Node* with_columns_for_aggregates(Node* node, void* context) {
    if (node == nullptr || !IsA(node, Aggref))
      return expression_tree_mutator_impl(node, with_columns_for_aggregates, context);
    auto& maker = *static_cast<JoinMaker*>(context);
    Aggref* call = castNode(Aggref, node);
    Expr* column = maker.after_join(maker.add_column(&call->xpr, get_func_name(call->aggfnoid)));
    const auto function = exec::AggregateFunction::of(call);
    if (!function || !function->is_count) return as_node(column);
    CoalesceExpr* count = makeNode(CoalesceExpr);
    count->coalescetype = INT8OID;
    count->args = list_of({column, bigint_constant(0)});
    count->location = -1;
    return as_node(count);
  }

  void join(Node* condition) {
    Node* groups = reference_to(add_subquery(outer_, &inner_));
    RangeTblEntry* entry = makeNode(RangeTblEntry);
    entry->rtekind = RTE_JOIN;
    entry->jointype = JOIN_LEFT;
    entry->eref = makeAlias("unnamed_join", NIL);
    add_entry(outer_, entry);
    JoinExpr* left_join = makeNode(JoinExpr);
    left_join->jointype = JOIN_LEFT;
    left_join->larg = as_node(makeFromExpr(outer_.jointree->fromlist, nullptr));
    left_join->rarg = groups;
    left_join->quals = condition;
    left_join->rtindex = join_index();
    outer_.jointree->fromlist = list_of({left_join});
  }

  Query& outer_;
  Query& inner_;
  int index_;  // The subquery's, in the outer range table.
  Expr* outer_key_ = nullptr;
};

// A subquery that can become a join.
struct Candidate {
  Node* place;  // The expression that goes.
  SubLink* link;
  Query* aggregates;  // Null for NOT IN.
};

struct Replacement {
  Query* query;
  std::span<const Candidate> candidates;
};

Node* with_joins(Node* node, void* context) {
  const Replacement& replacement = *static_cast<Replacement*>(context);
  const auto found = std::ranges::find(replacement.candidates, node, &Candidate::place);
  if (found == replacement.candidates.end()) return expression_tree_mutator_impl(node, with_joins, context);
  return found->aggregates == nullptr ? as_anti_joins(*found->link)
                                      : JoinMaker(*replacement.query, *found->aggregates).run();
}

// Users count on the order of a sorted subquery in FROM, which a join would lose.
bool reads_sorted_rows(const Scope& scope) {
  const List* from = scope.query->jointree->fromlist;
  if (list_length(from) != 1 || !IsA(linitial(from), RangeTblRef)) return false;
  const Scope source = definition_of(*rt_fetch(linitial_node(RangeTblRef, from)->rtindex, scope.query->rtable), scope);
  check_stack_depth();
  return source.query != nullptr && (source.query->sortClause != NIL || reads_sorted_rows(source));
}

// Above a grouping, the join's columns would not be there.
List* expressions_over_rows(const Scope& scope) {
  const Query& query = *scope.query;
  const bool is_grouped =
      query.hasAggs || query.groupClause != NIL || query.groupingSets != NIL || query.havingQual != nullptr;
  List* expressions = list_of({query.jointree->quals});
  // PostgreSQL computes a costly output after the sort, and so only for the rows that a LIMIT takes.
  const bool may_postpone = query.sortClause != NIL && (query.limitCount != nullptr || scope.outer != nullptr);
  for (TargetEntry* output : items<TargetEntry>(is_grouped ? NIL : query.targetList)) {
    if (!may_postpone || output->ressortgroupref != 0 || !is_risky(scope, output))
      expressions = lappend(expressions, output);
  }
  if (List** keys = pg::grouping_expressions_of(query)) expressions = lappend(expressions, *keys);
  exec::any_node(is_grouped ? query.targetList : NIL, [&](Node* node) {
    if (IsA(node, Aggref) && castNode(Aggref, node)->agglevelsup == 0)
      expressions = lappend(expressions, list_of({castNode(Aggref, node)->args, castNode(Aggref, node)->aggfilter}));
    return false;
  });
  return expressions;
}

void find_candidates(const Scope& scope, Choice& choice, pg::Array<Candidate>& found) {
  const Query& query = *scope.query;
  if (!query.hasSubLinks || query.commandType != CMD_SELECT || query.rowMarks != NIL) return;
  if (reads_sorted_rows(scope) && (query.sortClause == NIL || query.hasAggs || query.hasWindowFuncs)) return;
  List* left_alone = NIL;
  for (Node* condition : items<Node>(conjuncts_of(query.jointree->quals))) {
    Node* test = is_notclause(condition) ? as_node(get_notclausearg(condition)) : condition;
    if (IsA(test, SubLink) && castNode(SubLink, test)->subLinkType == EXISTS_SUBLINK)
      left_alone = lappend(left_alone, test);
    SubLink* link = subquery_of_not_in(condition, scope);
    if (link != nullptr && choice.takes()) found.push_back({condition, link, nullptr});
  }
  exec::any_node(expressions_over_rows(scope), [&](Node* node) {
    Query* aggregates = IsA(node, SubLink) && !list_member_ptr(left_alone, node)
                            ? as_keyed_aggregates(*castNode(SubLink, node), scope)
                            : nullptr;
    if (aggregates != nullptr && choice.takes()) found.push_back({node, castNode(SubLink, node), aggregates});
    return false;
  });
}

}  // namespace

void join_subqueries(Query* statement, Choice& choice) {
  const bool had_changes = choice.has_changes;
  pg::Array<Candidate> candidates;
  for_each_query(statement, [&](const Scope& scope) { find_candidates(scope, choice, candidates); });
  if (candidates.empty()) return;

  List* links = NIL;
  for (const Candidate& candidate : candidates) links = lappend(links, candidate.link);
  bool is_safe = true;
  for_each_query(statement, [&](const Scope& scope) { is_safe = is_safe && !could_lose_guard(scope, links); });
  if (!is_safe) {
    choice.has_changes = had_changes;
    return;
  }
  for_each_query(statement, [&](const Scope& scope) {
    Query& query = *scope.query;
    if (!query.hasSubLinks || query.commandType != CMD_SELECT) return;
    Replacement replacement{&query, candidates};
    query.jointree->quals = with_joins(query.jointree->quals, &replacement);
    query.targetList = castNode(List, with_joins(as_node(query.targetList), &replacement));
    if (List** keys = pg::grouping_expressions_of(query))
      *keys = castNode(List, with_joins(as_node(*keys), &replacement));
  });
}

}  // namespace colonnade::planner
