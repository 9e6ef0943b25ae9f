#include "nodes/plan/summary_paths.h"

#include "nodes/collation.h"
#include "nodes/plan/local_stage.h"
#include "nodes/plan/ready_scan.h"
#include "nodes/plan/sendable.h"
#include "nodes/plan/wire_form.h"
#include "nodes/wrapper.h"
#include "planner/vector/planning.h"

extern "C" {
#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/tlist.h"
#include "parser/parse_oper.h"
#include "parser/parsetree.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"
}

namespace colonnade::nodes {
namespace {

// A node always summarizes, since sending a row costs far more than grouping it.
constexpr double kMostShareLeftHere = 0.5;
constexpr int kMostPartitionsInQuery = 64;

// Null if one of the keys can't be grouped.
Query* outline_for(PlannerInfo* root, RelOptInfo* rel, const Summary& summary) {
  const auto placeholders = items<PlaceHolderVar>(summary.placeholders);
  Query* query = query_for(rel->reltarget->exprs);
  for (TargetEntry* output : items<TargetEntry>(query->targetList)) {
    if (IsA(output->expr, PlaceHolderVar)) {
      const PlaceHolderVar& own = *castNode(PlaceHolderVar, output->expr);
      const auto part = std::ranges::find(placeholders, own.phid, &PlaceHolderVar::phid);
      output->expr = own.phexpr;
      if (part != placeholders.end()) {
        output->expr = for_partition(root, rel, items<Expr>(summary.calls)[part - placeholders.begin()]);
        query->hasAggs = true;
        continue;
      }
    }
    Node* key = as_node(output->expr);
    if (!summary.has_plain_keys && !exec::is_told_by_equality(exprType(key), exprTypmod(key), exprCollation(key)))
      return nullptr;
    SortGroupClause* clause = makeNode(SortGroupClause);
    get_sort_group_operators(exprType(key), false, false, false, &clause->sortop, &clause->eqop, nullptr,
                             &clause->hashable);
    if (!OidIsValid(clause->sortop)) return nullptr;
    clause->tleSortGroupRef = output->ressortgroupref = output->resno;
    query->groupClause = lappend(query->groupClause, clause);
  }
  if (query->groupClause == NIL) {
    // Without this, no rows would still make one.
    Expr* rows = &exec::aggregate_call(F_COUNT_, INT8OID, nullptr)->xpr;
    query->havingQual = as_node(exec::call_of(F_INT84GT, BOOLOID, {rows, exec::integer_constant(0)}));
  }
  return query->targetList != NIL && can_stand_in_subquery(query->targetList) ? query : nullptr;
}

void take_path(RelOptInfo* rel, Path* path) {
  rel->pathlist = list_of({path});
  rel->partial_pathlist = NIL;
  rel->rows = path->rows;
  planner::allow_vector_plans();
}

// postgres_fdw reads the grouping from the statement, so it is shown another. Null if it can't send this one.
Path* path_on_node(PlannerInfo* root, RelOptInfo* rel, const Query& outline) {
  Query query = *root->parse;
  query.targetList = outline.targetList;
  query.groupClause = outline.groupClause;
  query.groupingSets = NIL;
  query.hasAggs = true;
  PlannerInfo other = *root;
  other.parse = &query;
  other.processed_groupClause = query.groupClause;
  other.hasHavingQual = outline.havingQual != nullptr;

  RelOptInfo* grouped = makeNode(RelOptInfo);
  grouped->reloptkind = RELOPT_OTHER_UPPER_REL;
  grouped->relids = rel->relids;
  grouped->reltarget = make_pathtarget_from_tlist(query.targetList);
  GroupPathExtraData extra{.havingQual = as_node(make_ands_implicit(reinterpret_cast<Expr*>(outline.havingQual)))};
  stock().GetForeignUpperPaths(&other, UPPERREL_GROUP_AGG, rel, grouped, &extra);
  if (grouped->pathlist == NIL) return nullptr;
  auto* path = linitial_node(ForeignPath, grouped->pathlist);
  ForeignScan* scan = stock().GetForeignPlan(&other, grouped, InvalidOid, path, NIL, NIL, nullptr);
  if (list_length(scan->fdw_scan_tlist) != list_length(query.targetList)) return nullptr;
  scan->fdw_scan_tlist = make_tlist_from_pathtarget(rel->reltarget);
  return ready_path(rel, scan, path->path);
}

// The scan of one partition, which takes in those that follow on the same node.
struct NodeScan {
  Path* path;
  List* statements;

  ForeignScan& plan() const { return *linitial_node(ForeignScan, castNode(ForeignPath, path)->fdw_private); }
};

// Null if the parts can't be combined by plain SQL.
char* statement_to_combine(const Query& outline, List* statements) {
  StringInfo outputs = makeStringInfo();
  StringInfo names = makeStringInfo();
  StringInfo keys = makeStringInfo();
  const auto add = [](StringInfo list, const char* item) {
    appendStringInfo(list, "%s%s", list->len > 0 ? ", " : "", item);
  };
  for (const TargetEntry* output : items<TargetEntry>(outline.targetList)) {
    add(names, output->resname);
    if (output->ressortgroupref != 0) {
      add(keys, output->resname);
      add(outputs, output->resname);
      continue;
    }
    const Oid function = castNode(Aggref, output->expr)->aggfnoid;
    if (function == F_VAR_POP_FLOAT8) return nullptr;
    const bool is_count = function == F_COUNT_ || function == F_COUNT_ANY;
    add(outputs, psprintf("%s(%s)", is_count ? "sum" : get_func_name(function), output->resname));
  }
  StringInfo parts = makeStringInfo();
  for (const char* statement : items<char>(statements))
    appendStringInfo(parts, "%s(%s)", parts->len > 0 ? " UNION ALL " : "", statement);
  return psprintf("SELECT %s FROM (%s) partitions (%s) %s%s", outputs->data, parts->data, names->data,
                  keys->len > 0 ? "GROUP BY " : "HAVING count(*) > 0", keys->data);
}

bool may_be_pruned_later(const RelOptInfo& partition) {
  for (const RelOptInfo* table = partition.parent; table != nullptr; table = table->parent) {
    Bitmapset* keys = nullptr;
    for (int i = 0; table->part_scheme != nullptr && i < table->part_scheme->partnatts; ++i)
      pull_varattnos(as_node(table->partexprs[i]), table->relid, &keys);
    for (const RestrictInfo* condition : items<RestrictInfo>(table->baserestrictinfo)) {
      Bitmapset* columns = nullptr;
      pull_varattnos(as_node(condition->clause), table->relid, &columns);
      if (bms_overlap(keys, columns) &&
          (contain_mutable_functions(as_node(condition->clause)) ||
           exec::any_node(condition->clause, [](Node* node) { return IsA(node, Param); })))
        return true;
    }
  }
  return false;
}

// One query to a node returns each group once, however many of its partitions have it. Returns whether an earlier
// partition's scan has taken this one in.
bool joins_earlier_scan(RelOptInfo* rel, Path* path, const Query& outline, Summary& summary) {
  if (may_be_pruned_later(*rel) || statement_to_combine(outline, NIL) == nullptr) return false;
  // Rows will no longer be within the bounds of the partition that returns them.
  for (RelOptInfo* table = rel->parent; table != nullptr; table = table->parent) table->part_scheme = nullptr;
  NodeScan own{path, NIL};
  char* statement = statement_of(own.plan());
  for (NodeScan* earlier : items<NodeScan>(summary.node_scans)) {
    if (earlier->path->parent->serverid != rel->serverid ||
        list_length(earlier->statements) >= kMostPartitionsInQuery ||
        !equal(earlier->plan().fdw_exprs, own.plan().fdw_exprs))
      continue;
    earlier->statements = lappend(earlier->statements, statement);
    statement_of(earlier->plan()) = statement_to_combine(outline, earlier->statements);
    earlier->path->total_cost += path->total_cost;
    earlier->path->rows = std::max(earlier->path->rows, path->rows);
    return true;
  }
  summary.node_scans =
      lappend(summary.node_scans, pg::make<NodeScan>(CurrentMemoryContext, path, list_of({statement})));
  return false;
}

}  // namespace

void summarize_on_node(PlannerInfo* root, RelOptInfo* rel, Summary& summary) {
  Query* outline = outline_for(root, rel, summary);
  if (outline == nullptr) return;
  for (TargetEntry* output : items<TargetEntry>(outline->targetList)) output->expr = sendable(root, output->expr);
  if (depends_on_collation(as_node(outline->targetList)) && !node_sorts_alike(root, *rel)) return;
  for (TargetEntry* output : items<TargetEntry>(outline->targetList)) output->expr = wire_form(output->expr);
  Path* path = path_on_node(root, rel, *outline);
  if (path == nullptr) return;
  take_path(rel, path);
  if (joins_earlier_scan(rel, path, *outline, summary)) mark_dummy_rel(rel);
}

void summarize_here(PlannerInfo* root, RelOptInfo* rel, const Summary& summary) {
  const Query* outline = outline_for(root, rel, summary);
  if (outline == nullptr) return;
  List* keys = get_sortgrouplist_exprs(outline->groupClause, outline->targetList);
  // The estimate for an expression is that for its columns, which says nothing of a bucket of time.
  const bool has_only_columns = std::ranges::all_of(items<Node>(keys), [](const Node* key) { return IsA(key, Var); });
  if (has_only_columns && estimate_num_groups(root, keys, rel->rows, nullptr, nullptr) > kMostShareLeftHere * rel->rows)
    return;
  if (Path* path = local_stage_path(root, rel, outline)) take_path(rel, path);
}

}  // namespace colonnade::nodes
