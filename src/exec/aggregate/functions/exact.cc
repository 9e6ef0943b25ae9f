// Sums, averages, variances and standard deviations of integers and numerics.
#include "exec/aggregate/aggregate_function.h"
#include "exec/kernels/numeric_division.h"
#include "exec/kernels/numeric_spread.h"
#include "vector/scaled.h"

extern "C" {
#include "catalog/pg_type_d.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"
#include "varatt.h"
}

namespace colonnade::exec {
namespace {

// From here to sums_of(), all is server-style.

// The squares of a numeric column with no declared precision may not fit a numeric, though PostgreSQL's sums hold them.
bool may_be_too_large_to_square(List* args) {
  return any_node(args, [](Node* node) {
    int32 typmod = IsA(node, Var) ? castNode(Var, node)->vartypmod : 0;
    return typmod < 0 && getBaseTypeAndTypmod(castNode(Var, node)->vartype, &typmod) == NUMERICOID && typmod < 0;
  });
}

Datum numeric_of(int64_t value) { return NumericGetDatum(int64_to_numeric(value)); }
Datum times(Datum a, Datum b) { return DirectFunctionCall2(numeric_mul, a, b); }
Datum rounded(Datum value, int scale) { return DirectFunctionCall2(numeric_round, value, Int32GetDatum(scale)); }

int scale_of(Datum value) { return DatumGetInt32(DirectFunctionCall1(numeric_scale, value)); }
bool is_finite(Datum value) {
  return !numeric_is_nan(DatumGetNumeric(value)) && !numeric_is_inf(DatumGetNumeric(value));
}

Datum exact_spread(bool of_sample, bool square_root, int64_t count, Datum sum, Datum squares) {
  if (!is_finite(squares)) return DirectFunctionCall2(numeric_sub, squares, squares);  // NaN.
  const Datum deviations = DirectFunctionCall2(numeric_sub, times(numeric_of(count), squares), times(sum, sum));
  if (DatumGetBool(DirectFunctionCall2(numeric_le, deviations, numeric_of(0)))) return numeric_of(0);
  const Datum divisor = times(numeric_of(count), numeric_of(of_sample ? count - 1 : count));
  const Datum variance = DirectFunctionCall2(numeric_div, deviations, divisor);
  if (!square_root) return variance;
  // The root must have the variance's scale, and often does.
  const int scale = scale_of(variance);
  const Datum root = DirectFunctionCall1(numeric_sqrt, variance);
  if (scale_of(root) == scale) return root;
  // With this many more digits, rounding twice gives what rounding once does.
  const int precise = 2 * scale + 2 * static_cast<int>(VARSIZE_ANY(DatumGetPointer(variance))) + 20;
  return rounded(DirectFunctionCall1(numeric_sqrt, rounded(variance, precise)), scale);
}

Expr* square_of(Expr* value) {
  const Oid type = getBaseType(exprType(as_node(value)));
  const Oid cast = type == INT2OID ? F_NUMERIC_INT2 : type == INT4OID ? F_NUMERIC_INT4 : F_NUMERIC_INT8;
  if (type != NUMERICOID) value = call_of(cast, NUMERICOID, {value});
  return call_of(F_NUMERIC_MUL, NUMERICOID, {value, value});
}

AggregateResult sums_of(Expr* argument, Accumulators& accumulators) {
  return accumulators.states({make_exact_sum}, argument);
}

AggregateResult start_sum(const AggregateCall& call, Accumulators& accumulators) {
  if (call.result_type == kNumericType) return sums_of(call.argument, accumulators);
  return [numerics_of = sums_of(call.argument, accumulators)](std::span<const uint32_t> groups, Arena& arena) {
    Vector sums = numerics_of(groups, arena);
    if (!sums.has_words()) throw Error{ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE, "bigint out of range"};
    sums.form = Form::kWords;
    return sums;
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
      return {DirectFunctionCall2(numeric_div, sums[i], numeric_of(counts.words[i]))};
    });
  };
}

template <bool kOfSample, bool kSquareRoot>
AggregateResult start_spread(const AggregateCall& call, Accumulators& accumulators) {
  return [counts_of = accumulators.value_count(call.argument), totals_of = sums_of(call.argument, accumulators),
          squares_of = sums_of(pg_call([&] { return square_of(call.argument); }), accumulators),
          scratch = ScratchContext()](std::span<const uint32_t> groups, Arena& arena) mutable {
    const Moments moments{counts_of(groups, arena).words, totals_of(groups, arena), squares_of(groups, arena)};
    if (const auto spreads = spreads_of(moments, kOfSample, kSquareRoot, arena)) return narrowed(*spreads, arena);
    const int64_t* counts = moments.counts;
    const Datum* sums = to_datums(moments.sums, kNumericType, arena);
    const Datum* squares = to_datums(moments.squares, kNumericType, arena);
    return finish_each(groups.size(), kNumericType, scratch, arena, [&](uint32_t i) -> NullableDatum {
      if (counts[i] <= (kOfSample ? 1 : 0)) return {0, true};
      return {exact_spread(kOfSample, kSquareRoot, counts[i], sums[i], squares[i])};
    });
  };
}

template <bool kOfSample, bool kSquareRoot>
std::optional<AggregateFunction> spread(const AggregateCall& call) {
  if (may_be_too_large_to_square(call.node->args)) return std::nullopt;
  return {
      {.start = start_spread<kOfSample, kSquareRoot>, .hazard = Hazard::kHugeValues, .compiles_argument_twice = true}};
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
    case F_NUMERIC_VAR_POP: case F_NUMERIC_POLY_VAR_POP: return spread<false, false>(call);
    case F_NUMERIC_VAR_SAMP: case F_NUMERIC_POLY_VAR_SAMP: return spread<true, false>(call);
    case F_NUMERIC_STDDEV_POP: case F_NUMERIC_POLY_STDDEV_POP: return spread<false, true>(call);
    case F_NUMERIC_STDDEV_SAMP: case F_NUMERIC_POLY_STDDEV_SAMP: return spread<true, true>(call);
    default: return std::nullopt;
  }
  // clang-format on
}

}  // namespace colonnade::exec
