// A cast between two SQL types, ready to run. It lives in the current context. Server-style.
#pragma once

#include <optional>

#include "interchange/convert/sql_type.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace colonnade::interchange {

class Cast {
 public:
  static std::optional<Cast> find(SqlType from, SqlType to, CoercionContext context);

  // Allocates in the current context.
  NullableDatum apply(NullableDatum value) const;

 private:
  explicit Cast(Expr* expression);

  ExprState* state_;
  ExprContext* argument_;
};

}  // namespace colonnade::interchange
