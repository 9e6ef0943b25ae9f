#include "exec/expr/traits.h"

#include "exec/kernels/integers.h"
#include "exec/kernels/kernel.h"
#include "exec/kernels/like.h"

extern "C" {
#include "catalog/pg_proc_d.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
}

namespace colonnade::exec {
namespace {

bool has_safe_pattern(Oid function, List* args, Oid collation) {
  if (!find_like_kernel(function) || !IsA(llast(args), Const)) return false;
  const Const* pattern = llast_node(Const, args);
  return pattern->constisnull || is_safe_like(function, TextDatumGetCString(pattern->constvalue), collation);
}

bool divides_by_positive_integer(Oid function, List* args) {
  if (!is_integer_division(function) || args == NIL || !IsA(llast(args), Const)) return false;
  const Const* divisor = llast_node(Const, args);
  return divisor->constisnull || (divisor->constlen == sizeof(int16)   ? DatumGetInt16(divisor->constvalue)
                                  : divisor->constlen == sizeof(int32) ? DatumGetInt32(divisor->constvalue)
                                                                       : DatumGetInt64(divisor->constvalue)) > 0;
}

Hazard hazard_of_call(Oid function, List* args, Oid collation) {
  if (function == F_NUMERIC_ADD || function == F_NUMERIC_SUB || function == F_NUMERIC_MUL) return Hazard::kHugeValues;
  if (const auto kernel = find_kernel(function)) {
    const bool is_safe =
        !kernel->can_fail || has_safe_pattern(function, args, collation) || divides_by_positive_integer(function, args);
    return is_safe ? Hazard::kNone : Hazard::kErrors;
  }
  if (func_volatile(function) == PROVOLATILE_VOLATILE) return Hazard::kEffects;
  return get_func_leakproof(function) ? Hazard::kNone : Hazard::kErrors;
}

bool is_volatile(Oid function, void* /*context*/) { return func_volatile(function) == PROVOLATILE_VOLATILE; }

const Plan* plan_of(int id, const List* subplans) { return items<Plan>(subplans)[id - 1]; }

Hazard hazard_of_subquery(Node* node, const List* subplans) {
  if (IsA(node, Query)) return contain_volatile_functions(node) ? Hazard::kEffects : Hazard::kErrors;
  // The planner and a parallel worker leave out the plans that will not run.
  const Plan* plan = IsA(node, SubPlan) ? plan_of(castNode(SubPlan, node)->plan_id, subplans) : nullptr;
  return plan == nullptr ? Hazard::kNone : hazard_of(*plan, subplans);
}

template <class T>
const T& as(const Plan& plan) {
  return reinterpret_cast<const T&>(plan);
}

// Beyond what its target list and its filter do.
Hazard hazard_of_kind(const Plan& plan, const List* subplans) {
  const auto of = [subplans](void* expressions) { return hazard_of(expressions, subplans); };
  const auto at_least_errors = [](Hazard hazard) { return std::max(hazard, Hazard::kErrors); };
  switch (nodeTag(&plan)) {
    case T_Append:
    case T_BitmapAnd:
    case T_BitmapOr:
    case T_Gather:
    case T_GatherMerge:
    case T_Hash:
    case T_Material:
    case T_MergeAppend:
    case T_SeqScan:
    case T_Sort:
    case T_SubqueryScan:
    case T_Unique: return Hazard::kNone;
    case T_BitmapHeapScan: return of(as<BitmapHeapScan>(plan).bitmapqualorig);
    case T_BitmapIndexScan: return of(as<BitmapIndexScan>(plan).indexqual);
    case T_IndexScan: return of(as<IndexScan>(plan).indexqual);
    case T_IndexOnlyScan: return of(as<IndexOnlyScan>(plan).indexqual);
    case T_Result: return of(as<::Result>(plan).resconstantqual);
    case T_ValuesScan: return of(as<ValuesScan>(plan).values_lists);
    case T_NestLoop: return of(as<Join>(plan).joinqual);
    case T_HashJoin: return std::max(of(as<Join>(plan).joinqual), of(as<::HashJoin>(plan).hashclauses));
    case T_MergeJoin: return std::max(of(as<Join>(plan).joinqual), of(as<MergeJoin>(plan).mergeclauses));
    case T_CteScan: return hazard_of(*plan_of(as<CteScan>(plan).ctePlanId, subplans), subplans);
    case T_CustomScan: return at_least_errors(of(as<CustomScan>(plan).custom_exprs));
    case T_FunctionScan: return at_least_errors(of(as<FunctionScan>(plan).functions));
    case T_TableFuncScan: return at_least_errors(of(as<TableFuncScan>(plan).tablefunc));
    case T_Limit: return std::max(of(as<Limit>(plan).limitCount), of(as<Limit>(plan).limitOffset));
    case T_LockRows:
    case T_ModifyTable: return Hazard::kEffects;
    default: return Hazard::kErrors;
  }
}

}  // namespace

List* listed_children(const Plan& plan) {
  switch (nodeTag(&plan)) {
    case T_Append: return as<Append>(plan).appendplans;
    case T_MergeAppend: return as<MergeAppend>(plan).mergeplans;
    case T_BitmapAnd: return as<BitmapAnd>(plan).bitmapplans;
    case T_BitmapOr: return as<BitmapOr>(plan).bitmapplans;
    case T_CustomScan: return as<CustomScan>(plan).custom_plans;
    default: return NIL;
  }
}

Hazard own_hazard(Node* node) {
  switch (nodeTag(node)) {
    case T_FuncExpr: {
      const FuncExpr* call = castNode(FuncExpr, node);
      return hazard_of_call(call->funcid, call->args, call->inputcollid);
    }
    case T_OpExpr:
    case T_DistinctExpr:
    case T_NullIfExpr: {
      auto* call = reinterpret_cast<OpExpr*>(node);
      set_opfuncid(call);
      return hazard_of_call(call->opfuncid, call->args, call->inputcollid);
    }
    case T_ScalarArrayOpExpr: {
      ScalarArrayOpExpr* call = castNode(ScalarArrayOpExpr, node);
      set_sa_opfuncid(call);
      return find_like_kernel(call->opfuncid) ? Hazard::kErrors : hazard_of_call(call->opfuncid, NIL, InvalidOid);
    }
    // The first use of such a parameter may run a subquery.
    case T_Param: return castNode(Param, node)->paramkind == PARAM_EXTERN ? Hazard::kNone : Hazard::kErrors;
    case T_NextValueExpr: return Hazard::kEffects;
    case T_BoolExpr:
    case T_BooleanTest:
    case T_CaseExpr:
    case T_CaseTestExpr:
    case T_CoalesceExpr:
    case T_CollateExpr:
    case T_Const:
    case T_FromExpr:
    case T_JoinExpr:
    case T_List:
    case T_NullTest:
    case T_PlaceHolderVar:
    case T_RangeTblRef:
    case T_RelabelType:
    case T_SQLValueFunction:
    case T_TargetEntry:
    case T_Var: return Hazard::kNone;
    default: return check_functions_in_node(node, is_volatile, nullptr) ? Hazard::kEffects : Hazard::kErrors;
  }
}

Hazard hazard_of(void* expressions, const List* subplans) {
  Hazard hazard = Hazard::kNone;
  any_node(expressions, [&](Node* node) {
    hazard = std::max({hazard, own_hazard(node), hazard_of_subquery(node, subplans)});
    return hazard == Hazard::kEffects;
  });
  return hazard;
}

Hazard own_hazard(const Plan& plan, const List* subplans) {
  return std::max(
      {hazard_of(plan.targetlist, subplans), hazard_of(plan.qual, subplans), hazard_of_kind(plan, subplans)});
}

Hazard hazard_of(const Plan& plan, const List* subplans) {
  check_stack_depth();
  Hazard hazard = std::max(own_hazard(plan, subplans), hazard_of(plan.initPlan, subplans));
  const Plan* outer = IsA(&plan, SubqueryScan) ? as<SubqueryScan>(plan).subplan : plan.lefttree;
  for (const Plan* child : {outer, static_cast<const Plan*>(plan.righttree)}) {
    if (child != nullptr) hazard = std::max(hazard, hazard_of(*child, subplans));
  }
  for (const Plan* child : items<Plan>(listed_children(plan))) hazard = std::max(hazard, hazard_of(*child, subplans));
  return hazard;
}

}  // namespace colonnade::exec
