#include "nodes/plan/subqueries.h"

#include "planner/vector/planning.h"

extern "C" {
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/subselect.h"
#include "parser/parse_relation.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
}

namespace colonnade::nodes {
namespace {

struct KnownResult {
  const PlannerInfo* root;
  SubLink* subquery;
  Expr* parameter;
};

Node* conditions_at(const RelOptInfo& rel, Index level) {
  List* conditions = NIL;
  for (const RestrictInfo* condition : items<RestrictInfo>(rel.baserestrictinfo)) {
    if (condition->security_level == level) conditions = lappend(conditions, copy_of_node(condition->clause));
  }
  return as_node(make_ands_explicit(conditions));
}

}  // namespace

bool can_stand_in_subquery(void* expression) {
  return !exec::any_node(expression,
                         [](Node* node) {
                           return IsA(node, PlaceHolderVar) || IsA(node, SubPlan) || IsA(node, AlternativeSubPlan) ||
                                  IsA(node, CurrentOfExpr) ||
                                  (IsA(node, Param) && castNode(Param, node)->paramkind == PARAM_MULTIEXPR);
                         }) &&
         !contain_volatile_functions(as_node(expression)) && !expression_returns_set(as_node(expression));
}

Query* reading(PlannerInfo* root, const RelOptInfo& rel, const Query* outline) {
  Query* query = copy_of_node(outline);
  RangeTblEntry* table = copy_of_node(planner_rt_fetch(rel.relid, root));
  table->securityQuals = NIL;
  for (Index level = 0; level < root->qual_security_level; ++level)
    table->securityQuals = lappend(table->securityQuals, conditions_at(rel, level));
  query->jointree->quals = conditions_at(rel, root->qual_security_level);
  List* expressions = list_of({query->targetList, query->jointree->quals, table->securityQuals});
  if (table->tablesample != nullptr || !can_stand_in_subquery(expressions)) return nullptr;
  ChangeVarNodes(as_node(expressions), int(rel.relid), 1, 0);

  if (table->perminfoindex > 0) {
    query->rteperminfos = list_of({copy_of_node(getRTEPermissionInfo(root->parse->rteperminfos, table))});
    table->perminfoindex = 1;
  } else {
    addRTEPermissionInfo(&query->rteperminfos, table)->checkAsUser = rel.userid;
  }
  RangeTblRef* reference = makeNode(RangeTblRef);
  reference->rtindex = 1;
  query->rtable = list_of({table});
  query->jointree->fromlist = list_of({reference});
  return query;
}

Expr* result_of(PlannerInfo* root, Query* subquery, SubLinkType kind) {
  // The search for a minimum by an index works on a copy of its query's state, and its plan has no place for a
  // subquery.
  if (root->parent_root != nullptr && root->join_domains == root->parent_root->join_domains) root = root->parent_root;
  SubLink* link = makeNode(SubLink);
  link->subLinkType = kind;
  link->subselect = as_node(subquery);
  link->location = -1;
  for (const KnownResult* known : items<KnownResult>(planner::planning().added_subqueries)) {
    if (known->root == root && equal(known->subquery, link)) return known->parameter;
  }
  auto* parameter = reinterpret_cast<Expr*>(SS_process_sublinks(root, as_node(link), false));
  List*& known = planner::planning().added_subqueries;
  known = lappend(known, pg::make<KnownResult>(CurrentMemoryContext, root, link, parameter));
  return parameter;
}

Query* query_for(List* expressions) {
  Query* query = makeNode(Query);
  query->commandType = CMD_SELECT;
  query->canSetTag = true;
  query->jointree = makeFromExpr(NIL, nullptr);
  for (Expr* expression : items<Expr>(expressions)) {
    const auto number = AttrNumber(list_length(query->targetList) + 1);
    query->targetList = lappend(query->targetList, makeTargetEntry(expression, number, psprintf("c%d", number), false));
  }
  return query;
}

}  // namespace colonnade::nodes
