#include "nodes/plan/sendable.h"

#include <string_view>

#include "nodes/plan/guards.h"
#include "pg/own_functions.h"

extern "C" {
#include "access/transam.h"
#include "catalog/pg_collation_d.h"
#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_oper.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
}

namespace colonnade::nodes {
namespace {

using exec::call_of;

Expr* text_constant(const char* text) {
  return &makeConst(TEXTOID, -1, DEFAULT_COLLATION_OID, -1, CStringGetTextDatum(text), false, false)->xpr;
}

// A colon keeps a name such as CET from being read as an abbreviation, which has no summer time.
Expr* session_zone() {
  Expr* name = call_of(F_REGEXP_REPLACE_TEXT_TEXT_TEXT, TEXTOID,
                       {call_of(F_CURRENT_SETTING_TEXT, TEXTOID, {text_constant("TimeZone")}),
                        text_constant("^([A-Za-z]+)$"), text_constant(":\\1")});
  castNode(FuncExpr, name)->inputcollid = C_COLLATION_OID;
  return name;
}

// Each of these may become a parameter.
constexpr NodeTag kValues[] = {
    T_FuncExpr,          T_OpExpr,       T_SQLValueFunction, T_CoerceViaIO,  T_RelabelType,
    T_ScalarArrayOpExpr, T_BoolExpr,     T_CaseExpr,         T_CoalesceExpr, T_MinMaxExpr,
    T_NullIfExpr,        T_DistinctExpr, T_NullTest,         T_ArrayExpr,    T_SubscriptingRef};
constexpr NodeTag kStructure[] = {T_List, T_TargetEntry, T_CaseWhen, T_Aggref};
// Their parts may be computed for no row.
constexpr NodeTag kChoices[] = {T_CaseExpr, T_CoalesceExpr, T_BoolExpr, T_Aggref};

bool is_one_of(const Node* node, std::span<const NodeTag> kinds) {
  return std::ranges::count(kinds, nodeTag(node)) > 0;
}

// Such as regclass, whose text would name something else on a node.
bool names_object(Oid type) {
  const Oid element = OidIsValid(get_element_type(type)) ? get_element_type(type) : type;
  return element != INT4OID && element != OIDOID && IsBinaryCoercible(element, OIDOID);
}

class Translation {
 public:
  explicit Translation(PlannerInfo* root) : root_(root) {}

  Expr* of(Expr* expression) {
    Node* node = as_node(expression);
    if (node == nullptr) return nullptr;
    if (is_fixed(node)) return result_of(root_, query_for(list_of({node})), EXPR_SUBLINK);
    if (!is_one_of(node, kValues) && !is_one_of(node, kStructure)) return expression;
    if (IsA(node, FuncExpr)) {
      if (Expr* zoned = with_zone(*castNode(FuncExpr, node))) return of(zoned);
    }
    if (IsA(node, OpExpr)) {
      if (Expr* converted = with_conversion(*castNode(OpExpr, node))) return of(converted);
    }
    const int is_choice = is_one_of(node, kChoices) ? 1 : 0;
    const auto translate = [](Node* part, void* self) {
      return as_node(static_cast<Translation*>(self)->of(reinterpret_cast<Expr*>(part)));
    };
    within_choices_ += is_choice;
    Node* copy = expression_tree_mutator_impl(node, translate, this);
    within_choices_ -= is_choice;
    return IsA(copy, CoalesceExpr) ? as_case(castNode(CoalesceExpr, copy)) : reinterpret_cast<Expr*>(copy);
  }

 private:
  // A parameter is computed whether or not a row needs it.
  bool is_fixed(Node* node) {
    if (!is_one_of(node, kValues) || names_object(exprType(node))) return false;
    const auto varies = [](Node* part) {
      return IsA(part, Var) || IsA(part, Aggref) || IsA(part, CaseTestExpr) || IsA(part, CoerceToDomainValue);
    };
    return !exec::any_node(node, varies) && can_stand_in_subquery(node) && contain_mutable_functions(node) &&
           get_typtype(exprType(node)) != TYPTYPE_PSEUDO &&
           (within_choices_ == 0 || exec::hazard_of(node, NIL) < exec::Hazard::kErrors);
  }

  Expr* zone() { return result_of(root_, query_for(list_of({session_zone()})), EXPR_SUBLINK); }

  // postgres_fdw leaves out an implicit cast, and the node might then choose another function of the name.
  static Expr* explicitly(Expr* argument) {
    if (!IsA(argument, FuncExpr) || castNode(FuncExpr, argument)->funcformat != COERCE_IMPLICIT_CAST) return argument;
    argument = copy_of_node(argument);
    castNode(FuncExpr, argument)->funcformat = COERCE_EXPLICIT_CAST;
    return argument;
  }
  static Expr* local_time(Expr* zone, Expr* instant) {
    return call_of(F_TIMEZONE_TEXT_TIMESTAMPTZ, TIMESTAMPOID, {zone, explicitly(instant)});
  }
  Expr* instant(Expr* local) {
    if (getBaseType(exprType(as_node(local))) == DATEOID)
      local = call_of(F_TIMESTAMP_DATE, TIMESTAMPOID, {explicitly(local)});
    return call_of(F_TIMEZONE_TEXT_TIMESTAMP, TIMESTAMPTZOID, {zone(), explicitly(local)});
  }

  Expr* field_of_local_time(const FuncExpr& call, Oid function) {
    const auto arguments = items<Expr>(call.args);
    const Const* name = exec::literal_in(arguments[0]);
    if (name == nullptr || name->constisnull) return nullptr;
    const char* field = TextDatumGetCString(name->constvalue);
    if (pg_strncasecmp(field, "timezone", strlen("timezone")) == 0) return nullptr;
    Expr* in_zone = pg_strcasecmp(field, "epoch") == 0 ? text_constant("UTC") : zone();
    return call_of(function, call.funcresulttype, {arguments[0], local_time(in_zone, arguments[1])});
  }

  Expr* with_zone(const FuncExpr& call) {
    const auto arguments = items<Expr>(call.args);
    switch (call.funcid) {
      case F_DATE_TRUNC_TEXT_TIMESTAMPTZ:
        return call_of(F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT, TIMESTAMPTZOID, {arguments[0], arguments[1], zone()});
      case F_TIMESTAMP_TIMESTAMPTZ: return local_time(zone(), arguments[0]);
      case F_DATE_TIMESTAMPTZ: return call_of(F_DATE_TIMESTAMP, DATEOID, {local_time(zone(), arguments[0])});
      case F_TIMESTAMPTZ_DATE:
      case F_TIMESTAMPTZ_TIMESTAMP: return instant(arguments[0]);
      case F_EXTRACT_TEXT_TIMESTAMPTZ: return field_of_local_time(call, F_EXTRACT_TEXT_TIMESTAMP);
      case F_DATE_PART_TEXT_TIMESTAMPTZ: return field_of_local_time(call, F_DATE_PART_TEXT_TIMESTAMP);
      default: return nullptr;
    }
  }

  // For a comparison of an instant with a date or a local time.
  Expr* with_conversion(const OpExpr& test) {
    if (test.opno >= FirstGenbkiObjectId || test.opresulttype != BOOLOID || list_length(test.args) != 2) return nullptr;
    std::array<Oid, 2> types{};
    op_input_types(test.opno, types.data(), &types[1]);
    const int local = types[0] == TIMESTAMPTZOID ? 1 : 0;
    if (types[1 - local] != TIMESTAMPTZOID || (types[local] != DATEOID && types[local] != TIMESTAMPOID)) return nullptr;
    const Const* day = types[local] == DATEOID ? exec::literal_in(items<Expr>(test.args)[local]) : nullptr;
    if (day != nullptr && DatumGetDateADT(day->constvalue) >= TIMESTAMP_END_JULIAN - POSTGRES_EPOCH_JDATE - 1)
      return nullptr;
    OpExpr* converted = copy_of_node(&test);
    List* name = list_of({makeString(pstrdup("pg_catalog")), makeString(get_opname(test.opno))});
    converted->opno = LookupOperName(nullptr, name, TIMESTAMPTZOID, TIMESTAMPTZOID, false, -1);
    converted->opfuncid = get_opcode(converted->opno);
    list_nth_cell(converted->args, local)->ptr_value = instant(items<Expr>(test.args)[local]);
    return &converted->xpr;
  }

  // Only for columns, since each is written twice. IS NOT NULL would look at the fields of a row.
  static Expr* as_case(CoalesceExpr* call) {
    const auto arguments = items<Expr>(call->args);
    const auto tested = arguments.first(arguments.size() - 1);
    const auto is_column = [](Expr* argument) { return IsA(exec::without_relabeling(argument), Var); };
    if (!std::ranges::all_of(tested, is_column) || type_is_rowtype(call->coalescetype)) return &call->xpr;
    Expr* result = arguments.back();
    for (size_t i = tested.size(); i-- > 0;) {
      result = exec::choice_of(exec::null_test(tested[i], IS_NOT_NULL), tested[i], result);
      castNode(CaseExpr, result)->casecollid = call->coalescecollid;
    }
    return result;
  }

  PlannerInfo* root_;
  int within_choices_ = 0;
};

}  // namespace

Expr* sendable(PlannerInfo* root, Expr* expression) { return Translation(root).of(expression); }

bool calls_unsendable_function(Node* expression) {
  return exec::any_node(expression, [](Node* node) {
    if (IsA(node, CoerceViaIO)) return type_is_enum(exec::type_of(castNode(CoerceViaIO, node)->arg));
    if (!IsA(node, FuncExpr)) return false;
    const std::string_view name = pg::built_in_name(castNode(FuncExpr, node)->funcid);
    return name.empty() || name == "to_char";
  });
}

Expr* formatted_period(Node* expression) {
  const Oid function = IsA(expression, FuncExpr) ? castNode(FuncExpr, expression)->funcid : InvalidOid;
  if (function != F_TO_CHAR_TIMESTAMP_TEXT && function != F_TO_CHAR_TIMESTAMPTZ_TEXT) return nullptr;
  const auto arguments = items<Expr>(castNode(FuncExpr, expression)->args);
  const Const* pattern = exec::literal_in(arguments[1]);
  if (pattern == nullptr || pattern->constisnull) return nullptr;
  const char* layout = TextDatumGetCString(pattern->constvalue);
  const auto shows = [layout](std::initializer_list<const char*> fields) {
    return std::ranges::any_of(fields, [layout](const char* field) { return strcasestr(layout, field) != nullptr; });
  };
  if (shows({"MI", "SS", "MS", "US", "FF", "TZ", "OF"})) return nullptr;
  Expr* local = function == F_TO_CHAR_TIMESTAMP_TEXT ? arguments[0]
                                                     : call_of(F_TIMESTAMP_TIMESTAMPTZ, TIMESTAMPOID, {arguments[0]});
  return call_of(F_DATE_TRUNC_TEXT_TIMESTAMP, TIMESTAMPOID,
                 {text_constant(shows({"HH", "AM", "PM", ".M."}) ? "hour" : "day"), local});
}

// A condition may be shared with an equivalence class, so it is replaced and not changed.
void make_conditions_sendable(PlannerInfo* root, RelOptInfo* rel) {
  List* written = in_testing_order(root, rel->baserestrictinfo);
  List* clauses = NIL;
  for (const RestrictInfo* condition : items<RestrictInfo>(written))
    clauses = lappend(clauses, condition->pseudoconstant ? condition->clause : sendable(root, condition->clause));
  clauses = with_guards(root, written, clauses);
  List* conditions = NIL;
  for (RestrictInfo* condition : items<RestrictInfo>(written)) {
    Expr* clause = items<Expr>(clauses)[list_length(conditions)];
    if (!equal(clause, condition->clause)) {
      // Cached now, while the values can still be estimated.
      clause_selectivity(root, as_node(condition), 0, JOIN_INNER, nullptr);
      condition = copy_of_node(condition);
      condition->clause = clause;
      condition->leakproof = condition->leakproof && !contain_leaked_vars(as_node(clause));
    }
    conditions = lappend(conditions, condition);
  }
  rel->baserestrictinfo = conditions;
}

}  // namespace colonnade::nodes
