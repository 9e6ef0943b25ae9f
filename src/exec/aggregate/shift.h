#pragma once

#include <optional>

#include "exec/expr/nodes.h"
#include "vector/vector.h"

extern "C" {
#include "utils/fmgroids.h"
}

namespace colonnade::exec {

// A column plus or minus a literal, as an integer of 32 bits. Its sum follows from the column's, which others share.
struct Shift {
  Var* column;
  int64_t offset;

  static std::optional<Shift> of(Expr* node) {
    const Oid function = IsA(node, OpExpr) ? castNode(OpExpr, node)->opfuncid : InvalidOid;
    const bool adds = function == F_INT4PL || function == F_INT24PL;
    if (!adds && function != F_INT4MI && function != F_INT24MI) return std::nullopt;
    const auto operands = items<Expr>(castNode(OpExpr, node)->args);
    if (!IsA(operands[0], Var) || !IsA(operands[1], Const) || castNode(Const, operands[1])->constisnull)
      return std::nullopt;
    const int64_t literal = DatumGetInt32(castNode(Const, operands[1])->constvalue);
    return {{castNode(Var, operands[0]), adds ? literal : -literal}};
  }

  bool is_safe_within(Bounds values) const {
    return values.min + offset >= INT32_MIN && values.max + offset <= INT32_MAX;
  }
};

}  // namespace colonnade::exec
