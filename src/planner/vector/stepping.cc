#include "planner/vector/stepping.h"

#include "exec/kernels/kernel.h"
#include "interchange/wrapper/table_options.h"
#include "pg/table_kind.h"
#include "planner/vector/substitution.h"

extern "C" {
#include "catalog/pg_class_d.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
}

namespace colonnade::planner {
namespace {

bool may_stop_early(const PlannerInfo* root) {
  const Query& query = *root->parse;
  return query.commandType != CMD_SELECT ||
         (root->tuple_fraction > 0 && !query.hasAggs && root->query_pathkeys == NIL && query.groupClause == NIL);
}

bool lacks_kernel(Oid function, void* /*context*/) { return !exec::find_kernel(function); }

}  // namespace

bool needs_interpreter(Node* node) {
  if (exec::own_hazard(node) < exec::Hazard::kErrors || !contain_var_clause(node)) return false;
  if (IsA(node, OpExpr) || IsA(node, FuncExpr)) return check_functions_in_node(node, lacks_kernel, nullptr);
  return IsA(node, SubPlan) ? !castNode(SubPlan, node)->useHashTable : !IsA(node, MinMaxExpr);
}

bool gives_whole_batches(const Plan& rows, const List* subplans) {
  return is_vector_plan(&rows) && rows.plan_rows >= kLeastSubstitutedRows &&
         exec::hazard_of(rows, subplans) != exec::Hazard::kEffects &&
         !exec::any_node(list_of({rows.targetlist, rows.qual}), needs_interpreter);
}

bool comes_row_by_row(PlannerInfo* root, const RelOptInfo* input) {
  if (!may_stop_early(root)) return false;
  for (int index = -1; (index = bms_next_member(input->relids, index)) >= 0;) {
    const RelOptInfo* rel = root->simple_rel_array[index];  // Null for an outer join.
    if (rel == nullptr || rel->baserestrictinfo == NIL) continue;
    List* conditions = extract_actual_clauses(rel->baserestrictinfo, false);
    const exec::Hazard hazard = exec::hazard_of(conditions, root->glob->subplans);
    if (hazard == exec::Hazard::kNone) continue;
    const RangeTblEntry* table = root->simple_rte_array[index];
    const bool has_vectors = table->rtekind != RTE_RELATION || table->relkind == RELKIND_PARTITIONED_TABLE ||
                             pg::is_colonnade(table->relid) || interchange::is_file_table(table->relid);
    if (!has_vectors || hazard == exec::Hazard::kEffects || exec::any_node(conditions, needs_interpreter)) return true;
  }
  return false;
}

}  // namespace colonnade::planner
