#include "exec/aggregate/accumulator_set.h"

#include "pg/boundary.h"

namespace colonnade::exec {
namespace {

bool same_node(const Expr* a, const Expr* b) {
  return pg_call([&] { return equal(a, b); });
}

std::unique_ptr<Accumulator> make_accumulator(AccumulatorSet::Role role, const ValueType& type, Oid sort_operator,
                                              Oid collation) {
  switch (role) {
    case AccumulatorSet::Role::kCountNulls: return make_count();
    case AccumulatorSet::Role::kExactSum: return make_exact_sum();
    case AccumulatorSet::Role::kFloatSum: return make_float_sum(false);
    case AccumulatorSet::Role::kFloat4Sum: return make_float_sum(true);
    case AccumulatorSet::Role::kMoments: return make_moments();
    case AccumulatorSet::Role::kPairMoments: return make_pair_moments();
    case AccumulatorSet::Role::kIntervalSum: return make_interval_sum();
    case AccumulatorSet::Role::kBitAnd: return make_common_bits();
    case AccumulatorSet::Role::kBitOr: return make_any_bits();
    case AccumulatorSet::Role::kCollection: return make_collection(type);
    case AccumulatorSet::Role::kExtreme: return make_extreme(sort_operator, collation, type);
    default: return make_any_value(type);
  }
}

}  // namespace

AccumulatorSet::AccumulatorSet(Expr* filter, Grouping& groups, Compiler& compiler)
    : groups_(groups),
      compiler_(compiler),
      filter_node_(filter),
      filter_(filter == nullptr ? nullptr : compiler.compile(filter)) {}

void AccumulatorSet::make_distinct(Expr* argument, std::unique_ptr<Grouping> seen) {
  seen_ = std::move(seen);
  argument_for(argument);
}

bool AccumulatorSet::matches(Expr* filter, Expr* distinct_argument) const {
  return same_node(filter, filter_node_) && same_node(distinct_argument, seen_ ? arguments_[0].node : nullptr);
}

size_t AccumulatorSet::row_count() {
  if (!row_count_) row_count_ = groups_.add_accumulator(make_count());
  return *row_count_;
}

AccumulatorSet::Argument& AccumulatorSet::argument_for(Expr* node) {
  for (Argument& argument : arguments_) {
    if (same_node(argument.node, node)) return argument;
  }
  return arguments_.emplace_back(node, compiler_.compile(node));
}

size_t AccumulatorSet::accumulator(Role role, Expr* argument, Oid sort_operator, Oid collation) {
  Argument& source = argument_for(argument);
  for (const Use& use : source.uses) {
    if (use.role == role && use.sort_operator == sort_operator && use.collation == collation) return use.accumulator;
  }
  const size_t number =
      groups_.add_accumulator(make_accumulator(role, source.expression->type(), sort_operator, collation));
  source.uses.push_back({role, sort_operator, collation, number});
  return number;
}

void AccumulatorSet::consume(Batch& batch, std::span<const Vector> keys, Groups groups) {
  Arena& arena = batch.arena();
  const Rows rows = filter_ == nullptr ? Rows::all(batch.size()) : filter_->select(batch);
  if (rows.size == 0) return;
  Selection selection;
  Batch& passed = selection.of(batch, rows);
  if (seen_) {
    auto* columns = arena.array<Vector>(keys.size() + 1);
    for (size_t i = 0; i < keys.size(); ++i) columns[i] = gather(keys[i], rows, arena);
    Expression& argument = *arguments_[0].expression;
    columns[keys.size()] = expand(argument.evaluate(passed), argument.type(), arena);
    seen_->locate({columns, keys.size() + 1}, rows.size, arena);
    return;
  }
  groups = subset(groups, rows, arena);
  count_rows(groups, arena);
  for (const Argument& argument : arguments_) accumulate(argument, passed, groups);
}

void AccumulatorSet::consume_distinct_values() {
  Arena arena;
  const size_t key_count = groups_.key_count();
  while (seen_->load_finished_groups()) {
    for (uint32_t first = 0; first < seen_->size(); first += kBatchRows) {
      check_interrupts();
      arena.reset();
      const auto entries = consecutive(first, std::min(kBatchRows, seen_->size() - first), arena);
      auto* columns = arena.array<Vector>(key_count + 1);
      for (size_t i = 0; i <= key_count; ++i) columns[i] = seen_->key(i).gather(entries, arena);
      const Groups groups = groups_.locate({columns, key_count}, entries.size(), arena);
      count_rows(groups, arena);
      accumulate(arguments_[0].uses, columns[key_count], groups, arena);
    }
  }
}

void AccumulatorSet::count_rows(Groups groups, Arena& arena) {
  if (row_count_) groups_.accumulator(*row_count_).add({}, groups, arena);
}

// The argument is decoded only for the accumulators that the column's summary does not satisfy.
void AccumulatorSet::accumulate(const Argument& argument, Batch& batch, Groups groups) {
  const auto column = argument.expression->column();
  const Summary summary = column ? batch.summary(*column) : Summary{};
  auto* unsatisfied = batch.arena().array<Use>(argument.uses.size());
  size_t count = 0;
  bool reads_values = false;
  for (const Use& use : argument.uses) {
    const bool counts_nulls = use.role == Role::kCountNulls;
    if (counts_nulls ? summary.no_nulls : groups_.accumulator(use.accumulator).add_summary(summary, groups)) continue;
    unsatisfied[count++] = use;
    reads_values = reads_values || !counts_nulls;
  }
  if (count == 0) return;
  const Vector values = argument.expression->evaluate(batch);
  accumulate({unsatisfied, count}, reads_values ? expand(values, argument.expression->type(), batch.arena()) : values,
             groups, batch.arena());
}

void AccumulatorSet::accumulate(std::span<const Use> uses, const Vector& values, Groups groups, Arena& arena) {
  const Rows present = rows_not_null(values.nulls, values.size, arena);
  const Vector present_values = without_nulls(values, present, arena);
  const Groups present_groups = subset(groups, present, arena);
  for (const Use& use : uses) {
    Accumulator& accumulator = groups_.accumulator(use.accumulator);
    if (use.role != Role::kCountNulls) {
      if (present.size > 0) accumulator.add(present_values, present_groups, arena);
    } else if (!present.is_all()) {
      const Rows absent = rows_where(values.size, arena, [&](uint32_t row) { return values.nulls[row] != 0; });
      accumulator.add({}, subset(groups, absent, arena), arena);
    }
  }
}

}  // namespace colonnade::exec
