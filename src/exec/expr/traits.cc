#include "exec/expr/traits.h"

#include "exec/expr/huge_values.h"
#include "exec/kernels/integers.h"
#include "exec/kernels/kernel.h"
#include "exec/kernels/like.h"
#include "pg/memory.h"

extern "C" {
#include "catalog/pg_proc_d.h"
#include "catalog/pg_type_d.h"
#include "nodes/extensible.h"
#include "optimizer/optimizer.h"
#include "pgtime.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
}

namespace colonnade::exec {
namespace {

bool has_safe_pattern(Oid function, List* args, Oid collation) {
  if (!find_like_kernel(function) || !IsA(llast(args), Const)) return false;
  const Const* pattern = llast_node(Const, args);
  return pattern->constisnull || is_safe_like(function, TextDatumGetCString(pattern->constvalue), collation);
}

bool divides_by_positive_integer(Oid function, List* args) {
  const Const* divisor = is_integer_division(function) && args != NIL ? literal_in(llast(args)) : nullptr;
  if (divisor == nullptr) return false;
  return divisor->constisnull || (divisor->constlen == sizeof(int16)   ? DatumGetInt16(divisor->constvalue)
                                  : divisor->constlen == sizeof(int32) ? DatumGetInt32(divisor->constvalue)
                                                                       : DatumGetInt64(divisor->constvalue)) > 0;
}

bool takes_sound_bucket(Oid function, List* args) {
  const auto literal = [args](int place) {
    const Const* value = place < list_length(args) ? literal_in(list_nth(args, place)) : nullptr;
    return value == nullptr || value->constisnull ? 0 : value->constvalue;
  };
  const auto has_unit = [&] {
    constexpr std::array<std::string_view, 8> kUnits = {"second", "minute", "hour",    "day",
                                                        "week",   "month",  "quarter", "year"};
    return literal(0) != 0 && std::ranges::count(kUnits, std::string_view(TextDatumGetCString(literal(0)))) > 0;
  };
  if (function == F_DATE_TRUNC_TEXT_TIMESTAMP || function == F_DATE_TRUNC_TEXT_TIMESTAMPTZ) return has_unit();
  if (function == F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT)
    return has_unit() && literal(2) != 0 && pg_tzset(TextDatumGetCString(literal(2))) != nullptr;
  if (function != F_DATE_BIN_INTERVAL_TIMESTAMP_TIMESTAMP && function != F_DATE_BIN_INTERVAL_TIMESTAMPTZ_TIMESTAMPTZ)
    return false;
  const Interval* stride = DatumGetIntervalP(literal(0));
  const Const* origin = stride != nullptr ? literal_in(llast(args)) : nullptr;
  return origin != nullptr && !TIMESTAMP_NOT_FINITE(DatumGetTimestamp(origin->constvalue)) && stride->month == 0 &&
         stride->day >= 0 && stride->day < SHRT_MAX && stride->time >= 0 && stride->time < SHRT_MAX * USECS_PER_DAY &&
         stride->day + stride->time > 0;
}

Hazard hazard_of_call(Oid function, List* args, Oid collation) {
  if (fails_only_for_huge_values(function, args) || takes_sound_bucket(function, args)) return Hazard::kHugeValues;
  if (function == F_NOW || function == F_LOWER_ANYRANGE || function == F_UPPER_ANYRANGE) return Hazard::kNone;
  if (const auto kernel = find_kernel(function)) {
    const bool is_safe =
        !kernel->can_fail || has_safe_pattern(function, args, collation) || divides_by_positive_integer(function, args);
    return is_safe ? Hazard::kNone : Hazard::kErrors;
  }
  if (func_volatile(function) == PROVOLATILE_VOLATILE) return Hazard::kEffects;
  return get_func_leakproof(function) ? Hazard::kNone : Hazard::kErrors;
}

bool is_builtin_fetch(const SubscriptingRef& subscripts) {
  return subscripts.refassgnexpr == nullptr && subscripts.reflowerindexpr == NIL &&
         (subscripts.refcontainertype == JSONBOID || type_is_array(subscripts.refcontainertype));
}

bool is_volatile(Oid function, void* /*context*/) { return func_volatile(function) == PROVOLATILE_VOLATILE; }

// Looks at each subplan once, however many times it is used.
class Finder {
 public:
  explicit Finder(const List* subplans) : subplans_(subplans) {}

  Hazard of(void* expressions) {
    Hazard hazard = Hazard::kNone;
    any_node(expressions, [&](Node* node) {
      hazard = std::max(hazard, own_hazard(node));
      if (IsA(node, SubPlan)) hazard = std::max(hazard, of_subplan(castNode(SubPlan, node)->plan_id));
      if (IsA(node, Query) && contain_volatile_functions(node)) hazard = Hazard::kEffects;
      return hazard == Hazard::kEffects;
    });
    return hazard;
  }

  Hazard of_node(const Plan& plan) { return std::max({of(plan.targetlist), of(plan.qual), of_kind(plan)}); }

  Hazard of_tree(const Plan& plan) {
    check_stack_depth();
    Hazard hazard = std::max(of_node(plan), of(plan.initPlan));
    const Plan* outer = IsA(&plan, SubqueryScan) ? reinterpret_cast<const SubqueryScan&>(plan).subplan : plan.lefttree;
    for (const Plan* child : {outer, static_cast<const Plan*>(plan.righttree)}) {
      if (child != nullptr) hazard = std::max(hazard, of_tree(*child));
    }
    for (const Plan* child : items<Plan>(listed_children(plan))) hazard = std::max(hazard, of_tree(*child));
    return hazard;
  }

 private:
  // The planner and a parallel worker leave out the plans that will not run.
  Hazard of_subplan(int id) {
    if (known_ == nullptr) known_ = pg::make_zeroed<std::optional<Hazard>>(list_length(subplans_));
    const Plan* plan = items<Plan>(subplans_)[id - 1];
    if (!known_[id - 1]) known_[id - 1] = plan == nullptr ? Hazard::kNone : of_tree(*plan);
    return *known_[id - 1];
  }

  Hazard of_kind(const Plan& plan);

  const List* subplans_;
  std::optional<Hazard>* known_ = nullptr;
};

template <class T>
const T& as(const Plan& plan) {
  return reinterpret_cast<const T&>(plan);
}

// Beyond what its target list and its filter do.
Hazard Finder::of_kind(const Plan& plan) {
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
    case T_CteScan: return of_subplan(as<CteScan>(plan).ctePlanId);
    case T_CustomScan: {
      if (const int cte = cte_read_by(plan)) return of_subplan(cte);
      const CustomScan& custom = as<CustomScan>(plan);
      const bool is_safe = std::string_view(custom.methods->CustomName).starts_with("Colonnade") &&
                           !expression_returns_set(as_node(custom.custom_scan_tlist));
      return std::max(of(custom.custom_exprs), is_safe ? Hazard::kHugeValues : Hazard::kErrors);
    }
    case T_FunctionScan: return at_least_errors(of(as<FunctionScan>(plan).functions));
    case T_SampleScan: return at_least_errors(of(as<SampleScan>(plan).tablesample));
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

int cte_read_by(const Plan& plan) {
  if (IsA(&plan, CteScan)) return as<CteScan>(plan).ctePlanId;
  const bool is_ours =
      IsA(&plan, CustomScan) && std::string_view(as<CustomScan>(plan).methods->CustomName) == kCteScanName;
  return is_ours ? intVal(linitial(as<CustomScan>(plan).custom_private)) : 0;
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
    case T_SubscriptingRef: return is_builtin_fetch(*castNode(SubscriptingRef, node)) ? Hazard::kNone : Hazard::kErrors;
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
    case T_SortGroupClause:
    case T_SQLValueFunction:
    case T_TargetEntry:
    case T_Var: return Hazard::kNone;
    default: return check_functions_in_node(node, is_volatile, nullptr) ? Hazard::kEffects : Hazard::kErrors;
  }
}

Hazard hazard_of(void* expressions, const List* subplans) { return Finder(subplans).of(expressions); }

Hazard own_hazard(const Plan& plan, const List* subplans) { return Finder(subplans).of_node(plan); }

Hazard hazard_of(const Plan& plan, const List* subplans) { return Finder(subplans).of_tree(plan); }

}  // namespace colonnade::exec
