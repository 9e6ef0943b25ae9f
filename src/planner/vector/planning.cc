#include "planner/vector/planning.h"

#include "pg/boundary.h"
#include "planner/estimate/columns.h"
#include "planner/estimate/joins.h"
#include "planner/estimate/paths.h"
#include "planner/path_placement.h"
#include "planner/rewrite/rewrites.h"
#include "planner/rollup_match.h"
#include "planner/vector/cost.h"
#include "planner/vector/node.h"
#include "planner/vector/row_identity.h"
#include "planner/vector/substitution.h"

extern "C" {
#include "jit/jit.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/plancat.h"
#include "optimizer/planner.h"
#include "utils/guc.h"
}

namespace colonnade::planner {
namespace {

bool vectorize = true;
Planning current;

planner_hook_type next_planner = nullptr;
get_relation_info_hook_type next_relation_hook = nullptr;
set_rel_pathlist_hook_type next_scan_hook = nullptr;
set_join_pathlist_hook_type next_join_hook = nullptr;
create_upper_paths_hook_type next_upper_hook = nullptr;

bool is_for_cursor(int options) { return (options & (CURSOR_OPT_FAST_PLAN | CURSOR_OPT_SCROLL)) != 0; }

// A row that a stock scan hands straight to an INSERT shows a policy the system columns that it had in its source.
bool has_policy_on_system_columns(const Query& query) {
  auto* checks = reinterpret_cast<Node*>(query.withCheckOptions);
  const auto is_system_column = [](Node* node) { return IsA(node, Var) && castNode(Var, node)->varattno < 0; };
  const auto has_one = [](const CommonTableExpr* cte) {
    return has_policy_on_system_columns(*castNode(Query, cte->ctequery));
  };
  return (checks != nullptr && std::ranges::any_of(items<Node>(pull_vars_of_level(checks, 0)), is_system_column)) ||
         (query.hasModifyingCTE && std::ranges::any_of(items<CommonTableExpr>(query.cteList), has_one));
}

struct Outcome {
  PlannedStmt* plan;
  Planning planning;
};

// Not server-style: planning can nest, and the outer state must come back after an error too.
Outcome plan_as_written(Query* query, const char* text, int options, ParamListInfo parameters) {
  const struct Restore {
    Planning outer = std::exchange(current, {});
    ~Restore() { current = outer; }
  } restore;
  current.is_cursor = is_for_cursor(options);
  PlannedStmt* plan = pg_call([&] {
    current.has_policy_on_system_columns = has_policy_on_system_columns(*query);
    return (next_planner != nullptr ? next_planner : standard_planner)(query, text, options, parameters);
  });
  if (current.has_vector_plan) {
    plan->jitFlags = PGJIT_NONE;  // Compiling would take longer than the little that is left to the interpreter.
    // A cursor can move backwards over a Sort, and locked rows may be checked again.
    pg_call([plan] { finish_vector_plan(*plan, !current.is_cursor && plan->rowMarks == NIL); });
  }
  return {plan, current};
}

// All rewrites are tried together. In a statement that is long enough to pay for more planning, each is then tried the
// other way.
PlannedStmt* plan_statement(Query* query, const char* text, int options, ParamListInfo parameters) {
  constexpr int kMaxTriedSingly = 6;
  constexpr double kLongTime = 20'000'000;
  // A cursor over a join could not serve WHERE CURRENT OF.
  int count = vectorize && !is_for_cursor(options) ? count_rewrites(query) : 0;
  const auto* original = count > 0 ? copy_of_node(query) : nullptr;
  const Outcome written = plan_as_written(query, text, options, parameters);
  if (count == 0 || !written.planning.has_vector_scan) return written.plan;

  PlannedStmt* best = written.plan;
  const Cost written_cost = full_cost_of(*best);
  Cost lowest = written_cost;
  uint64_t best_choice = 0;
  const auto consider = [&](uint64_t taken) {
    Choice choice{.taken = taken,
                  .written_cost = written_cost,
                  .aggregates_multiplied_rows = written.planning.aggregates_multiplied_rows};
    Query* other = rewritten(original, choice);
    if (taken == UINT64_MAX) count = choice.offered;
    if (other == nullptr) return;
    const Outcome outcome = plan_as_written(other, text, options, parameters);
    const Cost cost = full_cost_of(*outcome.plan);
    if (cost >= lowest || !(outcome.planning.has_vector_plan || choice.suits_any_plan)) return;
    best = outcome.plan;
    lowest = cost;
    best_choice = taken;
  };
  consider(UINT64_MAX);
  for (int i = 0; count > 1 && i < std::min(count, kMaxTriedSingly) && lowest > nanoseconds(kLongTime); ++i)
    consider(best_choice ^ uint64_t{1} << i);
  return best;
}

bool only_reads(const PlannerInfo* root) { return !changes_rows(root) && root->rowMarks == NIL; }

// Above the scans and joins of a SELECT that locks its rows, there would be sorts that must not drop any.
bool may_have_vector_scans(const PlannerInfo* root) {
  return root->parse->rowMarks == NIL && !current.has_policy_on_system_columns;
}

// Null for a path that is not made of vector nodes.
Path* shallow_copy(const Path* path) {
  const size_t size = IsA(path, CustomPath)         ? sizeof(CustomPath)
                      : IsA(path, AppendPath)       ? sizeof(AppendPath)
                      : IsA(path, SubqueryScanPath) ? sizeof(SubqueryScanPath)
                      : IsA(path, Path)             ? sizeof(Path)
                                                    : 0;
  return size == 0 || !yields_batches(path) ? nullptr : static_cast<Path*>(memcpy(palloc(size), path, size));
}

// The genetic optimizer tries joins in memory that it then frees.
void remember_if_last(PlannerInfo* root, const RelOptInfo* rel) {
  const bool may_be_last = IS_UPPER_REL(rel) || bms_equal(rel->relids, root->all_query_rels);
  if (!may_be_last || root->parse->sortClause == NIL || CurrentMemoryContext != root->planner_cxt) return;
  List* copies = NIL;
  for (Path* path : items<Path>(rel->pathlist)) {
    if (Path* copy = shallow_copy(path)) copies = lappend(copies, copy);
  }
  if (Path* best = cheapest_input(root, copies)) current.last_inputs = lcons(best, current.last_inputs);
}

void note_relation(PlannerInfo* root, Oid table, bool has_children, RelOptInfo* rel) {
  if (next_relation_hook != nullptr) next_relation_hook(root, table, has_children, rel);
  // CREATE INDEX and CLUSTER ask about a table without a query.
  if (!vectorize || rel->reloptkind != RELOPT_BASEREL || root->parse->jointree == nullptr) return;
  const std::optional<RollupUse> use = rel->indexlist != NIL ? use_rollup(root, rel) : std::nullopt;
  if (use) current.rollup_uses = lappend(current.rollup_uses, pg::make<RollupUse>(CurrentMemoryContext, *use));
  for (const Var* column : items<Var>(use ? NIL : document_columns_of(root, *rel))) {
    place_paths(root, *rel, *column);
    offer_path_statistics(root, rel, *column);
  }
}

void add_scan_paths(PlannerInfo* root, RelOptInfo* rel, Index index, RangeTblEntry* table) {
  if (next_scan_hook != nullptr) next_scan_hook(root, rel, index, table);
  if (!vectorize || !may_have_vector_scans(root)) return;
  for (const NodeKind* kind : node_kinds()) {
    if (kind->steps.offer_scan != nullptr) kind->steps.offer_scan(root, rel, table);
  }
  if (!current.has_vector_scan) return;
  if (std::cmp_equal(index, root->parse->resultRelation)) name_row_identity(root, rel);
  remember_if_last(root, rel);
  if (bms_prev_member(root->all_baserels, -1) == static_cast<int>(index)) estimate_joins(root);
}

void add_join_paths(PlannerInfo* root, RelOptInfo* joined, RelOptInfo* outer, RelOptInfo* inner, JoinType type,
                    JoinPathExtraData* extra) {
  if (next_join_hook != nullptr) next_join_hook(root, joined, outer, inner, type, extra);
  if (!current.has_vector_scan || !may_have_vector_scans(root)) return;
  correct_join(root, joined, outer, inner, *extra);
  for (const NodeKind* kind : node_kinds()) {
    if (kind->steps.offer_join != nullptr) kind->steps.offer_join(root, joined, outer, inner, type, *extra);
  }
  remember_if_last(root, joined);
}

bool multiplies_rows(const PlannerInfo* root, const RelOptInfo& joined) {
  constexpr double kGrowth = 3;
  constexpr double kLeastRows = 100'000;
  double most = kLeastRows / kGrowth;
  for (int i = -1; (i = bms_next_member(root->all_baserels, i)) >= 0;)
    most = std::max(most, root->simple_rel_array[i]->rows);
  return joined.rows > kGrowth * most;
}

void add_upper_paths(PlannerInfo* root, UpperRelationKind stage, RelOptInfo* input, RelOptInfo* output, void* extra) {
  if (next_upper_hook != nullptr) next_upper_hook(root, stage, input, output, extra);
  if (!current.has_vector_scan || !only_reads(root) || IS_OTHER_REL(output)) return;
  if (stage == UPPERREL_GROUP_AGG && multiplies_rows(root, *input)) current.aggregates_multiplied_rows = true;
  if (stage == UPPERREL_FINAL) estimate_set_operation(*root->parse, *output);
  // PostgreSQL adds the calls of set-returning functions above the paths of these stages, but not of the others.
  if (root->parse->hasTargetSRFs && stage != UPPERREL_GROUP_AGG && stage != UPPERREL_WINDOW) return;
  for (const NodeKind* kind : node_kinds()) {
    if (kind->steps.offer_upper != nullptr) kind->steps.offer_upper(root, stage, input, output, extra);
  }
  if (stage == UPPERREL_GROUP_AGG || stage == UPPERREL_WINDOW || stage == UPPERREL_DISTINCT)
    remember_if_last(root, output);
}

}  // namespace

Path* serial_vector_path(PlannerInfo* root, const RelOptInfo* rel) {
  const auto paths = items<Path>(current.last_inputs);
  const auto found = std::ranges::find(paths, rel, &Path::parent);
  if (found == paths.end()) return nullptr;
  // The last scan or join gets the query's own expressions afterwards.
  return IS_UPPER_REL(rel) ? *found : &create_projection_path(root, (*found)->parent, *found, rel->reltarget)->path;
}

bool changes_rows(const PlannerInfo* root) {
  return root->parse->commandType != CMD_SELECT && root->parse->commandType != CMD_INSERT;
}

Planning& planning() { return current; }

void allow_vector_plans() { current.has_vector_scan = vectorize; }

void install_vector_plans() {
  DefineCustomBoolVariable("colonnade.vectorize", "Lets the planner use vector nodes for colonnade tables.", nullptr,
                           &vectorize, true, PGC_USERSET, GUC_EXPLAIN, nullptr, nullptr, nullptr);
  install_vector_nodes();
  install_reasons_against();
  install_statistics();
  install_path_statistics();
  next_planner = std::exchange(planner_hook, kCallback<plan_statement>);
  next_relation_hook = std::exchange(get_relation_info_hook, kCallback<note_relation>);
  next_scan_hook = std::exchange(set_rel_pathlist_hook, kCallback<add_scan_paths>);
  next_join_hook = std::exchange(set_join_pathlist_hook, kCallback<add_join_paths>);
  next_upper_hook = std::exchange(create_upper_paths_hook, kCallback<add_upper_paths>);
}

}  // namespace colonnade::planner
