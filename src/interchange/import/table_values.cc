#include "interchange/import/table_values.h"

#include "pg/memory.h"

extern "C" {
#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
}

namespace colonnade::interchange {

TableValues::TableValues(Relation table, FileCursor& file)
    : table_(table),
      file_(file),
      defaults_(pg::make_zeroed<Default>(RelationGetNumberOfAttributes(table))),
      context_(CreateStandaloneExprContext()) {
  for (int i = 0; i < RelationGetNumberOfAttributes(table); ++i) {
    Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(table), i);
    if (attribute->attisdropped || attribute->attgenerated != '\0') continue;
    defaults_[i].expression = reinterpret_cast<Expr*>(build_column_default(table, i + 1));
  }
}

int TableValues::count_defaults(bool (*test)(Node*)) const {
  int count = 0;
  for (int i = 0; i < RelationGetNumberOfAttributes(table_); ++i) {
    const bool always_in_file = file_.has_one_input() && file_.column(i).field != nullptr;
    if (!always_in_file && test(reinterpret_cast<Node*>(defaults_[i].expression))) ++count;
  }
  return count;
}

bool TableValues::needs_volatile_default() const { return count_defaults(contain_volatile_functions_not_nextval) > 0; }

int TableValues::sequences_needed() const { return count_defaults(contain_volatile_functions); }

bool TableValues::is_volatile(int attribute) const {
  return file_.column(attribute).field == nullptr &&
         contain_volatile_functions(reinterpret_cast<Node*>(defaults_[attribute].expression));
}

NullableDatum TableValues::value(int attribute, int64_t row_in_slice) {
  Default& fallback = defaults_[attribute];
  if (fallback.expression == nullptr || file_.column(attribute).field != nullptr) {
    return file_.value(attribute, row_in_slice);
  }
  if (fallback.state == nullptr) {
    MemoryContext outer = MemoryContextSwitchTo(context_->ecxt_per_query_memory);
    fallback.state = ExecInitExpr(expression_planner(fallback.expression), nullptr);
    MemoryContextSwitchTo(outer);
  }
  NullableDatum result{};
  result.value = ExecEvalExpr(fallback.state, context_, &result.isnull);
  return result;
}

}  // namespace colonnade::interchange
