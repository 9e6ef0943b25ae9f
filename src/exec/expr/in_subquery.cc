#include "exec/expr/in_subquery.h"

#include "exec/expr/nodes.h"
#include "pg/boundary.h"
#include "vector/row_gatherer.h"

extern "C" {
#include "executor/executor.h"
}

namespace colonnade::exec {
namespace {

PlanState* subquery_of(const SubPlan& node, const EState& executor) {
  return items<PlanState>(executor.es_subplanstates)[node.plan_id - 1];
}

}  // namespace

const OpExpr* InSubquery::comparison_of(const SubPlan& node, const EState& executor) {
  if (!node.useHashTable || list_length(node.paramIds) != 1 || !IsA(node.testexpr, OpExpr)) return nullptr;
  const OpExpr* comparison = castNode(OpExpr, node.testexpr);
  Expr* element = items<Expr>(comparison->args)[1];
  Expr* column = without_relabeling(element);
  const bool is_plain = IsA(column, Param) && castNode(Param, column)->paramid == linitial_int(node.paramIds) &&
                        ValueType::of(type_of(column)) == ValueType::of(type_of(element));
  return is_plain && subquery_of(node, executor) != nullptr && Equality::supports(comparison->opno, type_of(element))
             ? comparison
             : nullptr;
}

InSubquery::InSubquery(Expression* operand, const Equality& equality, const SubPlan& node, const EState& executor,
                       Speculation& speculation, Expression* interpreted)
    : Membership(operand, equality, {.never_null = node.unknownEqFalse}, speculation),
      subquery_(subquery_of(node, executor)),
      interpreted_(interpreted) {}

Vector InSubquery::evaluate(Batch& batch) {
  if (!is_too_large_ && !refuses_to_fill()) {
    elements();
    if (is_too_large_) release_set();
  }
  return is_too_large_ ? interpreted_->evaluate(batch) : Membership::evaluate(batch);
}

void InSubquery::rescan() {
  if (subquery_->plan->extParam != nullptr) forget();
}

void InSubquery::fill() {
  TupleDesc descriptor = ExecGetResultType(subquery_);
  const ValueType type = ValueType::of(TupleDescAttr(descriptor, 0)->atttypid);
  RowGatherer rows(descriptor, {0});
  pg_call([this] { ExecReScan(subquery_); });
  size_t expanded = 0;
  for (bool more = true; more;) {
    rows.start();
    pg_call([&] {
      while (more && (rows.size() == 0 || !rows.is_full())) {
        TupleTableSlot* slot = ExecProcNode(subquery_);
        more = !TupIsNull(slot);
        if (more) rows.add(slot);
      }
    });
    if (rows.size() == 0) return;
    is_too_large_ = (expanded += rows.expansion()) > pg_call(get_hash_memory_limit) / 2;
    if (is_too_large_) return;
    Batch& batch = rows.finish();
    add(batch.column(0), type, batch.arena());
  }
}

}  // namespace colonnade::exec
