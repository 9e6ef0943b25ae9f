// Sums and averages of integers and numerics.
#include "exec/aggregate/aggregate_function.h"
#include "exec/aggregate/shift.h"
#include "exec/kernels/numeric_division.h"
#include "vector/scaled.h"

extern "C" {
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
#include "utils/numeric.h"
}

namespace colonnade::exec {
namespace {

AggregateResult sums_of(Expr* argument, Accumulators& accumulators) {
  return accumulators.states({make_exact_sum}, argument);
}

[[noreturn]] void throw_overflow() { throw Error{ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE, "bigint out of range"}; }

AggregateResult bigint_sums_of(Expr* argument, Accumulators& accumulators) {
  return [numerics_of = sums_of(argument, accumulators)](std::span<const uint32_t> groups, Arena& arena) {
    Vector sums = numerics_of(groups, arena);
    if (!sums.has_words()) throw_overflow();
    sums.form = Form::kWords;
    return sums;
  };
}

AggregateResult start_sum(const AggregateCall& call, Accumulators& accumulators) {
  if (call.result_type == kNumericType) return sums_of(call.argument, accumulators);
  const auto shift = call.node->aggdistinct == NIL ? Shift::of(call.argument) : std::nullopt;
  if (!shift) return bigint_sums_of(call.argument, accumulators);
  // Counting the shifted values raises their errors.
  return [offset = shift->offset, counts_of = accumulators.value_count(call.argument),
          unshifted_of = bigint_sums_of(&shift->column->xpr, accumulators)](std::span<const uint32_t> groups,
                                                                            Arena& arena) {
    const int64_t* counts = counts_of(groups, arena).words;
    const Vector unshifted = unshifted_of(groups, arena);
    auto* sums = arena.array<int64_t>(groups.size());
    for (size_t i = 0; i < groups.size(); ++i) {
      if (__builtin_add_overflow(static_cast<__int128>(counts[i]) * offset, unshifted.words[i], &sums[i]))
        throw_overflow();
    }
    return with_nulls(Vector::of_words(sums, groups.size()), unshifted.nulls, arena);
  };
}

AggregateResult start_average(const AggregateCall& call, Accumulators& accumulators) {
  return [counts_of = accumulators.value_count(call.argument), totals_of = sums_of(call.argument, accumulators),
          scratch = ScratchContext()](std::span<const uint32_t> groups, Arena& arena) mutable {
    const Vector counts = counts_of(groups, arena);
    const Vector totals = totals_of(groups, arena);
    // A sum is NULL just where its count is 0.
    if (const auto averages = divide_numerics(totals, counts, totals.nulls, arena)) return narrowed(*averages, arena);
    const Datum* sums = to_datums(totals, kNumericType, arena);
    return finish_each(counts.size, kNumericType, scratch, arena, [&](uint32_t i) -> NullableDatum {
      if (counts.words[i] == 0) return {0, true};
      return {DirectFunctionCall2(numeric_div, sums[i], NumericGetDatum(int64_to_numeric(counts.words[i])))};
    });
  };
}

}  // namespace

std::optional<AggregateFunction> find_exact_aggregate(const AggregateCall& call) {
  constexpr auto kDistinct = AggregateFunction::Distinct::kTakesEachOnce;
  if (call.transition_function == F_INT2_SUM || call.transition_function == F_INT4_SUM)
    return {{start_sum, kDistinct, Hazard::kHugeValues}};
  // clang-format off
  switch (call.final_function) {
    case F_NUMERIC_POLY_SUM: case F_NUMERIC_SUM: return {{start_sum, kDistinct, Hazard::kHugeValues}};
    case F_INT8_AVG: case F_NUMERIC_POLY_AVG: case F_NUMERIC_AVG: return {{start_average, kDistinct, Hazard::kHugeValues}};
    default: return std::nullopt;
  }
  // clang-format on
}

}  // namespace colonnade::exec
