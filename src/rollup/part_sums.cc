#include "rollup/part_sums.h"

#include "exec/aggregate/accumulator_set.h"
#include "exec/aggregate/functions/sketches.h"
#include "vector/scaled.h"

extern "C" {
#include "catalog/pg_type_d.h"
#include "utils/typcache.h"
}

namespace colonnade::rollup {

using exec::AccumulatorKind;
using exec::AggregateResult;

Equality equality_of_keys(const ValueType& type) {
  if (type.physical != PhysicalType::kNumeric) return Equality(type);
  return {pg_call([] { return lookup_type_cache(NUMERICOID, TYPECACHE_EQ_OPR)->eq_opr; }), InvalidOid, type};
}

PartSums::PartSums(exec::Compiler& compiler, const Definition& definition, std::span<const int> parts)
    : compiler_(compiler) {
  for (const int part : parts) results_[part] = start_part(definition.parts[part_ = part]);
}

AggregateResult PartSums::start_part(const Part& part) {
  if (part.kind == PartKind::kQuantiles) return states(exec::quantile_sketches(), part.argument);
  if (part.kind == PartKind::kSpread) return states(exec::spread_sketches(), part.argument);
  if (part.kind == PartKind::kDistinct) {
    const Oid collation = pg_call([&] { return exprCollation(exec::as_node(part.argument)); });
    return states(exec::distinct_sketches(exec::type_of(part.argument), collation), part.argument);
  }
  const std::optional<exec::AggregateFunction> function = exec::AggregateFunction::of(part.call);
  if (!function) throw Error{ERRCODE_INTERNAL_ERROR, "a part of a rollup has no vector form"};
  const List* inputs = pg_call([&] { return exec::AggregateFunction::inputs_of(part.call); });
  return function->start(function->call_with(exec::items<Expr>(inputs), compiler_.node()), *this);
}

void PartSums::start(uint32_t cells, std::span<const int> parts) {
  running_.clear();
  for (Feed& feed : feeds_) {
    feed.accumulator->clear();
    if (feed.part != kAnyPart && std::ranges::count(parts, feed.part) == 0) continue;
    feed.accumulator->grow(cells);
    running_.push_back(&feed);
  }
}

void PartSums::add(Batch& batch, const uint32_t* cells) {
  Arena& arena = batch.arena();
  const exec::Groups groups{
      cells, batch.size(), std::all_of(cells, cells + batch.size(), [cells](uint32_t cell) { return cell == *cells; })};
  for (Feed* feed : running_) {
    exec::Accumulator& accumulator = *feed->accumulator;
    if (feed->argument == nullptr) {
      accumulator.add({}, groups, arena);
      continue;
    }
    const Vector values =
        accumulator.takes_wide() ? feed->argument->evaluate_wide(batch) : feed->argument->evaluate(batch);
    if (feed->second != nullptr) {
      exec::add_present(accumulator, values, feed->second->evaluate(batch), groups, arena);
    } else if (feed->kind.make != exec::make_count) {
      exec::add_present(accumulator, values, groups, arena);
    } else if (values.nulls != nullptr) {
      const Rows absent = rows_where(values.size, arena, [&](uint32_t row) { return values.nulls[row] != 0; });
      accumulator.add({}, subset(groups, absent, arena), arena);
    }
  }
}

size_t PartSums::bytes() const {
  size_t bytes = 0;
  for (const Feed* feed : running_) bytes += feed->accumulator->bytes();
  return bytes;
}

Vector PartSums::values(int part, std::span<const uint32_t> cells, Arena& arena) const {
  return copy_of(narrowed(results_.at(part)(cells, arena), arena), arena);
}

AggregateResult PartSums::feed(int part, const AccumulatorKind& kind, Expr* argument, Expr* second) {
  const auto compiled = [this](Expr* node) { return node != nullptr ? compiler_.compile(node) : nullptr; };
  Feed& added = feeds_.emplace_back(part, kind, compiled(argument), compiled(second));
  const exec::Expression* typed = second != nullptr ? added.second : added.argument;
  added.accumulator = kind.for_type(typed != nullptr ? typed->type() : kBigintType);
  return std::bind_front(&exec::Accumulator::states, added.accumulator.get());
}

AggregateResult PartSums::row_count() {
  return row_count_ ? row_count_ : row_count_ = feed(kAnyPart, {exec::make_count}, nullptr);
}

AggregateResult PartSums::value_count(Expr* argument) {
  return exec::count_of_values(row_count(), feed(part_, {exec::make_count}, argument));
}

AggregateResult PartSums::states(const AccumulatorKind& kind, Expr* argument) { return feed(part_, kind, argument); }

AggregateResult PartSums::states_of_pairs(const AccumulatorKind& kind, Expr* first, Expr* second) {
  return feed(part_, kind, first, second);
}

}  // namespace colonnade::rollup
