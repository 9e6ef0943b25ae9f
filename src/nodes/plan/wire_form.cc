#include "nodes/plan/wire_form.h"

#include "nodes/plan/guards.h"
#include "nodes/wrapper.h"
#include "planner/vector/planning.h"

extern "C" {
#include "access/transam.h"
#include "catalog/pg_collation_d.h"
#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
}

namespace colonnade::nodes {
namespace {

Node* converted(Node* node, void* /*unused*/ = nullptr);

// Where its type makes no difference to the SQL, a column may be of any.
Node* as_any_column(Node* node) {
  if (!IsA(node, Var) || castNode(Var, node)->varattno <= 0 || type_is_rowtype(exprType(node))) return converted(node);
  Var* column = copy_of_node(castNode(Var, node));
  if (column->vartype >= FirstGenbkiObjectId) column->vartype = OIDOID;
  return as_node(column);
}

// A cast is written without its function's name.
Node* cast_of(Node* value, Oid type) {
  return as_node(
      makeFuncExpr(F_INT4UP, type, list_of({as_any_column(value)}), InvalidOid, InvalidOid, COERCE_EXPLICIT_CAST));
}

// No setting changes these.
bool is_plain_cast(Oid from, Oid to) {
  constexpr Oid kBothWays[] = {INT2OID, INT4OID, INT8OID, NUMERICOID, UUIDOID, JSONBOID};
  if (to == TEXTOID || to == VARCHAROID) return std::ranges::count(kBothWays, from) > 0;
  return (from == TEXTOID || from == VARCHAROID) &&
         (std::ranges::count(kBothWays, to) > 0 || to == BOOLOID || to == FLOAT4OID || to == FLOAT8OID);
}

// A literal goes without its type, which the node takes from the other side. A label that it lacks is an error there.
Node* as_enum_operand(Node* value) {
  const Const* literal = IsA(value, Const) ? castNode(Const, value) : nullptr;
  if (literal == nullptr || literal->constisnull) return IsA(value, Var) ? as_any_column(value) : value;
  const char* label =
      OidOutputFunctionCall(type_is_array(literal->consttype) ? F_ARRAY_OUT : F_ENUM_OUT, literal->constvalue);
  return as_node(makeConst(UNKNOWNOID, -1, InvalidOid, -2, CStringGetDatum(label), false, false));
}

// The node derives the same collation from the columns, or another that gives the same result. A name has "C".
void drop_collation(Oid& collation, List* arguments, bool only_compares_bytes) {
  const auto is_usual = [](Oid one) { return !OidIsValid(one) || one == DEFAULT_COLLATION_OID; };
  const auto brings_another = [&](Node* node) {
    if (IsA(node, CaseTestExpr)) return OidIsValid(exprCollation(node));
    if (IsA(node, Param) || IsA(node, Const)) return exprType(node) == NAMEOID && !only_compares_bytes;
    return IsA(node, Var) && !is_usual(exprCollation(node));
  };
  if ((is_usual(collation) || (only_compares_bytes && get_collation_isdeterministic(collation))) &&
      !exec::any_node(arguments, brings_another))
    collation = InvalidOid;
}

template <class Test>
Node* converted_test(Test* test) {
  const Oid function = get_opcode(test->opno);
  if (function == F_ENUM_EQ || function == F_ENUM_NE) {
    test->args = list_of({as_enum_operand(items<Node>(test->args)[0]), as_enum_operand(items<Node>(test->args)[1])});
  } else if (test->opno < FirstGenbkiObjectId) {
    drop_collation(test->inputcollid, test->args,
                   get_oprrest(test->opno) == F_EQSEL || get_oprrest(test->opno) == F_NEQSEL);
  }
  return as_node(test);
}

Node* converted(Node* node, void* /*unused*/) {
  if (node == nullptr) return nullptr;
  Node* copy = expression_tree_mutator_impl(node, converted, nullptr);
  switch (nodeTag(copy)) {
    case T_Var: castNode(Var, copy)->vartype = getBaseType(exprType(copy)); break;
    case T_Const: castNode(Const, copy)->consttype = getBaseType(exprType(copy)); break;
    case T_OpExpr: return converted_test(castNode(OpExpr, copy));
    case T_ScalarArrayOpExpr: return converted_test(castNode(ScalarArrayOpExpr, copy));
    case T_FuncExpr:
      drop_collation(castNode(FuncExpr, copy)->inputcollid, castNode(FuncExpr, copy)->args, false);
      break;
    case T_NullTest:
      castNode(NullTest, copy)->arg = reinterpret_cast<Expr*>(as_any_column(as_node(castNode(NullTest, node)->arg)));
      break;
    case T_CoerceViaIO: {
      Node* value = as_node(castNode(CoerceViaIO, node)->arg);
      return is_plain_cast(getBaseType(exprType(value)), exprType(node)) ? cast_of(value, exprType(node)) : copy;
    }
    case T_Aggref: {
      Aggref& call = *castNode(Aggref, copy);
      drop_collation(call.inputcollid, call.args, false);
      if (call.aggfnoid != F_COUNT_ANY) break;
      Expr*& counted = items<TargetEntry>(call.args)[0]->expr;
      if (IsA(counted, Var)) counted = reinterpret_cast<Expr*>(as_any_column(as_node(counted)));
      break;
    }
    default: break;
  }
  return copy;
}

struct WireCondition {
  RestrictInfo* original;
  RestrictInfo* shown;
};

List* as_shown(List* conditions) {
  const auto known = items<WireCondition>(planner::planning().wire_conditions);
  List* shown = NIL;
  for (RestrictInfo* condition : items<RestrictInfo>(conditions)) {
    const auto found = std::ranges::find(known, condition, &WireCondition::original);
    shown = lappend(shown, found != known.end() ? (*found)->shown : condition);
  }
  return shown;
}

List* as_written(List* clauses) {
  const auto known = items<WireCondition>(planner::planning().wire_conditions);
  List* written = NIL;
  for (Expr* clause : items<Expr>(clauses)) {
    const auto found = std::ranges::find(known, clause, [](const WireCondition* one) { return one->shown->clause; });
    written = lappend(written, found != known.end() ? (*found)->original->clause : clause);
  }
  return written;
}

// Those from `first_held` on that need guards are shown in a form that is never sent.
void show_conditions(PlannerInfo* root, RelOptInfo* rel, Oid table, size_t first_held) {
  List*& known = planner::planning().wire_conditions;
  size_t place = 0;
  for (RestrictInfo* condition : items<RestrictInfo>(rel->baserestrictinfo)) {
    const bool is_held = place++ >= first_held && needs_guards(condition->clause);
    if (condition->pseudoconstant || IsA(condition->clause, CoalesceExpr) ||
        (!is_held && !can_stand_in_subquery(condition->clause)))
      continue;
    Node* clause = is_held ? as_node(never_sent(condition->clause)) : converted(as_node(condition->clause));
    if (equal(clause, condition->clause)) continue;
    // Cached now, since only the true types can be estimated.
    clause_selectivity(root, as_node(condition), 0, JOIN_INNER, nullptr);
    RestrictInfo* shown = copy_of_node(condition);
    shown->clause = reinterpret_cast<Expr*>(clause);
    known = lappend(known, pg::make<WireCondition>(CurrentMemoryContext, condition, shown));
  }
  List* conditions = std::exchange(rel->baserestrictinfo, as_shown(rel->baserestrictinfo));
  stock().GetForeignRelSize(root, rel, table);
  rel->baserestrictinfo = conditions;
}

}  // namespace

Expr* wire_form(Expr* output) { return reinterpret_cast<Expr*>(as_any_column(as_node(output))); }

Expr* never_sent(Expr* condition) {
  auto* cover = makeNode(CoalesceExpr);
  cover->coalescetype = BOOLOID;
  cover->args = list_of({condition});
  return &cover->xpr;
}

List* conditions_kept_here(PlannerInfo* root, RelOptInfo* rel, Oid table, List* conditions) {
  return get_foreign_plan(root, rel, table, makeNode(ForeignPath), NIL, conditions, nullptr)->scan.plan.qual;
}

// A condition that can fail goes only if all its guards do.
void get_foreign_rel_size(PlannerInfo* root, RelOptInfo* rel, Oid table) {
  List*& known = planner::planning().wire_conditions;
  const int known_before = list_length(known);
  const auto conditions = items<RestrictInfo>(rel->baserestrictinfo);
  show_conditions(root, rel, table, conditions.size());
  if (conditions.size() < 2 || std::ranges::none_of(conditions.subspan(1), needs_guards, &RestrictInfo::clause)) return;
  const List* kept = conditions_kept_here(root, rel, table, rel->baserestrictinfo);
  if (kept == NIL) return;
  known = list_truncate(known, known_before);
  const auto first_kept = std::ranges::find(conditions, items<Expr>(kept)[0], &RestrictInfo::clause);
  show_conditions(root, rel, table, first_kept - conditions.begin());
}

ForeignScan* get_foreign_plan(PlannerInfo* root, RelOptInfo* rel, Oid table, ForeignPath* path, List* targets,
                              List* conditions, Plan* outer_plan) {
  ForeignScan* scan = stock().GetForeignPlan(root, rel, table, path, targets, as_shown(conditions), outer_plan);
  scan->scan.plan.qual = as_written(scan->scan.plan.qual);
  scan->fdw_recheck_quals = as_written(scan->fdw_recheck_quals);
  return scan;
}

}  // namespace colonnade::nodes
