#include "exec/aggregate/aggregate_function.h"

#include <cmath>

#include "exec/aggregate/accumulator.h"
#include "exec/expr/nodes.h"
#include "exec/kernels/numeric_division.h"
#include "exec/keys/equality.h"
#include "pg/boundary.h"

extern "C" {
#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_type_d.h"
#include "nodes/parsenodes.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"
#include "utils/syscache.h"
}

namespace colonnade::exec {
namespace {

using Kind = AggregateFunction::Kind;

// A built-in aggregate is known by its transition and final functions, which its aliases share.
std::optional<AggregateFunction> classify(const FormData_pg_aggregate& definition) {
  // clang-format off
  switch (definition.aggfinalfn) {
    case F_INT8_AVG: case F_NUMERIC_POLY_AVG: case F_NUMERIC_AVG: return {{Kind::kAverage}};
    case F_NUMERIC_POLY_SUM: case F_NUMERIC_SUM: return {{Kind::kSum}};
    case F_NUMERIC_VAR_POP: case F_NUMERIC_POLY_VAR_POP: return {{Kind::kSpread, false, false}};
    case F_NUMERIC_VAR_SAMP: case F_NUMERIC_POLY_VAR_SAMP: return {{Kind::kSpread, true, false}};
    case F_NUMERIC_STDDEV_POP: case F_NUMERIC_POLY_STDDEV_POP: return {{Kind::kSpread, false, true}};
    case F_NUMERIC_STDDEV_SAMP: case F_NUMERIC_POLY_STDDEV_SAMP: return {{Kind::kSpread, true, true}};
    case F_FLOAT8_AVG: return {{Kind::kFloatAverage}};
    case F_FLOAT8_VAR_POP: return {{Kind::kFloatSpread, false, false}};
    case F_FLOAT8_VAR_SAMP: return {{Kind::kFloatSpread, true, false}};
    case F_FLOAT8_STDDEV_POP: return {{Kind::kFloatSpread, false, true}};
    case F_FLOAT8_STDDEV_SAMP: return {{Kind::kFloatSpread, true, true}};
    case InvalidOid: break;
    default: return std::nullopt;
  }
  switch (definition.aggtransfn) {
    case F_INT8INC: return {{Kind::kCountRows}};
    case F_INT8INC_ANY: return {{Kind::kCount}};
    case F_INT2_SUM: case F_INT4_SUM: return {{Kind::kSum}};
    case F_FLOAT4PL: case F_FLOAT8PL: return {{Kind::kFloatSum}};
    case F_ANY_VALUE_TRANSFN: return {{Kind::kAnyValue}};
    default: break;
  }
  // clang-format on
  if (!OidIsValid(definition.aggsortop)) return std::nullopt;
  return {{.kind = Kind::kExtreme, .sort_operator = definition.aggsortop}};
}

// From here to finish_exact(), all is server-style.
std::optional<AggregateFunction> look_up(Oid aggregate) {
  HeapTuple row = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(aggregate));
  if (!HeapTupleIsValid(row)) elog(ERROR, "cache lookup failed for aggregate %u", aggregate);
  const auto function = classify(*static_cast<Form_pg_aggregate>(GETSTRUCT(row)));
  ReleaseSysCache(row);
  return function;
}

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

bool is_finite(Datum value) {
  return !numeric_is_nan(DatumGetNumeric(value)) && !numeric_is_inf(DatumGetNumeric(value));
}

Datum exact_spread(const AggregateFunction& function, int64_t count, Datum sum, Datum squares) {
  if (!is_finite(squares)) return DirectFunctionCall2(numeric_sub, squares, squares);  // NaN.
  const Datum deviations = DirectFunctionCall2(numeric_sub, times(numeric_of(count), squares), times(sum, sum));
  if (DatumGetBool(DirectFunctionCall2(numeric_le, deviations, numeric_of(0)))) return numeric_of(0);
  const Datum divisor = times(numeric_of(count), numeric_of(function.of_sample ? count - 1 : count));
  const Datum variance = DirectFunctionCall2(numeric_div, deviations, divisor);
  if (!function.square_root) return variance;
  // The root has the variance's scale. With this many more digits, rounding twice gives what rounding once does.
  const int scale = DatumGetInt32(DirectFunctionCall1(numeric_scale, variance));
  const int precise = 2 * scale + 2 * static_cast<int>(VARSIZE_ANY(DatumGetPointer(variance))) + 20;
  return rounded(DirectFunctionCall1(numeric_sqrt, rounded(variance, precise)), scale);
}

Vector finish_exact(const AggregateFunction& function, const AggregateStates& states, ScratchContext& scratch,
                    Arena& arena) {
  const bool is_average = function.kind == Kind::kAverage;
  if (is_average) {
    // A sum is NULL just where its count is 0.
    if (const auto averages = divide_numerics(states.value, states.count, states.value.nulls, arena)) return *averages;
  }
  const Datum* sums = to_datums(states.value, kNumericType, arena);
  const Datum* squares = is_average ? nullptr : to_datums(states.squares, kNumericType, arena);
  VectorBuilder results(kNumericType, states.count.size, arena);
  const auto append = [&](uint32_t i) {
    const int64_t count = states.count.words[i];
    if (count <= (function.of_sample ? 1 : 0)) return results.append(0, true);
    return results.append(is_average ? DirectFunctionCall2(numeric_div, sums[i], numeric_of(count))
                                     : exact_spread(function, count, sums[i], squares[i]),
                          false);
  };
  pg_call([&] {
    for (uint32_t i = 0; i < states.count.size; ++i) scratch.run([&] { append(i); });
  });
  return results.finish();
}

// `result(i)` is empty for NULL.
template <class Result>
Vector doubles(uint32_t size, Arena& arena, Result result) {
  auto* values = arena.array<double>(size);
  auto* nulls = arena.array<uint8_t>(size);
  for (uint32_t i = 0; i < size; ++i) {
    const std::optional<double> value = result(i);
    values[i] = value.value_or(0);
    nulls[i] = value ? 0 : 1;
  }
  Vector vector = Vector::of_reals(values, size);
  if (std::memchr(nulls, 1, size) != nullptr) vector.nulls = nulls;
  return vector;
}

Vector as_bigints(Vector sums) {
  if (!sums.has_words()) throw Error{ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE, "bigint out of range"};
  sums.form = Form::kWords;
  return sums;
}

}  // namespace

std::optional<AggregateFunction> AggregateFunction::of(const Aggref* call) {
  if (call->aggfnoid >= FirstGenbkiObjectId || call->aggkind != AGGKIND_NORMAL || call->aggorder != NIL)
    return std::nullopt;
  auto function = pg_call([call] { return look_up(call->aggfnoid); });
  if (function && function->kind == Kind::kSpread &&
      pg_call([call] { return may_be_too_large_to_square(call->args); })) {
    return std::nullopt;
  }
  if (!function || call->aggdistinct == NIL || function->kind == Kind::kExtreme) return function;
  const auto* clause = static_cast<const SortGroupClause*>(linitial(call->aggdistinct));
  if (function->kind == Kind::kSpread ||
      !Equality::supports(clause->eqop, type_of(items<TargetEntry>(call->args)[0]->expr))) {
    return std::nullopt;
  }
  function->distinct = true;
  return function;
}

Vector finish_aggregate(const AggregateFunction& function, const AggregateStates& states, const ValueType& result_type,
                        ScratchContext& scratch, Arena& arena) {
  switch (function.kind) {
    case Kind::kCountRows:
    case Kind::kCount: return states.count;
    case Kind::kSum: return result_type.holding == Holding::kNumeric ? states.value : as_bigints(states.value);
    case Kind::kAverage:
    case Kind::kSpread: return finish_exact(function, states, scratch, arena);
    case Kind::kFloatAverage:
      return doubles(states.count.size, arena, [&](uint32_t i) -> std::optional<double> {
        if (states.count.words[i] == 0) return std::nullopt;
        return (states.value.reals()[i] + 0.0) / static_cast<double>(states.count.words[i]);  // This sum is never -0.
      });
    case Kind::kFloatSpread:
      return doubles(states.value.size, arena, [&](uint32_t i) -> std::optional<double> {
        const Moments moments = Moments::from(states.value.bytes[i]);
        const double freedom = moments.count - (function.of_sample ? 1 : 0);
        if (freedom <= 0) return std::nullopt;
        const double variance = moments.squared_deviations / freedom;
        return function.square_root ? std::sqrt(variance) : variance;
      });
    default: return states.value;
  }
}

}  // namespace colonnade::exec
