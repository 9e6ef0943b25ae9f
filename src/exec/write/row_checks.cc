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

const uint8_t* false_rows(const Vector& results, Arena& arena) {
  auto* flags = arena.array<uint8_t>(results.size);
  for (uint32_t row = 0; row < results.size; ++row)
    flags[row] = results.words[row] == 0 && !results.is_null(row) ? 1 : 0;
  return flags;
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

const uint8_t* RowChecks::find_too_long(std::span<const Vector> columns, uint32_t rows, Arena& arena) const {
  const auto has_strings = [](const Vector& values) {
    return values.form == Form::kCodes || values.form == Form::kBytes;
  };
  size_t numerics = 0;
  size_t strings = 0;
  for (const Vector& values : columns) {
    const bool has_many_entries = values.form == Form::kCodes && values.bounds.max >= values.size;
    (has_strings(values) ? strings : numerics) +=
        longest_value(has_many_entries ? without_codes(values, arena) : values);
  }
  if (numerics + strings <= room_in_row_) return nullptr;
  auto* lengths = arena.filled<size_t>(rows, numerics);
  for (const Vector& values : columns) {
    for (uint32_t row = 0; has_strings(values) && row < rows; ++row)
      lengths[row] += values.is_null(row) ? 0 : values.bytes_at(row).size();
  }
  auto* flags = arena.array<uint8_t>(rows);
  for (uint32_t row = 0; row < rows; ++row) flags[row] = lengths[row] > room_in_row_ ? 1 : 0;
  return flags;
}

const uint8_t* RowChecks::find_failures(std::span<const Vector> columns, uint32_t rows, Arena& arena) {
  // Kernels read past the end of their input, which a file's arrays don't allow.
  const std::span copies(arena.filled<Vector>(columns.size(), {}), columns.size());
  for (const int column : used_columns_) copies[column] = copy_of(columns[column], arena);
  const uint8_t* flags = nullptr;
  const auto evaluate = [&](Batch& batch) {
    for (Expression* condition : conditions_)
      flags = either(flags, false_rows(condition->evaluate(batch), arena), rows, arena);
  };
  const bool is_sure =
      std::ranges::none_of(copies, is_heavy) &&
      compiler_.speculation().attempt(batch_.of(copies, rows, arena), true, evaluate) == Speculation::Outcome::kDone;
  return is_sure ? flags : arena.filled<uint8_t>(rows, 1);
}

const uint8_t* RowChecks::find_unfit(std::span<const Vector> columns, uint32_t rows, Arena& arena) {
  const uint8_t* flags = find_too_long(columns, rows, arena);
  for (int i = 0; i < descriptor_->natts; ++i) {
    flags = either(flags, columns[i].opaque, rows, arena);
    if (TupleDescAttr(descriptor_, i)->attnotnull) flags = either(flags, columns[i].nulls, rows, arena);
  }
  return conditions_.empty() ? flags : either(flags, find_failures(columns, rows, arena), rows, arena);
}

}  // namespace colonnade::exec
