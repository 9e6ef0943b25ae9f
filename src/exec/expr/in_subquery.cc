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

std::vector<const OpExpr*> InSubquery::comparisons_of(const SubPlan& node, const EState& executor) {
  if (!node.useHashTable || subquery_of(node, executor) == nullptr) return {};
  const auto tests =
      is_andclause(node.testexpr) ? items<Node>(castNode(BoolExpr, node.testexpr)->args) : std::span(&node.testexpr, 1);
  if (std::ssize(tests) != list_length(node.paramIds)) return {};
  std::vector<const OpExpr*> comparisons;
  for (Node* test : tests) {
    if (!IsA(test, OpExpr)) return {};
    Expr* element = items<Expr>(castNode(OpExpr, test)->args)[1];
    Expr* column = without_relabeling(element);
    const int parameter = list_nth_int(node.paramIds, static_cast<int>(comparisons.size()));
    const bool is_plain = IsA(column, Param) && castNode(Param, column)->paramid == parameter &&
                          ValueType::of(type_of(column)) == ValueType::of(type_of(element));
    if (!is_plain || !Equality::supports(castNode(OpExpr, test)->opno, type_of(element))) return {};
    comparisons.push_back(castNode(OpExpr, test));
  }
  return comparisons;
}

InSubquery::InSubquery(std::vector<Expression*> operands, std::vector<Equality> equalities, const SubPlan& node,
                       const EState& executor, Speculation& speculation, Expression* interpreted)
    : Membership(std::move(operands), std::move(equalities), {.never_null = node.unknownEqFalse}, speculation),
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
  RowGatherer rows(descriptor, first_columns(static_cast<int>(width())));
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
    const std::span columns(batch.arena().array<Vector>(width()), width());
    for (int i = 0; i < std::ssize(columns); ++i)
      columns[i] = expand(batch.column(i), ValueType::of(TupleDescAttr(descriptor, i)->atttypid), batch.arena());
    add(columns, batch.arena());
  }
}

}  // namespace colonnade::exec
