#include "exec/expr/filter.h"

#include "exec/expr/logic.h"

namespace colonnade::exec {

Filter::Filter(List* quals, Compiler& compiler) {
  for (Expr* qual : items<Expr>(quals)) conditions_.push_back({qual, compiler.compile(qual)});
}

size_t Filter::first_risky() const {
  const auto is_risky = [](const Condition& condition) {
    return !condition.settled && condition.expression->can_fail();
  };
  return std::ranges::find_if(conditions_, is_risky) - conditions_.begin();
}

Rows Filter::apply(Batch& batch, size_t first, size_t end) const {
  Rows rows = Rows::all(batch.size());
  for (size_t i = first; i < end; ++i) {
    if (!conditions_[i].settled) rows = narrow(batch, rows, *conditions_[i].expression);
  }
  return rows;
}

}  // namespace colonnade::exec
