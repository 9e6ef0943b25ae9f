#include "planner/estimate/paths.h"

#include "exec/expr/document_paths.h"
#include "pg/boundary.h"
#include "planner/estimate/sampling.h"
#include "planner/vector/node.h"

extern "C" {
#include "access/htup_details.h"
#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "utils/selfuncs.h"
}

namespace colonnade::planner {
namespace {

get_index_stats_hook_type next_hook = nullptr;

// An access to a path, or a cast of its text, as the table alone would have it. Null for anything else.
Expr* plain_form_of(Node* node) {
  // Not every input function can be kept from raising an error.
  constexpr Oid kSampledTypes[] = {BOOLOID, INT2OID, INT4OID,      INT8OID,        FLOAT4OID,   FLOAT8OID, NUMERICOID,
                                   DATEOID, TIMEOID, TIMESTAMPOID, TIMESTAMPTZOID, INTERVALOID, UUIDOID,   INETOID};
  CoerceViaIO* cast = IsA(node, CoerceViaIO) ? castNode(CoerceViaIO, node) : nullptr;
  if (cast != nullptr && std::ranges::count(kSampledTypes, cast->resulttype) == 0) return nullptr;
  Node* inner = cast != nullptr ? as_node(cast->arg) : node;
  if (IsA(inner, PlaceHolderVar)) inner = as_node(castNode(PlaceHolderVar, inner)->phexpr);
  std::optional<exec::PathUse> use = exec::path_use_in(inner, nullptr);
  if (!use || !use->is_access()) return nullptr;
  use->column = makeVar(1, use->column->varattno, use->column->vartype, -1, InvalidOid, 0);
  if (cast == nullptr) return exec::by_single_keys(*use);
  cast = &(*makeNode(CoerceViaIO) = *cast);
  cast->arg = exec::by_single_keys(*use);
  return &cast->xpr;
}

bool supply_statistics(PlannerInfo* root, Oid index, AttrNumber number, VariableStatData* statistics) {
  if (OidIsValid(index)) return next_hook != nullptr && next_hook(root, index, number, statistics);
  Expr* value = plain_form_of(statistics->var);
  statistics->statsTuple =
      value != nullptr ? sampled_statistics(root, *statistics->rel, value, exprCollation(statistics->var)) : nullptr;
  statistics->freefunc = heap_freetuple;
  statistics->acl_ok = statistics->statsTuple != nullptr;
  return true;
}

// The planner makes a path if the conditions imply the predicate, as an empty list does. It then finds no use for it.
void estimate_nothing(PlannerInfo* /*root*/, IndexPath* /*path*/, double /*loops*/, Cost* startup, Cost* total,
                      Selectivity* share, double* correlation, double* pages) {
  *startup = *total = *share = *correlation = *pages = 0;
}

}  // namespace

void install_path_statistics() { next_hook = std::exchange(get_index_stats_hook, kCallback<supply_statistics>); }

void offer_path_statistics(PlannerInfo* root, RelOptInfo* rel, const Var& column) {
  if (!is_worth_sampling_paths(root, *rel)) return;
  List* values = NIL;
  exec::any_node(list_of({root->processed_tlist, root->parse->havingQual, root->parse->jointree}), [&](Node* node) {
    const auto is_other = [&](Node* part) {
      return IsA(part, Var) &&
             (castNode(Var, part)->varno != column.varno || castNode(Var, part)->varattno != column.varattno);
    };
    if (plain_form_of(node) != nullptr && !exec::any_node(node, is_other)) values = list_append_unique(values, node);
    return false;
  });
  // Those that the user has asked for are better.
  for (const StatisticExtInfo* statistics : items<StatisticExtInfo>(rel->statlist))
    values = list_difference(values, statistics->exprs);
  if (values == NIL) return;
  IndexOptInfo* index = makeNode(IndexOptInfo);
  index->rel = rel;
  index->hypothetical = true;
  index->ncolumns = list_length(values);
  index->indexkeys = pg::make_zeroed<int>(index->ncolumns);
  index->canreturn = pg::make_zeroed<bool>(index->ncolumns);
  index->indexprs = values;
  index->amcostestimate = reinterpret_cast<decltype(index->amcostestimate)>(estimate_nothing);
  index->indpred = list_of({makeBoolConst(false, false)});
  rel->indexlist = lappend(rel->indexlist, index);
}

}  // namespace colonnade::planner
