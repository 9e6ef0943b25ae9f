// The aggregates that the engine knows. Each file in functions/ has some of them, with their accumulators, and one
// entry in the list in aggregate_function.cc.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "exec/expr/traits.h"
#include "pg/boundary.h"
#include "vector/datums.h"

namespace colonnade::exec {

class AccumulatorSet;

// A call of a built-in aggregate, which is known by its transition and final functions, since its aliases share them.
struct AggregateCall {
  const Aggref* node;
  Oid transition_function;
  Oid final_function;
  Oid sort_operator;
  // These two are set only once the node runs.
  Expr* argument = nullptr;
  ValueType result_type;
};

// The values of an aggregate for some finished groups.
using AggregateResult = std::function<Vector(std::span<const uint32_t> groups, Arena& arena)>;

struct AggregateFunction {
  enum class Distinct : uint8_t {
    kUnsupported,  // Such as where the order of the values matters, since PostgreSQL sorts them.
    kMakesNoDifference,
    kTakesEachOnce,
  };

  // Asks for the accumulators that it needs.
  AggregateResult (*start)(const AggregateCall& call, AccumulatorSet& accumulators);
  Distinct distinct = Distinct::kUnsupported;
  Hazard hazard = Hazard::kNone;
  bool is_count = false;  // Of no rows it is 0. Any other aggregate is NULL.
  bool keeps_all_values = false;
  bool compiles_argument_twice = false;
  AggregateCall call{};

  // Empty for a call that the engine leaves to PostgreSQL.
  static std::optional<AggregateFunction> of(const Aggref* call);
  // The one value that a call takes from each row, or null. Two arguments make a point. Server-style.
  static Expr* argument_of(const Aggref* call);
};

// `result(i)` is server-style, and gives a NullableDatum.
template <class Result>
Vector finish_each(uint32_t size, const ValueType& type, ScratchContext& scratch, Arena& arena, Result result) {
  VectorBuilder results(type, size, arena);
  const auto append = [&](NullableDatum datum) { results.append(datum.value, datum.isnull); };
  pg_call([&] {
    for (uint32_t i = 0; i < size; ++i) scratch.run([&] { append(result(i)); });
  });
  return results.finish();
}

}  // namespace colonnade::exec
