#include "exec/write/row_checks.h"

#include "access/toasting.h"
#include "pg/boundary.h"
#include "pg/version/differences.h"
#include "storage/delta_item.h"
#include "vector/value_lengths.h"

extern "C" {
#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "utils/partcache.h"
}

namespace colonnade::exec {
namespace {

// The next three are server-style.
List* conditions_of(Relation table, bool of_partition) {
  List* conditions = of_partition ? RelationGetPartitionQual(table) : NIL;
  const TupleConstr* constraints = RelationGetDescr(table)->constr;
  for (int i = 0; constraints != nullptr && i < constraints->num_check; ++i) {
    if (pg::is_enforced(constraints->check[i]))
      conditions = lappend(conditions, stringToNode(constraints->check[i].ccbin));
  }
  return conditions;
}

// What a row may hold of by-reference values.
size_t room_in_row(Relation table) {
  const uint32_t overhead = access::RowMeasure(RelationGetDescr(table)).fixed_bytes();
  return storage::ValuesItem::kMaxPlainTuple - std::min(overhead, storage::ValuesItem::kMaxPlainTuple);
}

// Expressions are compiled for a plan node.
ScanState* stand_in_for_scan(Relation table, EState& executor) {
  auto* scan = makeNode(SeqScanState);
  scan->ss.ps.state = &executor;
  scan->ss.ps.plan = &makeNode(SeqScan)->scan.plan;
  scan->ss.ss_ScanTupleSlot = ExecInitExtraTupleSlot(&executor, RelationGetDescr(table), &TTSOpsVirtual);
  return &scan->ss;
}

bool has_nulls(const Vector& values) {
  return values.nulls != nullptr && std::ranges::any_of(std::span(values.nulls, values.size), std::identity());
}

bool is_never_false(const Vector& results) {
  uint8_t failures = 0;
  for (uint32_t row = 0; row < results.size; ++row)
    failures |= results.words[row] == 0 && !results.is_null(row) ? 1 : 0;
  return failures == 0;
}

}  // namespace

bool RowChecks::cover(Relation table) {
  const TupleConstr* constraints = RelationGetDescr(table)->constr;
  if (constraints != nullptr && (constraints->has_generated_stored || pg::has_virtual_columns(*constraints)))
    return false;
  if (constraints != nullptr && constraints->num_check != table->rd_rel->relchecks) return false;
  List* conditions = conditions_of(table, true);
  const auto needs_row = [](Node* node) { return IsA(node, Var) && castNode(Var, node)->varattno <= 0; };
  return room_in_row(table) > 0 && !any_node(conditions, needs_row) && !contain_volatile_functions(as_node(conditions));
}

RowChecks::RowChecks(Relation table, bool of_partition, EState& executor)
    : descriptor_(RelationGetDescr(table)),
      room_in_row_(pg_call([table] { return room_in_row(table); })),
      compiler_(pg_call([&] { return stand_in_for_scan(table, executor); })) {
  List* conditions = pg_call([&] {
    return reinterpret_cast<List*>(expression_planner(reinterpret_cast<Expr*>(conditions_of(table, of_partition))));
  });
  for (Expr* condition : items<Expr>(conditions)) conditions_.push_back(compiler_.compile(condition));
  used_columns_ = columns_of(conditions);
}

bool RowChecks::are_storable(std::span<const Vector> columns, Arena& arena) const {
  size_t room = room_in_row_;
  for (int i = 0; i < descriptor_->natts; ++i) {
    const Vector& values = columns[i];
    if (TupleDescAttr(descriptor_, i)->attisdropped) continue;
    if (values.opaque != nullptr || (TupleDescAttr(descriptor_, i)->attnotnull && has_nulls(values))) return false;
    const bool has_few_entries = values.form != Form::kCodes || values.bounds.max < values.size;
    const size_t longest = longest_value(has_few_entries ? values : without_codes(values, arena));
    if (longest > room) return false;
    room -= longest;
  }
  return true;
}

bool RowChecks::hold_for(std::span<const Vector> columns, uint32_t rows, Arena& arena) {
  if (!are_storable(columns, arena)) return false;
  if (conditions_.empty()) return true;
  // Kernels read past the end of their input, which a file's arrays don't allow.
  const std::span copies(arena.filled<Vector>(columns.size(), {}), columns.size());
  for (const int column : used_columns_) copies[column] = copy_of(columns[column], arena);
  Speculation& speculation = compiler_.speculation();
  bool hold = true;
  const auto evaluate = [&](Batch& batch) {
    for (Expression* condition : conditions_) hold = hold && is_never_false(condition->evaluate(batch));
  };
  return speculation.attempt(batch_.of(copies, rows, arena), true, evaluate) == Speculation::Outcome::kDone && hold;
}

}  // namespace colonnade::exec
