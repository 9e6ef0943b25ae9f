#include "interchange/convert/cast.h"

extern "C" {
#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "utils/lsyscache.h"
}

namespace colonnade::interchange {

std::optional<Cast> Cast::find(SqlType from, SqlType to, CoercionContext context) {
  CaseTestExpr* argument = makeNode(CaseTestExpr);
  argument->typeId = from.oid;
  argument->typeMod = from.typmod;
  argument->collation = get_typcollation(from.oid);
  Node* cast = coerce_to_target_type(nullptr, reinterpret_cast<Node*>(argument), from.oid, to.oid, to.typmod, context,
                                     COERCE_IMPLICIT_CAST, -1);
  if (cast == nullptr) return std::nullopt;
  assign_expr_collations(nullptr, cast);
  return Cast(reinterpret_cast<Expr*>(cast));
}

Cast::Cast(Expr* expression)
    : state_(ExecInitExpr(expression_planner(expression), nullptr)), argument_(CreateStandaloneExprContext()) {}

NullableDatum Cast::apply(NullableDatum value) const {
  argument_->caseValue_datum = value.value;
  argument_->caseValue_isNull = value.isnull;
  value.value = ExecEvalExpr(state_, argument_, &value.isnull);
  return value;
}

}  // namespace colonnade::interchange
