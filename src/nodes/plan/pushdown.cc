#include "nodes/plan/pushdown.h"

#include <string_view>
#include <utility>

#include "nodes/collation.h"
#include "nodes/moved_partition.h"
#include "nodes/other_writes.h"
#include "nodes/plan/guards.h"
#include "nodes/plan/join_keys.h"
#include "nodes/plan/ready_scan.h"
#include "nodes/plan/sendable.h"
#include "nodes/plan/wire_form.h"
#include "nodes/sample.h"
#include "nodes/shape.h"
#include "pg/boundary.h"

extern "C" {
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/inherit.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/prep.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
}

namespace colonnade::nodes {
namespace {

Oid table_of(PlannerInfo* root, const RelOptInfo* rel) { return planner_rt_fetch(rel->relid, root)->relid; }

// Row-level security, or a security barrier that is being updated.
bool hides_rows(const PlannerInfo* root, const RelOptInfo* rel) {
  return rel->baserestrict_min_security < root->qual_security_level;
}

LockWaitPolicy wait_policy(PlannerInfo* root, const RelOptInfo* rel) {
  const PlanRowMark* mark = get_plan_rowmark(root->rowMarks, rel->relid);
  return mark != nullptr ? mark->waitPolicy : LockWaitBlock;
}

// Whether test(rel) holds for one of the moved partitions among `relids`.
template <class Test>
bool any_moved(PlannerInfo* root, Relids relids, Test test) {
  for (int index = -1; (index = bms_next_member(relids, index)) >= 0;) {
    RelOptInfo* rel = root->simple_rel_array[index];  // Null for an outer join.
    if (rel != nullptr && is_moved(table_of(root, rel)) && test(rel)) return true;
  }
  return false;
}

template <class Test>
bool sorts_by_any(List* keys, Test test) {
  foreach_node(PathKey, key, keys) {
    foreach_node(EquivalenceMember, member, key->pk_eclass->ec_members) {
      if (test(member->em_expr)) return true;
    }
  }
  return false;
}

bool orders_text(List* keys) {
  return std::ranges::any_of(items<PathKey>(keys),
                             [](const PathKey* key) { return OidIsValid(key->pk_eclass->ec_collation); }) ||
         sorts_by_any(keys, [](Expr* key) { return depends_on_collation(reinterpret_cast<Node*>(key)); });
}

bool order_could_leak(List* keys) {
  return sorts_by_any(keys, [](Expr* key) { return contain_leaked_vars(reinterpret_cast<Node*>(key)); });
}

// Whether sorting on the node could raise an error for a row that the conditions rule out. For min() and max(), the
// planner adds the condition that the key is not NULL, which may be tested first.
bool order_could_fail(PlannerInfo* root, RelOptInfo* rel, Oid table, List* keys) {
  const auto tests_key = [](const RestrictInfo* condition) {
    return IsA(condition->clause, NullTest) && needs_guards(condition->clause);
  };
  return sorts_by_any(keys, [](Expr* key) { return needs_guards(key); }) &&
         (conditions_kept_here(root, rel, table, rel->baserestrictinfo) != NIL ||
          (list_length(rel->baserestrictinfo) > 1 &&
           std::ranges::any_of(items<RestrictInfo>(rel->baserestrictinfo), tests_key)));
}

// Whether a condition that joins the table can fail. In a scan's query it would have no guards.
bool has_fallible_join_condition(PlannerInfo* root, const RelOptInfo* rel) {
  if (std::ranges::any_of(items<RestrictInfo>(rel->joininfo), needs_guards, &RestrictInfo::clause)) return true;
  for (int index = -1; (index = bms_next_member(rel->eclass_indexes, index)) >= 0;) {
    const List* members = items<EquivalenceClass>(root->eq_classes)[index]->ec_members;
    if (std::ranges::any_of(items<EquivalenceMember>(members), needs_guards, &EquivalenceMember::em_expr)) return true;
  }
  return false;
}

// A node orders a join's conditions as this server would, if it gets them all and they have no parameters. For a semi
// join with a condition that stays here, postgres_fdw asks for columns that its query doesn't have.
bool is_unsafe_to_send_join(PlannerInfo* root, const RelOptInfo* join, JoinType type, List* conditions) {
  const bool has_guards = list_length(conditions) > 1 &&
                          std::ranges::any_of(items<RestrictInfo>(conditions), needs_guards, &RestrictInfo::clause);
  if (!has_guards && type != JOIN_SEMI) return false;
  const bool has_parameters =
      exec::any_node(extract_actual_clauses(conditions, false), [](Node* node) { return IsA(node, Param); });
  return any_moved(root, join->relids, [&](RelOptInfo* rel) {
    return (has_guards && has_parameters) ||
           (rel->fdw_private != nullptr && conditions_kept_here(root, rel, table_of(root, rel), conditions) != NIL);
  });
}

bool query_depends_on_collation(const PlannerInfo* root) {
  const Query* query = root->parse;
  return orders_text(root->query_pathkeys) || orders_text(root->sort_pathkeys) ||
         depends_on_collation(reinterpret_cast<Node*>(query->jointree)) ||
         depends_on_collation(reinterpret_cast<Node*>(query->targetList)) || depends_on_collation(query->havingQual);
}

bool query_could_differ_on_node(PlannerInfo* root, Relids relids) {
  return query_depends_on_collation(root) &&
         any_moved(root, relids, [&](const RelOptInfo* rel) { return !node_sorts_alike(root, *rel); });
}

// Calls plan() while the conditions that must stay here are inside COALESCE, which postgres_fdw never sends. Even if
// the policy is sent too, the node would be free to test the user's condition first.
template <class Plan>
void keeping_conditions_here(PlannerInfo* root, RelOptInfo* rel, List* conditions, Plan plan) {
  List* kept = NIL;
  if (IS_SIMPLE_REL(rel) && is_moved(table_of(root, rel))) {
    foreach_node(RestrictInfo, condition, conditions) {
      if (restriction_is_securely_promotable(condition, rel) &&
          (!depends_on_collation(reinterpret_cast<Node*>(condition->clause)) || node_sorts_alike(root, *rel))) {
        continue;
      }
      // Cached now, so that the estimate is that of the condition itself.
      clause_selectivity(root, reinterpret_cast<Node*>(condition), 0, JOIN_INNER, nullptr);
      condition->clause = never_sent(condition->clause);
      kept = lappend(kept, condition);
    }
  }
  plan();
  foreach_node(RestrictInfo, condition, kept) {
    condition->clause = static_cast<Expr*>(linitial(castNode(CoalesceExpr, condition->clause)->args));
  }
}

void estimate_size(PlannerInfo* root, RelOptInfo* rel, Oid table) {
  const TableSampleClause* sample = planner_rt_fetch(rel->relid, root)->tablesample;
  if (sample != nullptr && is_moved(table)) {
    rel->baserestrictinfo = lappend(rel->baserestrictinfo, sampling_condition(root, rel, sample));
  }
  if (!is_moved(table)) return stock().GetForeignRelSize(root, rel, table);
  filter_by_join_keys(root, rel);
  make_conditions_sendable(root, rel);
  keeping_conditions_here(root, rel, rel->baserestrictinfo, [&] { get_foreign_rel_size(root, rel, table); });
}

void add_scan_paths(PlannerInfo* root, RelOptInfo* rel, Oid table) {
  List* order = root->query_pathkeys;
  List* joins = rel->joininfo;
  const bool has_equality_joins = rel->has_eclass_joins;
  if (is_moved(table)) {
    const bool hides = hides_rows(root, rel);
    if ((hides && order_could_leak(order)) || order_could_fail(root, rel, table, order) ||
        (orders_text(order) && !node_sorts_alike(root, *rel))) {
      root->query_pathkeys = NIL;
    }
    // With use_remote_estimate, joins give it further conditions and orders to send.
    if (hides || ((joins != NIL || has_equality_joins) &&
                  (has_fallible_join_condition(root, rel) || !node_sorts_alike(root, *rel)))) {
      rel->joininfo = NIL;
      rel->has_eclass_joins = false;
    }
  }
  stock().GetForeignPaths(root, rel, table);
  root->query_pathkeys = order;
  rel->joininfo = joins;
  rel->has_eclass_joins = has_equality_joins;
}

ForeignScan* make_plan(PlannerInfo* root, RelOptInfo* rel, Oid table, ForeignPath* path, List* targets,
                       List* conditions, Plan* outer_plan) {
  ForeignScan* scan = ready_scan(*path, targets);
  if (scan != nullptr) return scan;
  // The table's own conditions are already divided, but not those of a lateral join.
  keeping_conditions_here(root, rel, list_difference_ptr(conditions, rel->baserestrictinfo),
                          [&] { scan = get_foreign_plan(root, rel, table, path, targets, conditions, outer_plan); });
  if (!IS_SIMPLE_REL(rel) || wait_policy(root, rel) == LockWaitBlock || !is_moved(table)) return scan;
  char*& query = statement_of(*scan);
  if (const std::string_view text = query; text.ends_with(" FOR UPDATE") || text.ends_with(" FOR SHARE")) {
    query = psprintf("%s %s", query, wait_policy(root, rel) == LockWaitSkip ? "SKIP LOCKED" : "NOWAIT");
  }
  return scan;
}

void add_join_paths(PlannerInfo* root, RelOptInfo* join, RelOptInfo* outer, RelOptInfo* inner, JoinType type,
                    JoinPathExtraData* extra) {
  const bool needs_own_scan = any_moved(root, join->relids, [&](const RelOptInfo* rel) {
    return hides_rows(root, rel) || wait_policy(root, rel) != LockWaitBlock;
  });
  if (needs_own_scan || query_could_differ_on_node(root, join->relids) ||
      is_unsafe_to_send_join(root, join, type, extra->restrictlist))
    return;
  stock().GetForeignJoinPaths(root, join, outer, inner, type, extra);
}

void add_upper_paths(PlannerInfo* root, UpperRelationKind stage, RelOptInfo* input, RelOptInfo* output, void* extra) {
  const auto having = items<Expr>(castNode(List, root->parse->havingQual));
  const bool may_lose_guards = having.size() > 1 && std::ranges::any_of(having, needs_guards);
  // A later stage has no relids, and follows only a stage that was sent.
  const bool needs_own_scan = any_moved(root, input->relids, [&](const RelOptInfo* rel) {
    // Once the node knows the parameters, it may find that HAVING needs no aggregate, and test it before the policy.
    return wait_policy(root, rel) != LockWaitBlock || (hides_rows(root, rel) && !having.empty()) || may_lose_guards;
  });
  if (needs_own_scan || query_could_differ_on_node(root, input->relids)) return;
  stock().GetForeignUpperPaths(root, stage, input, output, extra);
}

bool plan_direct_modify(PlannerInfo* root, ModifyTable* plan, Index target, int subplan) {
  const Oid table = planner_rt_fetch(target, root)->relid;
  if (plan->operation != CMD_INSERT && is_moved(table) && has_other_writes(root, plan)) return false;
  if (plan->operation == CMD_UPDATE && is_moved(table)) {
    RelOptInfo* rel = find_base_rel(root, static_cast<int>(target));
    if (bms_overlap(get_rel_all_updated_cols(root, rel), columns_checked_only_here(table))) return false;
    if (depends_on_collation(reinterpret_cast<Node*>(root->parse->targetList)) && !node_sorts_alike(root, *rel))
      return false;
  }
  return stock().PlanDirectModify(root, plan, target, subplan);
}

}  // namespace

void limit_pushdown(FdwRoutine& routine) {
  routine.GetForeignRelSize = kCallback<estimate_size>;
  routine.GetForeignPaths = kCallback<add_scan_paths>;
  routine.GetForeignPlan = kCallback<make_plan>;
  routine.GetForeignJoinPaths = kCallback<add_join_paths>;
  routine.GetForeignUpperPaths = kCallback<add_upper_paths>;
  routine.PlanDirectModify = kCallback<plan_direct_modify>;
}

}  // namespace colonnade::nodes
