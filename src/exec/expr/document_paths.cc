#include "exec/expr/document_paths.h"

#include <utility>

#include "codec/document/format.h"
#include "codec/document/jsonb.h"
#include "vector/datum_parts.h"

extern "C" {
#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/jsonpath.h"
#include "utils/lsyscache.h"
}

namespace colonnade::exec {
namespace {

using Kind = PathUse::Kind;

List* with_key(const List* path, std::string_view key) {
  return lappend(list_copy(path), makeString(pnstrdup(key.data(), key.size())));
}

// In a path of texts, such a key is a place if it meets an array.
bool may_be_number(std::string_view key) {
  return key.find_first_not_of("0123456789+- \t\n\v\f\r") == std::string_view::npos;
}

Var* column_in(Node* node) {
  Expr* inner = without_relabeling(reinterpret_cast<Expr*>(node));
  return IsA(inner, Var) && castNode(Var, inner)->varattno > 0 && castNode(Var, inner)->varlevelsup == 0
             ? castNode(Var, inner)
             : nullptr;
}

// The paths of an object's values, as far as they are not objects with members.
List* paths_in(const codec::Document& object, const List* above) {
  List* paths = NIL;
  for (uint32_t i = 0; i < object.size(); ++i) {
    List* path = with_key(above, object[i].bytes);
    const codec::JsonValue value = object.value(i);
    const codec::Document inner(value.type == codec::JsonType::kContainer ? value.bytes : "");
    const bool goes_on =
        inner.is_object() && inner.size() > 0 && std::cmp_less(list_length(path), codec::kMostPathKeys);
    paths = goes_on ? list_concat(paths, paths_in(inner, path)) : lappend(paths, path);
  }
  return paths;
}

// Collects the keys that follow each $. False for one that has none, and for what it doesn't know.
bool add_json_paths(JsonPathItem item, List*& paths) {
  check_stack_depth();
  const auto visits = [&](void (*get)(JsonPathItem*, JsonPathItem*)) {
    JsonPathItem operand;
    get(&item, &operand);
    return add_json_paths(operand, paths);
  };
  JsonPathItem next;
  // clang-format off
  switch (item.type) {
    case jpiRoot: {
      List* keys = NIL;
      for (; jspGetNext(&item, &next) && next.type == jpiKey; item = next) keys = with_key(keys, jspGetString(&next, nullptr));
      if (keys == NIL) return false;
      paths = lappend(paths, keys);
      break;
    }
    case jpiAnd: case jpiOr: case jpiEqual: case jpiNotEqual: case jpiLess: case jpiGreater: case jpiLessOrEqual:
    case jpiGreaterOrEqual: case jpiAdd: case jpiSub: case jpiMul: case jpiDiv: case jpiMod: case jpiStartsWith:
      if (!visits(jspGetLeftArg) || !visits(jspGetRightArg)) return false;
      break;
    case jpiNot: case jpiIsUnknown: case jpiPlus: case jpiMinus: case jpiFilter: case jpiExists:
      if (!visits(jspGetArg)) return false;
      break;
    case jpiIndexArray:
      for (int i = 0; i < item.content.array.nelems; ++i) {
        JsonPathItem last;
        const bool is_range = jspGetArraySubscript(&item, &next, &last, i);
        if (!add_json_paths(next, paths) || (is_range && !add_json_paths(last, paths))) return false;
      }
      break;
    case jpiNull: case jpiString: case jpiNumeric: case jpiBool: case jpiKey: case jpiAnyArray: case jpiAnyKey:
    case jpiCurrent: case jpiLast: case jpiType: case jpiSize: case jpiAbs: case jpiFloor: case jpiCeiling: case jpiDouble:
      break;
    default: return false;
  }
  // clang-format on
  return !jspGetNext(&item, &next) || add_json_paths(next, paths);
}

class Finder {
 public:
  explicit Finder(ParamListInfo parameters) : parameters_(parameters) {}

  std::optional<PathUse> use_in(Node* node) const {
    if (IsA(node, OpExpr)) {
      set_opfuncid(castNode(OpExpr, node));
      return in_call(castNode(OpExpr, node)->opfuncid, items<Node>(castNode(OpExpr, node)->args));
    }
    if (IsA(node, FuncExpr))
      return in_call(castNode(FuncExpr, node)->funcid, items<Node>(castNode(FuncExpr, node)->args));
    if (IsA(node, JsonExpr)) {
      const JsonExpr& query = *castNode(JsonExpr, node);
      return list_length(pull_var_clause(
                 node, PVC_INCLUDE_AGGREGATES | PVC_INCLUDE_WINDOWFUNCS | PVC_INCLUDE_PLACEHOLDERS)) == 1 &&
                     !contain_volatile_functions(node) && !contain_subplans(node)
                 ? in_json_path(query.formatted_expr, query.path_spec)
                 : std::nullopt;
    }
    const SubscriptingRef* subscripts = IsA(node, SubscriptingRef) ? castNode(SubscriptingRef, node) : nullptr;
    if (subscripts == nullptr || subscripts->refcontainertype != JSONBOID || subscripts->refassgnexpr != nullptr)
      return std::nullopt;
    std::optional<PathUse> use = base_of(as_node(subscripts->refexpr));
    for (Node* subscript : items<Node>(subscripts->refupperindexpr)) {
      const std::optional<Datum> value = value_of(subscript);
      if (!use || !value) return std::nullopt;
      add_step(*use, exprType(subscript) == TEXTOID ? TextDatumGetCString(*value) : nullptr, true);
    }
    return with_keys(use);
  }

 private:
  // Empty for NULL too.
  std::optional<Datum> value_of(Node* node) const {
    node = as_node(without_relabeling(reinterpret_cast<Expr*>(node)));
    if (IsA(node, Const))
      return castNode(Const, node)->constisnull ? std::nullopt : std::optional(castNode(Const, node)->constvalue);
    const Param* parameter = IsA(node, Param) ? castNode(Param, node) : nullptr;
    if (parameter == nullptr || parameter->paramkind != PARAM_EXTERN || parameters_ == nullptr ||
        parameter->paramid > parameters_->numParams)
      return std::nullopt;
    ParamExternData space;
    const ParamExternData& given = parameters_->paramFetch != nullptr
                                       ? *parameters_->paramFetch(parameters_, parameter->paramid, true, &space)
                                       : parameters_->params[parameter->paramid - 1];
    return given.ptype != parameter->paramtype || given.isnull ? std::nullopt : std::optional(given.value);
  }

  // The column itself counts as the value at a path with no keys.
  std::optional<PathUse> base_of(Node* node) const {
    check_stack_depth();
    if (Var* column = column_in(node)) return {{Kind::kValue, column, lappend(NIL, NIL)}};
    const std::optional<PathUse> inner = use_in(node);
    return inner && inner->kind == Kind::kValue ? inner : std::nullopt;
  }

  // Null stands for any step that is no key.
  static void add_step(PathUse& use, const char* key, bool may_be_place) {
    if (key == nullptr || (may_be_place && may_be_number(key))) use.kind = Kind::kOther;
    if (use.kind == Kind::kValue) linitial(use.paths) = with_key(static_cast<List*>(linitial(use.paths)), key);
  }

  static std::optional<PathUse> with_keys(std::optional<PathUse> use) {
    return use && linitial(use->paths) != nullptr ? use : std::nullopt;
  }

  // Null for NULL.
  static std::span<const char*> texts_in(Datum array) {
    Datum* values = nullptr;
    bool* nulls = nullptr;
    int count = 0;
    deconstruct_array_builtin(DatumGetArrayTypeP(array), TEXTOID, &values, &nulls, &count);
    const std::span texts(static_cast<const char**>(palloc(count * sizeof(char*))), count);
    for (int i = 0; i < count; ++i) texts[i] = nulls[i] ? nullptr : TextDatumGetCString(values[i]);
    return texts;
  }

  std::optional<PathUse> in_access(std::span<Node* const> arguments, bool has_many_keys, bool is_text) const {
    const std::optional<Datum> keys = value_of(arguments[1]);
    std::optional<PathUse> use = keys ? base_of(arguments[0]) : std::nullopt;
    if (!use) return use;
    if (!has_many_keys) add_step(*use, TextDatumGetCString(*keys), false);
    for (const char* key : has_many_keys ? texts_in(*keys) : std::span<const char*>()) add_step(*use, key, true);
    if (is_text && use->kind == Kind::kValue) use->kind = Kind::kText;
    return with_keys(use);
  }

  // Whether a value below the root is there at all depends on all of its members.
  static PathUse test_of(Kind kind, const PathUse& base, List* leaves, std::string_view operand = {}) {
    auto* subject = static_cast<List*>(linitial(base.paths));
    return {kind, base.column, subject == NIL ? leaves : base.paths, subject, leaves, operand};
  }

  std::optional<PathUse> in_key_test(std::span<Node* const> arguments, bool has_many_keys) const {
    const std::optional<Datum> keys = value_of(arguments[1]);
    const std::optional<PathUse> base = keys ? base_of(arguments[0]) : std::nullopt;
    if (!base) return std::nullopt;
    const char* only = has_many_keys ? nullptr : TextDatumGetCString(*keys);
    List* leaves = NIL;
    for (const char* key : has_many_keys ? texts_in(*keys) : std::span(&only, 1)) {
      if (key != nullptr) leaves = lappend(leaves, with_key(static_cast<List*>(linitial(base->paths)), key));
    }
    return test_of(has_many_keys ? Kind::kOther : Kind::kHasKey, *base, leaves);
  }

  std::optional<PathUse> in_containment(Node* whole, Node* part) const {
    const std::optional<Datum> value = value_of(part);
    const std::optional<PathUse> base = value ? base_of(whole) : std::nullopt;
    const std::string_view bytes = base ? payload_of(PG_DETOAST_DATUM(*value)) : "";
    if (!codec::Document(bytes).is_object()) return std::nullopt;
    return test_of(Kind::kContains, *base, paths_in(codec::Document(bytes), static_cast<List*>(linitial(base->paths))),
                   bytes);
  }

  // A strict path tells a missing object from a missing member of it.
  std::optional<PathUse> in_json_path(Node* document, Node* path) const {
    Var* column = column_in(document);
    const std::optional<Datum> value =
        column != nullptr && exprType(path) == JSONPATHOID ? value_of(path) : std::nullopt;
    if (!value || (DatumGetJsonPathP(*value)->header & JSONPATH_LAX) == 0) return std::nullopt;
    JsonPathItem first;
    jspInit(&first, DatumGetJsonPathP(*value));
    List* paths = NIL;
    return add_json_paths(first, paths) ? std::optional<PathUse>({Kind::kOther, column, paths}) : std::nullopt;
  }

  std::optional<PathUse> in_call(Oid function, std::span<Node* const> arguments) const {
    // clang-format off
    switch (function) {
      case F_JSONB_OBJECT_FIELD: return in_access(arguments, false, false);
      case F_JSONB_OBJECT_FIELD_TEXT: return in_access(arguments, false, true);
      case F_JSONB_EXTRACT_PATH: return in_access(arguments, true, false);
      case F_JSONB_EXTRACT_PATH_TEXT: return in_access(arguments, true, true);
      case F_JSONB_EXISTS: return in_key_test(arguments, false);
      case F_JSONB_EXISTS_ANY: case F_JSONB_EXISTS_ALL: return in_key_test(arguments, true);
      case F_JSONB_CONTAINS: return in_containment(arguments[0], arguments[1]);
      case F_JSONB_CONTAINED: return in_containment(arguments[1], arguments[0]);
      case F_JSONB_PATH_EXISTS_OPR: case F_JSONB_PATH_MATCH_OPR: case F_JSONB_PATH_EXISTS: case F_JSONB_PATH_MATCH:
      case F_JSONB_PATH_QUERY: case F_JSONB_PATH_QUERY_ARRAY: case F_JSONB_PATH_QUERY_FIRST:
        if (!std::ranges::all_of(arguments.subspan(1), [this](Node* other) { return value_of(other).has_value(); })) return std::nullopt;
        return in_json_path(arguments[0], arguments[1]);
      default: return std::nullopt;
    }
    // clang-format on
  }

  ParamListInfo parameters_;
};

}  // namespace

std::optional<PathUse> path_use_in(Node* node, ParamListInfo parameters) { return Finder(parameters).use_in(node); }

Expr* by_single_keys(const PathUse& access) {
  Expr* value = &access.column->xpr;
  const std::span keys = items<String>(static_cast<List*>(linitial(access.paths)));
  for (const String* key : keys) {
    const bool is_text = access.kind == Kind::kText && key == keys.back();
    value =
        call_of(is_text ? F_JSONB_OBJECT_FIELD_TEXT : F_JSONB_OBJECT_FIELD, is_text ? TEXTOID : JSONBOID,
                {value, &makeConst(TEXTOID, -1, InvalidOid, -1, CStringGetTextDatum(key->sval), false, false)->xpr});
  }
  return value;
}

std::optional<NumberCast> number_cast_in(Node* node, ParamListInfo parameters) {
  constexpr auto kTypes = std::to_array<Oid>({INT2OID, INT4OID, INT8OID, FLOAT8OID, NUMERICOID});
  constexpr auto kCasts =
      std::to_array<Oid>({F_INT2_JSONB, F_INT4_JSONB, F_INT8_JSONB, F_FLOAT8_JSONB, F_NUMERIC_JSONB});
  const bool is_call = IsA(node, FuncExpr) && std::ranges::count(kCasts, castNode(FuncExpr, node)->funcid) > 0;
  if (!is_call && !(IsA(node, CoerceViaIO) && std::ranges::count(kTypes, exprType(node)) > 0)) return std::nullopt;
  Expr* operand = is_call ? items<Expr>(castNode(FuncExpr, node)->args)[0] : castNode(CoerceViaIO, node)->arg;
  const std::optional<PathUse> access = path_use_in(as_node(operand), parameters);
  if (!access || access->kind != (is_call ? Kind::kValue : Kind::kText)) return std::nullopt;
  return {{operand, *access, exprType(node)}};
}

}  // namespace colonnade::exec
