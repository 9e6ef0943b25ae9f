#include "exec/expr/equivalents.h"

#include <string_view>
#include "vector/keys/comparison.h"

extern "C" {
#include "catalog/pg_type_d.h"
#include "lib/stringinfo.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
}

namespace colonnade::exec {
namespace {

Expr* text_constant(const char* text) {
  return &makeConst(TEXTOID, -1, InvalidOid, -1, CStringGetTextDatum(text), false, false)->xpr;
}

Expr* text_or_empty(Expr* node) {
  const Oid type = exprType(as_node(node));
  if (type == UNKNOWNOID && IsA(node, Const)) {
    const Const* literal = castNode(Const, node);
    return text_constant(literal->constisnull ? "" : DatumGetCString(literal->constvalue));
  }
  if (type != TEXTOID && type != VARCHAROID) return nullptr;
  CoalesceExpr* choice = makeNode(CoalesceExpr);
  choice->coalescetype = TEXTOID;
  choice->args = lappend(lappend(NIL, node), text_constant(""));
  return &choice->xpr;
}

// Null unless the expression has only literal characters, `.`, `.*` and anchors at its ends.
const char* like_pattern_for(std::string_view expression) {
  constexpr std::string_view kSpecial = "^$.*+?()[]{}|\\";
  const auto take = [&](std::string_view start) {
    const bool found = expression.starts_with(start);
    if (found) expression.remove_prefix(start.size());
    return found;
  };
  StringInfo pattern = makeStringInfo();
  if (!take("^")) appendStringInfoChar(pattern, '%');
  while (!expression.empty() && expression != "$") {
    if (take(".")) {
      appendStringInfoChar(pattern, take("*") ? '%' : '_');
      continue;
    }
    const bool is_escaped = take("\\");
    if (expression.empty() || (kSpecial.find(expression[0]) != std::string_view::npos) != is_escaped) return nullptr;
    if (expression[0] == '%' || expression[0] == '_' || expression[0] == '\\') appendStringInfoChar(pattern, '\\');
    appendStringInfoChar(pattern, expression[0]);
    expression.remove_prefix(1);
  }
  if (expression.empty()) appendStringInfoChar(pattern, '%');
  return pattern->data;
}

Expr* as_like(const OpExpr* match) {
  if (match->opfuncid != F_TEXTREGEXEQ && match->opfuncid != F_TEXTREGEXNE) return nullptr;
  Node* expression = items<Node>(match->args)[1];
  // Regular expressions refuse other collations.
  if (!IsA(expression, Const) || castNode(Const, expression)->constisnull ||
      !Collation::of(match->inputcollid).deterministic)
    return nullptr;
  const char* pattern = like_pattern_for(TextDatumGetCString(castNode(Const, expression)->constvalue));
  if (pattern == nullptr) return nullptr;
  Expr* like = call_of(match->opfuncid == F_TEXTREGEXEQ ? F_TEXTLIKE : F_TEXTNLIKE, BOOLOID,
                       {items<Expr>(match->args)[0], text_constant(pattern)});
  castNode(FuncExpr, like)->inputcollid = match->inputcollid;
  return like;
}

Expr* as_concatenation(const FuncExpr* call) {
  if (call->funcid != F_CONCAT || call->funcvariadic) return nullptr;
  Expr* joined = nullptr;
  for (Expr* argument : items<Expr>(call->args)) {
    Expr* part = text_or_empty(argument);
    if (part == nullptr) return nullptr;
    joined = joined == nullptr ? part : call_of(F_TEXTCAT, TEXTOID, {joined, part});
  }
  return joined;
}

Expr* as_input_call(const CoerceViaIO* cast) {
  const Oid source = exprType(as_node(cast->arg));
  if (source != TEXTOID && source != VARCHAROID) return nullptr;
  Oid input = InvalidOid;
  Oid element = InvalidOid;
  getTypeInputInfo(cast->resulttype, &input, &element);
  if (builtin_name(input).empty() || !func_strict(input)) return nullptr;
  Expr* text = call_of(F_TEXTOUT, CSTRINGOID, {cast->arg});
  if (get_func_nargs(input) == 1) return call_of(input, cast->resulttype, {text});
  return call_of(
      input, cast->resulttype,
      {text, &makeConst(OIDOID, -1, InvalidOid, sizeof element, element, false, true)->xpr, integer_constant(-1)});
}

}  // namespace

Expr* with_vector_form(Expr* node) {
  if (IsA(node, CoerceViaIO)) return as_input_call(castNode(CoerceViaIO, node));
  if (IsA(node, OpExpr)) return as_like(castNode(OpExpr, node));
  return IsA(node, FuncExpr) ? as_concatenation(castNode(FuncExpr, node)) : nullptr;
}

}  // namespace colonnade::exec
