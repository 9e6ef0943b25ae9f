#include "exec/aggregate/aggregate_function.h"

#include <cmath>

#include "exec/aggregate/accumulator.h"
#include "exec/expr/nodes.h"
#include "exec/kernels/numeric_division.h"
#include "pg/boundary.h"
#include "vector/keys/equality.h"

extern "C" {
#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_type_d.h"
#include "nodes/parsenodes.h"
#include "utils/array.h"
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
  if (definition.aggtransfn == F_FLOAT8_REGR_ACCUM)
    return {{.kind = Kind::kRegression, .final_function = definition.aggfinalfn}};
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
    case F_INTERVAL_SUM: return {{Kind::kIntervalSum}};
    case F_INTERVAL_AVG: return {{Kind::kIntervalAverage}};
    case F_MODE_FINAL: return {{Kind::kMode}};
    case F_PERCENTILE_DISC_FINAL: return {{Kind::kDiscretePercentile}};
    case F_PERCENTILE_CONT_FLOAT8_FINAL: return {{Kind::kContinuousPercentile}};
    case InvalidOid: break;
    default: return std::nullopt;
  }
  switch (definition.aggtransfn) {
    case F_INT8INC: return {{Kind::kCountRows}};
    case F_INT8INC_ANY: case F_INT8INC_FLOAT8_FLOAT8: return {{Kind::kCount}};
    case F_INT2_SUM: case F_INT4_SUM: return {{Kind::kSum}};
    case F_FLOAT4PL: case F_FLOAT8PL: return {{Kind::kFloatSum}};
    case F_INT2AND: case F_INT4AND: case F_INT8AND: return {{Kind::kBitAnd}};
    case F_INT2OR: case F_INT4OR: case F_INT8OR: return {{Kind::kBitOr}};
    case F_ANY_VALUE_TRANSFN: return {{Kind::kAnyValue}};
    default: break;
  }
  // clang-format on
  if (!OidIsValid(definition.aggsortop)) return std::nullopt;
  return {{.kind = Kind::kExtreme, .sort_operator = definition.aggsortop}};
}

// Empty unless a percentile's fraction is a valid constant.
std::optional<AggregateFunction> with_order(AggregateFunction function, const Aggref* call) {
  function.sort_operator = items<SortGroupClause>(call->aggorder)[0]->sortop;
  if (function.kind == Kind::kMode) return function;
  Node* fraction = items<Node>(call->aggdirectargs)[0];
  if (!IsA(fraction, Const) || castNode(Const, fraction)->constisnull) return std::nullopt;
  function.fraction = DatumGetFloat8(castNode(Const, fraction)->constvalue);
  return function.fraction >= 0 && function.fraction <= 1 ? std::optional(function) : std::nullopt;
}

// From here to finish_each(), all is server-style.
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

int scale_of(Datum value) { return DatumGetInt32(DirectFunctionCall1(numeric_scale, value)); }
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
  // The root must have the variance's scale, and often does.
  const int scale = scale_of(variance);
  const Datum root = DirectFunctionCall1(numeric_sqrt, variance);
  if (scale_of(root) == scale) return root;
  // With this many more digits, rounding twice gives what rounding once does.
  const int precise = 2 * scale + 2 * static_cast<int>(VARSIZE_ANY(DatumGetPointer(variance))) + 20;
  return rounded(DirectFunctionCall1(numeric_sqrt, rounded(variance, precise)), scale);
}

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

Vector finish_exact(const AggregateFunction& function, const AggregateStates& states, ScratchContext& scratch,
                    Arena& arena) {
  const bool is_average = function.kind == Kind::kAverage;
  if (is_average) {
    // A sum is NULL just where its count is 0.
    if (const auto averages = divide_numerics(states.value, states.count, states.value.nulls, arena)) return *averages;
  }
  const Datum* sums = to_datums(states.value, kNumericType, arena);
  const Datum* squares = is_average ? nullptr : to_datums(states.squares, kNumericType, arena);
  return finish_each(states.count.size, kNumericType, scratch, arena, [&](uint32_t i) -> NullableDatum {
    const int64_t count = states.count.words[i];
    if (count <= (function.of_sample ? 1 : 0)) return {0, true};
    return {is_average ? DirectFunctionCall2(numeric_div, sums[i], numeric_of(count))
                       : exact_spread(function, count, sums[i], squares[i])};
  });
}

Vector average_intervals(const AggregateStates& states, const ValueType& type, ScratchContext& scratch, Arena& arena) {
  const Datum* sums = to_datums(states.value, type, arena);
  return finish_each(states.count.size, type, scratch, arena, [&](uint32_t i) -> NullableDatum {
    const auto count = static_cast<double>(states.count.words[i]);
    if (count == 0) return {0, true};
    return {DirectFunctionCall2(interval_div, sums[i], Float8GetDatum(count))};
  });
}

Vector finish_regression(Oid final_function, const Vector& moments, ScratchContext& scratch, Arena& arena) {
  FmgrInfo function{};
  pg_call([&] { fmgr_info(final_function, &function); });
  return finish_each(moments.size, kDoubleType, scratch, arena, [&](uint32_t i) -> NullableDatum {
    auto sums = from_bytes<std::array<Datum, sizeof(PairMoments) / sizeof(double)>>(moments.bytes[i]);
    auto* call = static_cast<FunctionCallInfo>(palloc0(SizeForFunctionCallInfo(1)));
    InitFunctionCallInfoData(*call, &function, 1, InvalidOid, nullptr, nullptr);
    call->args[0].value =
        PointerGetDatum(construct_array(sums.data(), sums.size(), FLOAT8OID, sizeof(double), true, TYPALIGN_DOUBLE));
    const Datum result = FunctionCallInvoke(call);
    return {result, call->isnull};
  });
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
  if (call->aggfnoid >= FirstGenbkiObjectId) return std::nullopt;
  auto function = pg_call([call] { return look_up(call->aggfnoid); });
  if (function && function->is_order_statistic()) return with_order(*function, call);
  if (call->aggorder != NIL || (call->aggdistinct != NIL && list_length(call->args) > 1)) return std::nullopt;
  if (function && function->kind == Kind::kSpread &&
      pg_call([call] { return may_be_too_large_to_square(call->args); })) {
    return std::nullopt;
  }
  if (!function || call->aggdistinct == NIL || function->kind == Kind::kExtreme) return function;
  const auto* clause = static_cast<const SortGroupClause*>(linitial(call->aggdistinct));
  // PostgreSQL takes distinct values in sorted order, which decides how floats round.
  const Kind kind = function->kind;
  if (kind == Kind::kSpread || kind == Kind::kFloatSum || kind == Kind::kFloatAverage || kind == Kind::kFloatSpread ||
      !Equality::supports(clause->eqop, type_of(items<TargetEntry>(call->args)[0]->expr))) {
    return std::nullopt;
  }
  function->distinct = true;
  return function;
}

Expr* AggregateFunction::argument_of(const Aggref* call) {
  const std::span<TargetEntry* const> args = items<TargetEntry>(call->args);
  if (args.size() < 2) return args.empty() ? nullptr : args[0]->expr;
  return call_of(F_POINT_FLOAT8_FLOAT8, POINTOID, {args[1]->expr, args[0]->expr});
}

Vector finish_aggregate(const AggregateFunction& function, const AggregateStates& states, const ValueType& result_type,
                        ScratchContext& scratch, Arena& arena) {
  switch (function.kind) {
    case Kind::kCountRows:
    case Kind::kCount: return states.count;
    case Kind::kSum: return result_type.physical == PhysicalType::kNumeric ? states.value : as_bigints(states.value);
    case Kind::kAverage:
    case Kind::kSpread: return finish_exact(function, states, scratch, arena);
    case Kind::kFloatAverage:
      return doubles(states.count.size, arena, [&](uint32_t i) -> std::optional<double> {
        if (states.count.words[i] == 0) return std::nullopt;
        return (states.value.reals()[i] + 0.0) / static_cast<double>(states.count.words[i]);  // This sum is never -0.
      });
    case Kind::kFloatSpread:
      return doubles(states.value.size, arena, [&](uint32_t i) -> std::optional<double> {
        const auto moments = from_bytes<Moments>(states.value.bytes[i]);
        const double freedom = moments.count - (function.of_sample ? 1 : 0);
        if (freedom <= 0) return std::nullopt;
        const double variance = moments.squared_deviations / freedom;
        return function.square_root ? std::sqrt(variance) : variance;
      });
    case Kind::kRegression: return finish_regression(function.final_function, states.value, scratch, arena);
    case Kind::kIntervalAverage: return average_intervals(states, result_type, scratch, arena);
    default: return states.value;
  }
}

}  // namespace colonnade::exec
