// The vector form of series/sketch_aggregates.cc.
#include "exec/aggregate/functions/sketches.h"

#include "exec/aggregate/aggregate_function.h"
#include "pg/own_functions.h"
#include "series/sketches.h"

extern "C" {
#include "catalog/pg_type_d.h"

Datum colonnade_distinct_step(PG_FUNCTION_ARGS);
Datum colonnade_quantile_step(PG_FUNCTION_ARGS);
Datum colonnade_spread_step(PG_FUNCTION_ARGS);
}

namespace colonnade::exec {
namespace {

using series::DistinctSketch;
using series::QuantileSketch;
using series::SpreadSketch;

template <class Sketch>
constexpr bool kCounts = std::is_same_v<Sketch, DistinctSketch>;

template <class Sketch, bool kTakesSketches = false>
class Sketches final : public Accumulator {
 public:
  explicit Sketches(const Setting& setting) {
    if (kCounts<Sketch> && !kTakesSketches) hasher_.emplace(setting.sort_operator, setting.collation, setting.type);
  }

  void grow(uint32_t groups) override { sketches_.resize(groups); }
  size_t bytes() const override { return sketches_.capacity() * sizeof(Sketch) + own_bytes_; }
  bool merges_exactly() const override { return !std::is_same_v<Sketch, SpreadSketch>; }
  void clear() override {
    sketches_ = std::vector<Sketch>();
    own_bytes_ = 0;
  }

  void add(const Vector& values, Groups groups, Arena& arena) override {
    if (kTakesSketches) return merge(values, groups, arena);
    const int64_t* words = hasher_ ? hasher_->hash(values, arena) : values.words;
    change(groups, [words](Sketch& sketch, uint32_t row) { sketch.add(words[row]); });
  }

  void merge(const Vector& states, Groups groups, Arena& /*arena*/) override {
    change(groups, [&](Sketch& sketch, uint32_t row) { sketch.merge(states.bytes_at(row)); });
  }

  Vector states(std::span<const uint32_t> groups, Arena& arena) override {
    auto* bytes = arena.array<std::string_view>(groups.size());
    auto* nulls = arena.array<uint8_t>(groups.size());
    for (size_t i = 0; i < groups.size(); ++i) {
      bytes[i] = arena.copy(sketches_[groups[i]].bytes());
      nulls[i] = bytes[i].empty() ? 1 : 0;
    }
    return with_nulls(Vector::of_bytes(bytes, groups.size()), nulls, arena);
  }

 private:
  template <class Change>
  void change(Groups groups, Change change_one) {
    size_t growth = 0;
    for (uint32_t row = 0; row < groups.size; ++row) {
      Sketch& sketch = sketches_[groups[row]];
      growth -= sketch.memory_bytes();
      change_one(sketch, row);
      growth += sketch.memory_bytes();
    }
    own_bytes_ += growth;
  }

  std::optional<series::ValueHasher> hasher_;
  std::vector<Sketch> sketches_;
  size_t own_bytes_ = 0;
};

std::optional<double> parameter_of(const Aggref& call) {
  const Const* literal = literal_in(items<TargetEntry>(call.args)[1]->expr);
  if (literal == nullptr || literal->constisnull || literal->consttype != FLOAT8OID) return std::nullopt;
  return DatumGetFloat8(literal->constvalue);
}

template <class Sketch>
AggregateResult start(const AggregateCall& call, Accumulators& accumulators) {
  const AccumulatorKind kind = kCounts<Sketch> ? distinct_sketches(type_of(call.argument), call.node->inputcollid)
                                               : AccumulatorKind{make_accumulator<Sketches<Sketch>>};
  std::vector<AggregateResult> sources{accumulators.states(kind, call.argument)};
  if (call.arguments.size() > (kCounts<Sketch> ? 1 : 2))
    sources.push_back(accumulators.states({make_accumulator<Sketches<Sketch, true>>}, call.arguments.back()));
  const double parameter = kCounts<Sketch> ? 0 : pg_call([&] { return parameter_of(*call.node); }).value_or(0);
  return [sources, parameter](std::span<const uint32_t> groups, Arena& arena) {
    auto* words = arena.array<int64_t>(groups.size());
    auto* nulls = arena.array<uint8_t>(groups.size());
    Arena scratch;
    for (size_t i = 0; i < groups.size(); ++i, scratch.reset()) {
      Sketch sketch;
      for (const AggregateResult& states_of : sources) sketch.merge(states_of(groups.subspan(i, 1), scratch).bytes[0]);
      const std::optional<double> result = sketch.result(parameter);
      words[i] = kCounts<Sketch> ? int64_t(result.value_or(0)) : std::bit_cast<int64_t>(result.value_or(0));
      nulls[i] = result ? 0 : 1;
    }
    return with_nulls(Vector::of_words(words, groups.size()), nulls, arena);
  };
}

}  // namespace

AccumulatorKind distinct_sketches(Oid type, Oid collation) {
  return {make_accumulator<Sketches<DistinctSketch>>,
          pg_call([type] { return series::ValueHasher::equality_of(type); }), collation};
}
AccumulatorKind quantile_sketches() { return {make_accumulator<Sketches<QuantileSketch>>}; }
AccumulatorKind spread_sketches() { return {make_accumulator<Sketches<SpreadSketch>>}; }

std::optional<AggregateFunction> find_sketch(const AggregateCall& call) {
  constexpr auto kBytes = AggregateFunction::Keeps::kBytes;
  const PGFunction step = pg::code_of(call.transition_function);
  if (step == colonnade_distinct_step)
    return {
        {start<DistinctSketch>, AggregateFunction::Distinct::kMakesNoDifference, Hazard::kNone, kBytes, true, true}};
  const bool is_spread = step == colonnade_spread_step;
  const auto parameter = is_spread || step == colonnade_quantile_step ? parameter_of(*call.node) : std::nullopt;
  if (parameter && is_spread) return {{.start = start<SpreadSketch>, .hazard = Hazard::kHugeValues, .keeps = kBytes}};
  if (parameter >= 0 && parameter <= 1) return {{.start = start<QuantileSketch>, .keeps = kBytes}};
  return std::nullopt;
}

}  // namespace colonnade::exec
