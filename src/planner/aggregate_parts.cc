#include "planner/aggregate_parts.h"

#include "pg/own_functions.h"
#include "planner/vector/node.h"
#include "series/sketches.h"

extern "C" {
#include "catalog/pg_proc_d.h"
#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "optimizer/placeholder.h"
#include "optimizer/prep.h"
#include "parser/parsetree.h"
#include "utils/acl.h"
#include "utils/fmgroids.h"
}

namespace colonnade::planner {
namespace {

using exec::call_of;
using series::SpreadSketch;

// Whether a row that stood for several would reach the aggregates just as often as each of those.
bool is_counted(Node* from, Index table) {
  check_stack_depth();
  if (IsA(from, RangeTblRef)) return std::cmp_equal(castNode(RangeTblRef, from)->rtindex, table);
  if (IsA(from, FromExpr))
    return std::ranges::any_of(items<Node>(castNode(FromExpr, from)->fromlist),
                               [table](Node* part) { return is_counted(part, table); });
  const JoinExpr& join = *castNode(JoinExpr, from);
  return (join.jointype != JOIN_FULL && join.jointype != JOIN_RIGHT && is_counted(join.larg, table)) ||
         (join.jointype == JOIN_INNER && is_counted(join.rarg, table));
}

Expr* real_constant(double value) {
  return &makeConst(FLOAT8OID, -1, InvalidOid, sizeof value, Float8GetDatum(value), false, true)->xpr;
}

Expr* as_bigint(Expr* total) {
  return exec::type_of(total) == INT8OID ? total : call_of(F_INT8_NUMERIC, INT8OID, {total});
}

// The planner has pointers to the calls of window functions, so those stay in place.
Node* replaced(Node* node, void* context) {
  const auto& replacements = *static_cast<std::span<const Replacement>*>(context);
  if (node == nullptr) return nullptr;
  if (const auto found = std::ranges::find(replacements, node, &Replacement::original); found != replacements.end())
    return as_node(copy_of_node(found->substitute));
  Node* copy = expression_tree_mutator_impl(node, replaced, context);
  if (!IsA(node, WindowFunc)) return copy;
  *castNode(WindowFunc, node) = *castNode(WindowFunc, copy);
  return node;
}

}  // namespace

bool may_merge_rows(PlannerInfo* root, const RelOptInfo& table) {
  const Query& query = *root->parse;
  const bool ignores_repeats = query.distinctClause != NIL && !query.hasDistinctOn && !query.hasWindowFuncs;
  const Oid id = planner_rt_fetch(table.relid, root)->relid;
  // A table that is joined to itself may be merged with the other. Indexes may already have a plan for min() and max().
  return query.commandType == CMD_SELECT && root->rowMarks == NIL && !root->hasLateralRTEs &&
         (query.hasAggs || query.groupClause != NIL || query.groupingSets != NIL || ignores_repeats) &&
         planner_rt_fetch(table.relid, root)->tablesample == nullptr && root->upper_rels[UPPERREL_GROUP_AGG] == NIL &&
         std::ranges::count_if(items<RangeTblEntry>(query.rtable),
                               [id](const RangeTblEntry* entry) { return entry->relid == id; }) == 1 &&
         is_counted(as_node(query.jointree), table.relid);
}

bool may_call(Oid function) {
  return OidIsValid(function) &&
         object_aclcheck(ProcedureRelationId, function, GetUserId(), ACL_EXECUTE) == ACLCHECK_OK;
}

Node* unmarked(Node* expression) {
  Node* copy = copy_of_node(expression);
  exec::any_node(copy, [](Node* part) {
    if (IsA(part, Var)) castNode(Var, part)->varnullingrels = nullptr;
    return false;
  });
  return copy;
}

PlaceHolderVar* shared_placeholder(PlannerInfo* root, Index table, Node* expression, const Bitmapset* nulling_rels,
                                   List*& made) {
  const auto is_same = [expression](const PlaceHolderVar* other) { return equal(other->phexpr, expression); };
  if (std::ranges::none_of(items<PlaceHolderVar>(made), is_same))
    made =
        lappend(made, make_placeholder_expr(root, reinterpret_cast<Expr*>(expression), bms_make_singleton(int(table))));
  PlaceHolderVar* placeholder = copy_of_node(*std::ranges::find_if(items<PlaceHolderVar>(made), is_same));
  placeholder->phnullingrels = bms_copy(nulling_rels);
  return placeholder;
}

void replace_in_outputs(PlannerInfo* root, std::span<const Replacement> replacements) {
  for (TargetEntry* output : items<TargetEntry>(root->processed_tlist))
    output->expr = reinterpret_cast<Expr*>(replaced(as_node(output->expr), &replacements));
  root->parse->havingQual = replaced(root->parse->havingQual, &replacements);
  root->agginfos = root->aggtransinfos = NIL;
  root->numOrderedAggs = 0;
  root->hasNonPartialAggs = root->hasNonSerialAggs = false;
  preprocess_aggrefs(root, as_node(root->processed_tlist));
  preprocess_aggrefs(root, root->parse->havingQual);
}

bool is_sum(Oid aggregate) {
  constexpr Oid kSums[] = {F_SUM_INT2,   F_SUM_INT4,   F_SUM_INT8,    F_SUM_NUMERIC,
                           F_SUM_FLOAT4, F_SUM_FLOAT8, F_SUM_INTERVAL};
  return std::ranges::count(kSums, aggregate) > 0;
}

bool is_average(Oid final_function) {
  constexpr Oid kAverages[] = {F_INT8_AVG, F_NUMERIC_POLY_AVG, F_NUMERIC_AVG, F_INTERVAL_AVG, F_FLOAT8_AVG};
  return std::ranges::count(kAverages, final_function) > 0;
}

std::optional<int> spread_flags(Oid final_function) {
  // clang-format off
  switch (final_function) {
    case F_FLOAT8_VAR_POP: case F_NUMERIC_VAR_POP: case F_NUMERIC_POLY_VAR_POP: return 0;
    case F_FLOAT8_VAR_SAMP: case F_NUMERIC_VAR_SAMP: case F_NUMERIC_POLY_VAR_SAMP: return SpreadSketch::kOfSample;
    case F_FLOAT8_STDDEV_POP: case F_NUMERIC_STDDEV_POP: case F_NUMERIC_POLY_STDDEV_POP: return SpreadSketch::kSquareRoot;
    case F_FLOAT8_STDDEV_SAMP: case F_NUMERIC_STDDEV_SAMP: case F_NUMERIC_POLY_STDDEV_SAMP:
      return SpreadSketch::kOfSample | SpreadSketch::kSquareRoot;
    default: return std::nullopt;
  }
  // clang-format on
}

Expr* Combination::aggregated(Oid function, Oid type, Expr* argument, Expr* second, Expr* third) const {
  Aggref* result = exec::aggregate_call(function, type, argument, second, third);
  result->aggfilter = filter;
  return &result->xpr;
}

Expr* Combination::total(Expr* part) const {
  const Oid type = exprType(as_node(part));
  if (type == INT4OID) return aggregated(F_SUM_INT4, INT8OID, part);
  if (type == INT8OID) return aggregated(F_SUM_INT8, NUMERICOID, part);
  if (type == FLOAT4OID) return aggregated(F_SUM_FLOAT4, type, part);
  return aggregated(type == NUMERICOID ? F_SUM_NUMERIC : type == FLOAT8OID ? F_SUM_FLOAT8 : F_SUM_INTERVAL, type, part);
}

Expr* Combination::count(Expr* counts) const {
  CoalesceExpr* result = makeNode(CoalesceExpr);
  result->coalescetype = INT8OID;
  result->args = list_of({as_bigint(total(counts)), exec::bigint_constant(0)});
  return &result->xpr;
}

Expr* Combination::sum(Expr* sums) const { return call->aggtype == INT8OID ? as_bigint(total(sums)) : total(sums); }

Expr* Combination::average(Expr* sums, Expr* counts) const {
  Expr* rows = as_bigint(total(counts));
  if (call->aggtype == NUMERICOID)
    return call_of(F_NUMERIC_DIV, NUMERICOID, {total(sums), call_of(F_NUMERIC_INT8, NUMERICOID, {rows})});
  rows = call_of(F_FLOAT8_INT8, FLOAT8OID, {rows});
  if (call->aggtype == INTERVALOID) return call_of(F_INTERVAL_DIV, INTERVALOID, {total(sums), rows});
  // Its sum is never -0.
  Expr* sum = call_of(F_FLOAT8PL, FLOAT8OID, {total(sums), real_constant(0)});
  // Division raises an error where the quotient is too small for its type, and the aggregate's own function does not.
  ArrayExpr* state = makeNode(ArrayExpr);
  state->array_typeid = FLOAT8ARRAYOID;
  state->element_typeid = FLOAT8OID;
  state->elements = copy_of_node(list_of({rows, sum, real_constant(0)}));
  Expr* is_tiny =
      call_of(F_FLOAT8LT, BOOLOID, {call_of(F_ABS_FLOAT8, FLOAT8OID, {copy_of_node(sum)}), real_constant(1e-280)});
  return exec::choice_of(is_tiny, call_of(F_FLOAT8_AVG, FLOAT8OID, {&state->xpr}),
                         call_of(F_FLOAT8DIV, FLOAT8OID, {sum, rows}));
}

Expr* Combination::spread_of_sums(int flags, Expr* counts, Expr* sums, Expr* squares) const {
  const Oid function = pg::own_function("_spread_of_sums", {INT8OID, NUMERICOID, NUMERICOID, INT4OID});
  if (!may_call(function)) return nullptr;
  return call_of(function, NUMERICOID,
                 {as_bigint(total(counts)), total(sums), total(squares), exec::integer_constant(flags)});
}

Expr* Combination::spread_of_sketches(int flags, Expr* values, Expr* sketches) const {
  const Oid function = pg::own_function("_merged_spread", {FLOAT8OID, FLOAT8OID, BYTEAOID});
  return may_call(function) ? aggregated(function, FLOAT8OID, values, real_constant(flags), sketches) : nullptr;
}

}  // namespace colonnade::planner
