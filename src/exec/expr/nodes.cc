#include "exec/expr/nodes.h"

#include <algorithm>
#include <numeric>

#include "pg/boundary.h"

#include "vector/keys/comparison.h"

extern "C" {
#include "catalog/pg_aggregate_d.h"
#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"
}

namespace colonnade::exec {

std::vector<Var*> variables_of(void* tree) {
  List* found = NIL;
  pg_call([&] {
    any_node(tree, [&](Node* node) {
      if (IsA(node, Var)) found = lappend(found, node);
      return false;
    });
  });
  std::vector<Var*> variables(items<Var>(found).begin(), items<Var>(found).end());
  std::ranges::sort(variables, {}, &Var::varattno);
  variables.erase(std::ranges::unique(variables, {}, &Var::varattno).begin(), variables.end());
  return variables;
}

std::vector<int> columns_of(void* tree) {
  std::vector<int> columns;
  for (const Var* variable : variables_of(tree)) {
    if (variable->varattno > 0) columns.push_back(variable->varattno - 1);
  }
  return columns;
}

bool uses_parameters(void* tree, const Bitmapset* parameters) {
  return parameters != nullptr && any_node(tree, [parameters](Node* node) {
           return IsA(node, SubPlan) || (IsA(node, Param) && castNode(Param, node)->paramkind == PARAM_EXEC &&
                                         bms_is_member(castNode(Param, node)->paramid, parameters));
         });
}

std::vector<int> first_columns(int count) {
  std::vector<int> columns(count);
  std::iota(columns.begin(), columns.end(), 0);
  return columns;
}

Oid type_of(Expr* node) {
  return pg_call([node] { return exprType(as_node(node)); });
}

Expr* call_of(Oid function, Oid type, std::initializer_list<Expr*> arguments) {
  List* list = NIL;
  for (Expr* argument : arguments) list = lappend(list, argument);
  return &makeFuncExpr(function, type, list, InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL)->xpr;
}

Expr* null_test(Expr* operand, NullTestType type) {
  NullTest* test = makeNode(NullTest);
  test->arg = copy_of_node(operand);
  test->nulltesttype = type;
  return &test->xpr;
}

Expr* choice_of(Expr* condition, Expr* result, Expr* otherwise) {
  CaseWhen* branch = makeNode(CaseWhen);
  branch->expr = condition;
  branch->result = result;
  CaseExpr* choice = makeNode(CaseExpr);
  choice->casetype = exprType(as_node(result));
  choice->casecollid = exprCollation(as_node(result));
  choice->args = lappend(NIL, branch);
  choice->defresult = otherwise;
  return &choice->xpr;
}

const Const* literal_in(void* expression) {
  Node* node = as_node(expression);
  if (IsA(node, FuncExpr) &&
      (castNode(FuncExpr, node)->funcid == F_NUMERIC_INT4 || castNode(FuncExpr, node)->funcid == F_INT8_INT4))
    node = items<Node>(castNode(FuncExpr, node)->args)[0];
  return IsA(node, Const) ? castNode(Const, node) : nullptr;
}

Expr* without_relabeling(Expr* node) {
  while (IsA(node, RelabelType)) node = castNode(RelabelType, node)->arg;
  return node;
}

Aggref* aggregate_call(Oid function, Oid type, Expr* argument, Expr* second, Expr* third) {
  Aggref* call = makeNode(Aggref);
  call->aggfnoid = function;
  call->aggtype = type;
  call->aggkind = AGGKIND_NORMAL;
  call->aggno = call->aggtransno = call->location = -1;
  call->aggstar = argument == nullptr;
  call->inputcollid = exprCollation(as_node(argument));
  call->aggcollid = type_is_collatable(type) ? call->inputcollid : InvalidOid;
  for (Expr* next : {argument, second, third}) {
    if (next == nullptr) break;
    call->aggargtypes = lappend_oid(call->aggargtypes, exprType(as_node(next)));
    call->args = lappend(call->args, makeTargetEntry(next, AttrNumber(list_length(call->aggargtypes)), nullptr, false));
  }
  return call;
}

Expr* bigint_constant(int64 value) {
  return &makeConst(INT8OID, -1, InvalidOid, sizeof value, Int64GetDatum(value), false, true)->xpr;
}

Expr* integer_constant(int32 value) {
  return &makeConst(INT4OID, -1, InvalidOid, sizeof value, Int32GetDatum(value), false, true)->xpr;
}

bool is_told_by_equality(Oid type, int32 modifier, Oid collation) {
  type = getBaseTypeAndTypmod(type, &modifier);
  const Oid equals = lookup_type_cache(type, TYPECACHE_EQ_OPR)->eq_opr;
  auto comparison = OidIsValid(equals) ? Comparison::of_operator(equals) : std::nullopt;
  if (comparison) comparison = comparison->without_collation(collation);
  return comparison && comparison->domain != Domain::kFloat &&
         (comparison->domain != Domain::kNumeric || modifier >= 0);
}

}  // namespace colonnade::exec
