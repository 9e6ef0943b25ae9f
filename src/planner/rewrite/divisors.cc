#include "planner/rewrite/divisors.h"

#include "vector/keys/comparison.h"

extern "C" {
#include "catalog/pg_type_d.h"
#include "utils/fmgroids.h"
}

namespace colonnade::planner {
namespace {

using exec::items;

// A cast of an integer is 0 only if that is.
Expr* without_cast(Expr* node) {
  const Oid function = IsA(node, FuncExpr) ? castNode(FuncExpr, node)->funcid : InvalidOid;
  const bool is_cast = function == F_NUMERIC_INT2 || function == F_NUMERIC_INT4 || function == F_NUMERIC_INT8;
  return is_cast ? items<Expr>(castNode(FuncExpr, node)->args)[0] : node;
}

// The sign of a comparison with the literal 0 on its right.
std::optional<Sign> sign_against_zero(const OpExpr& test) {
  const auto comparison = Comparison::of_operator(test.opno);
  const Const* literal = comparison ? exec::literal_in(llast(test.args)) : nullptr;
  const bool is_zero = literal != nullptr && literal->consttype == INT4OID && !literal->constisnull &&
                       DatumGetInt32(literal->constvalue) == 0;
  return is_zero ? std::optional(comparison->sign) : std::nullopt;
}

}  // namespace

bool has_guarded_divisor(Node* node, const List* nonzero) {
  if (!IsA(node, OpExpr) || castNode(OpExpr, node)->opfuncid != F_NUMERIC_DIV) return false;
  Expr* divisor = without_cast(items<Expr>(castNode(OpExpr, node)->args)[1]);
  return list_member(nonzero, divisor) ||
         (IsA(divisor, NullIfExpr) && sign_against_zero(*castNode(NullIfExpr, divisor)) == Sign::kEqual);
}

Expr* nonzero_if(bool is_true, const CaseExpr& choice, const CaseWhen& branch) {
  const auto sign = IsA(branch.expr, OpExpr) ? sign_against_zero(*castNode(OpExpr, branch.expr)) : std::nullopt;
  if (!sign || holds(*sign, 0) == is_true) return nullptr;
  Expr* tested = without_cast(items<Expr>(castNode(OpExpr, branch.expr)->args)[0]);
  return IsA(tested, CaseTestExpr) ? choice.arg : tested;
}

}  // namespace colonnade::planner
