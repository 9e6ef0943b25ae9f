#include "exec/aggregate/accumulator_set.h"

#include "pg/boundary.h"
#include "vector/simd.h"

namespace colonnade::exec {
namespace {

bool same_node(const Expr* a, const Expr* b) {
  return pg_call([&] { return equal(a, b); });
}

}  // namespace

void add_present(Accumulator& accumulator, const Vector& values, Groups groups, Arena& arena) {
  const Rows rows = rows_not_null(values.nulls, values.size, arena);
  if (rows.size > 0) accumulator.add(without_nulls(values, rows, arena), subset(groups, rows, arena), arena);
}

void add_present(Accumulator& accumulator, const Vector& firsts, const Vector& seconds, Groups groups, Arena& arena) {
  const Rows rows = rows_not_null(firsts.nulls, firsts.size, arena);
  if (rows.size > 0)
    accumulator.add_pairs(without_nulls(firsts, rows, arena), gather(seconds, rows, arena), subset(groups, rows, arena),
                          arena);
}

AggregateResult count_of_values(const AggregateResult& rows, const AggregateResult& nulls) {
  return [=](std::span<const uint32_t> groups, Arena& arena) {
    auto* counts = arena.array<int64_t>(groups.size());
    simd::calculate(simd::Operation::kSubtract, rows(groups, arena).words, nulls(groups, arena).words, groups.size(),
                    counts);
    return Vector::of_words(counts, groups.size());
  };
}

bool AccumulatorSet::Use::accepts(const Summary& summary, bool is_of_one_group) const {
  if (counts_nulls()) return summary.has_no_nulls() || (is_of_one_group && summary.nulls);
  return is_of_one_group && accumulator->accepts(summary);
}

void AccumulatorSet::Use::add_summary(const Summary& summary, Groups groups) const {
  if (!counts_nulls()) return accumulator->add_summary(summary, groups);
  if (summary.has_no_nulls()) return;
  Arena unused;
  accumulator->add({}, {groups.numbers, summary.nulls.value_or(0), true}, unused);
}

Summary AccumulatorSet::Argument::summary(const SummaryOf& summary_of) const {
  if (const auto column = expression->column()) return summary_of(*column);
  if (!shift) return {};
  const Summary unshifted = summary_of(shift->column->varattno - 1);
  return unshifted.extremes && shift->is_safe_within(*unshifted.extremes) ? Summary{unshifted.nulls} : Summary{};
}

AccumulatorSet::AccumulatorSet(Expr* filter, Grouping& groups, Driver& driver)
    : groups_(groups),
      driver_(driver),
      filter_node_(filter),
      filter_(pg_call([filter] { return filter == nullptr ? NIL : lappend(NIL, filter); }), driver.compiler()) {}

void AccumulatorSet::make_distinct(Expr* argument, std::unique_ptr<Grouping> seen) {
  seen_ = std::move(seen);
  argument_for(argument);
}

bool AccumulatorSet::matches(Expr* filter, Expr* distinct_argument) const {
  return same_node(filter, filter_node_) && same_node(distinct_argument, seen_ ? arguments_[0].node : nullptr);
}

AggregateResult AccumulatorSet::row_count() {
  if (row_count_ == nullptr) row_count_ = &groups_.add_accumulator(make_count({}));
  return std::bind_front(&Accumulator::states, row_count_);
}

AggregateResult AccumulatorSet::value_count(Expr* argument) {
  const AggregateResult rows = row_count();
  return count_of_values(rows, states({make_count}, argument));
}

AccumulatorSet::Argument& AccumulatorSet::argument_for(Expr* node) {
  for (Argument& argument : arguments_) {
    if (same_node(argument.node, node)) return argument;
  }
  return arguments_.emplace_back(node, driver_.compiler().compile(node), Cutter(driver_.compiler().speculation()),
                                 Shift::of(node));
}

AggregateResult AccumulatorSet::states(const AccumulatorKind& kind, Expr* argument) {
  Argument& source = argument_for(argument);
  const auto known = std::ranges::find(source.uses, kind, &Use::kind);
  const Use& use =
      known != source.uses.end()
          ? *known
          : source.uses.emplace_back(kind, &groups_.add_accumulator(kind.for_type(source.expression->type())));
  return std::bind_front(&Accumulator::states, use.accumulator);
}

AggregateResult AccumulatorSet::states_of_pairs(const AccumulatorKind& kind, Expr* first, Expr* second) {
  Compiler& compiler = driver_.compiler();
  Paired& added =
      paired_.emplace_back(compiler.compile(first), compiler.compile(second), Cutter(compiler.speculation()));
  added.accumulator = &groups_.add_accumulator(kind.for_type(added.second->type()));
  return std::bind_front(&Accumulator::states, added.accumulator);
}

Collection& AccumulatorSet::collection_for(const Reduction& reduction) {
  for (const Collected& known : collected_) {
    if (known.drops_nulls == reduction.drops_nulls && std::ranges::equal(known.nodes, reduction.arguments, same_node))
      return *known.rows;
  }
  Collected& added = collected_.emplace_back(reduction.arguments, reduction.drops_nulls, std::vector<Expression*>(),
                                             Cutter(driver_.compiler().speculation()));
  std::vector<ValueType> types;
  for (Expr* node : reduction.arguments)
    types.push_back(added.expressions.emplace_back(driver_.compiler().compile(node))->type());
  return *(added.rows = &groups_.add_collection(types));
}

AggregateResult AccumulatorSet::reduce(Reduction reduction) {
  Collection& rows = collection_for(reduction);
  return std::bind_front(&Collection::results, &rows, rows.add_reduction(std::move(reduction)));
}

void AccumulatorSet::consume(Batch& batch, std::span<const Vector> keys, Groups groups) {
  Arena& arena = batch.arena();
  filter_.start(batch, true);
  const Rows rows = filter_.next();
  if (rows.size == 0) return;
  Selection selection;
  Batch& passed = selection.of(batch, rows);
  if (seen_) return add_distinct_values(passed, gather_all(keys, rows, arena));
  groups = subset(groups, rows, arena);
  count_rows(groups, arena);
  for (Argument& argument : arguments_) accumulate(argument, passed, groups);
  for (Paired& paired : paired_) {
    for (paired.pieces.start(passed, Rows::all(passed.size())); !paired.pieces.done();) {
      std::array<Vector, 2> values;
      const auto evaluate = [&](Batch& piece) {
        values = {paired.first->evaluate(piece), paired.second->evaluate(piece)};
      };
      Arena& own = paired.pieces.next(false, evaluate).arena();
      add_present(*paired.accumulator, values[0], expand(values[1], paired.second->type(), own),
                  subset(groups, paired.pieces.rows(), own), own);
    }
  }
  for (Collected& collected : collected_) collect(collected, passed, groups);
}

bool AccumulatorSet::may_take_summaries() const {
  const auto has_summary = [](const Argument& argument) { return argument.expression->column() || argument.shift; };
  return filter_.empty() && !seen_ && paired_.empty() && collected_.empty() &&
         std::ranges::all_of(arguments_, has_summary);
}

bool AccumulatorSet::accepts(const SummaryOf& summary_of) const {
  return std::ranges::all_of(arguments_, [&](const Argument& argument) {
    const Summary summary = argument.summary(summary_of);
    return std::ranges::all_of(argument.uses, [&](const Use& use) { return use.accepts(summary, true); });
  });
}

void AccumulatorSet::add_summaries(const SummaryOf& summary_of, Groups groups) {
  for (const Argument& argument : arguments_) {
    const Summary summary = argument.summary(summary_of);
    for (const Use& use : argument.uses) use.add_summary(summary, groups);
  }
  Arena unused;
  count_rows(groups, unused);
}

void AccumulatorSet::collect(Collected& collected, Batch& batch, Groups groups) {
  const std::span values(batch.arena().array<Vector>(collected.nodes.size()), collected.nodes.size());
  for (collected.pieces.start(batch, Rows::all(batch.size())); !collected.pieces.done();) {
    Batch& piece = collected.pieces.next(false, [&](Batch& rows) {
      for (size_t i = 0; i < values.size(); ++i) values[i] = collected.expressions[i]->evaluate(rows);
    });
    Arena& arena = piece.arena();
    const Rows rows =
        rows_not_null(collected.drops_nulls ? std::exchange(values[0].nulls, nullptr) : nullptr, piece.size(), arena);
    if (rows.size > 0)
      collected.rows->add(gather_all(values, rows, arena),
                          subset(groups, compose(collected.pieces.rows(), rows, arena), arena), arena);
  }
}

void AccumulatorSet::add_distinct_values(Batch& batch, std::span<const Vector> keys) {
  auto& [node, expression, pieces, shift, uses] = arguments_[0];
  const std::span columns(batch.arena().array<Vector>(keys.size() + 1), keys.size() + 1);
  for (pieces.start(batch, Rows::all(batch.size())); !pieces.done();) {
    Batch& piece = pieces.next(false, [&](Batch& rows) { columns.back() = expression->evaluate(rows); });
    for (size_t i = 0; i < keys.size(); ++i) columns[i] = gather(keys[i], pieces.rows(), piece.arena());
    columns.back() = expand(columns.back(), expression->type(), piece.arena());
    seen_->locate(columns, piece.size(), piece.arena());
  }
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
  if (row_count_ != nullptr) row_count_->add({}, groups, arena);
}

// The argument is decoded only for the accumulators that the column's summary does not satisfy.
void AccumulatorSet::accumulate(Argument& argument, Batch& batch, Groups groups) {
  Summary summary = argument.summary([&](int column) { return batch.summary(column); });
  if (argument.shift && !summary.nulls) {
    const Vector& unshifted = batch.column(argument.shift->column->varattno - 1);
    if (unshifted.nulls == nullptr && argument.shift->is_safe_within(bounds_of(unshifted))) summary.nulls = 0;
  }
  auto* unsatisfied = batch.arena().array<Use>(argument.uses.size());
  size_t count = 0;
  bool reads_values = false;
  bool takes_wide = true;
  for (const Use& use : argument.uses) {
    if (use.accepts(summary, groups.single)) {
      use.add_summary(summary, groups);
      continue;
    }
    const bool counts_nulls = use.counts_nulls();
    unsatisfied[count++] = use;
    reads_values = reads_values || !counts_nulls;
    takes_wide = takes_wide && (counts_nulls || use.accumulator->takes_wide());
  }
  if (count == 0) return;
  for (argument.pieces.start(batch, Rows::all(batch.size())); !argument.pieces.done();) {
    Vector values;
    const auto evaluate = [&](Batch& piece) {
      values = takes_wide ? argument.expression->evaluate_wide(piece) : argument.expression->evaluate(piece);
    };
    Arena& arena = argument.pieces.next(false, evaluate).arena();
    accumulate({unsatisfied, count}, reads_values ? expand(values, argument.expression->type(), arena) : values,
               subset(groups, argument.pieces.rows(), arena), arena);
  }
}

void AccumulatorSet::accumulate(std::span<const Use> uses, const Vector& values, Groups groups, Arena& arena) {
  const Rows present = rows_not_null(values.nulls, values.size, arena);
  const Vector present_values = without_nulls(values, present, arena);
  const Groups present_groups = subset(groups, present, arena);
  for (const Use& use : uses) {
    Accumulator& accumulator = *use.accumulator;
    if (!use.counts_nulls()) {
      if (present.size > 0) accumulator.add(present_values, present_groups, arena);
    } else if (!present.is_all()) {
      const Rows absent = rows_where(values.size, arena, [&](uint32_t row) { return values.nulls[row] != 0; });
      accumulator.add({}, subset(groups, absent, arena), arena);
    }
  }
}

}  // namespace colonnade::exec
