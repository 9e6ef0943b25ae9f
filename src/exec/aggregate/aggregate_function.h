// How the engine computes an aggregate. Each file in functions/ has some of them, with their accumulators, and one
// entry in the list in aggregate_function.cc. The last entry takes any aggregate, through its own transition function.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "exec/aggregate/accumulator.h"
#include "exec/aggregate/reduction.h"
#include "exec/expr/traits.h"
#include "pg/boundary.h"

namespace colonnade::exec {

// A call of an aggregate. A built-in one is known by its transition and final functions, since its aliases share them.
struct AggregateCall {
  const Aggref* node;
  Oid transition_function;
  Oid final_function;
  Oid sort_operator;

  // The rest is set only once the node runs, and is over its scan tuple.
  PlanState* plan_node = nullptr;
  std::span<Expr* const> arguments;  // With what ORDER BY adds.
  std::span<Expr* const> direct_arguments;
  Expr* argument = nullptr;  // The first.
  ValueType result_type;
};

// The values of an aggregate for some finished groups.
using AggregateResult = std::function<Vector(std::span<const uint32_t> groups, Arena& arena)>;

// What an aggregate is made of, over groups or over the frames of a window.
class Accumulators {
 public:
  virtual AggregateResult row_count() = 0;
  // Of the values that are not NULL.
  virtual AggregateResult value_count(Expr* argument) = 0;
  virtual AggregateResult states(const AccumulatorKind& kind, Expr* argument) = 0;
  // These two are not for frames. The first leaves out a row whose `first` is NULL, and has the type of `second`.
  virtual AggregateResult states_of_pairs(const AccumulatorKind& /*kind*/, Expr* /*first*/, Expr* /*second*/) {
    throw Error{ERRCODE_INTERNAL_ERROR, "a planned aggregate has no vector form"};
  }
  virtual AggregateResult reduce(Reduction /*reduction*/) {
    throw Error{ERRCODE_INTERNAL_ERROR, "a planned aggregate has no vector form"};
  }

 protected:
  ~Accumulators() = default;
};

struct AggregateFunction {
  enum class Distinct : uint8_t {
    kUnsupported,  // Such as where the order of the values matters, since PostgreSQL sorts them.
    kMakesNoDifference,
    kTakesEachOnce,
  };
  enum class Keeps : uint8_t {
    kSummary,  // Of a fixed size.
    kText,
    kBytes,  // A value or a sketch.
    kRows,   // For a Reduction, which also sees to DISTINCT and ORDER BY.
  };

  // Asks for the accumulators that it needs.
  AggregateResult (*start)(const AggregateCall& call, Accumulators& accumulators);
  Distinct distinct = Distinct::kUnsupported;
  Hazard hazard = Hazard::kNone;
  Keeps keeps = Keeps::kSummary;
  bool has_kernel = true;
  bool is_count = false;  // Of no rows it is 0. Any other aggregate with a kernel is NULL.
  AggregateCall call{};

  // Empty for a call that the engine leaves to PostgreSQL.
  static std::optional<AggregateFunction> of(const Aggref* call);

  // A call's FILTER or null, its arguments and its direct arguments: what a node has for it in custom_exprs.
  // Server-style.
  static List* inputs_of(const Aggref* call);
  static size_t input_count(const Aggref* call) {
    return 1 + list_length(call->args) + list_length(call->aggdirectargs);
  }
  // The call, as it runs with those.
  AggregateCall call_with(std::span<Expr* const> inputs, PlanState& node) const;
};

// For an aggregate whose value is the state of one accumulator.
template <MakeAccumulator kMake>
AggregateResult start_plain(const AggregateCall& call, Accumulators& accumulators) {
  return accumulators.states({kMake}, call.argument);
}

// Takes each group's rows as the call asks: in its order, and each once if it is DISTINCT.
Reduction reduction_for(const AggregateCall& call, std::unique_ptr<Reducer> reducer);

// Raises an error unless the user may call it. Server-style.
void check_permission(const Aggref* call);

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

// Of the function itself, without its arguments. Server-style.
inline Hazard hazard_of_aggregate(const Aggref* call) {
  const auto function = AggregateFunction::of(call);
  return function ? function->hazard : Hazard::kErrors;
}

}  // namespace colonnade::exec
