// Variances and standard deviations of integers and numerics, from the sums of the values and of their squares.
//
// The square of a numeric need not fit a numeric, though PostgreSQL's own state holds it. So the values are of two
// kinds. *Ordinary* ones have the short header: they are finite, below 1e256, and show at most 63 decimals. The others
// go into such a state, which the sums of the ordinary ones join at the end.

#include <numeric>
#include <string>

#include "codec/numeric.h"
#include "exec/aggregate/aggregate_function.h"
#include "exec/kernels/kernel.h"
#include "exec/kernels/numeric_spread.h"
#include "vector/scaled.h"

extern "C" {
#include "libpq/pqformat.h"
#include "nodes/execnodes.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
#include "utils/numeric.h"
#include "varatt.h"
}

namespace colonnade::exec {
namespace {

// PostgreSQL's state for a variance, in the current memory context. Server-style.
class ServerState {
 public:
  void add(Datum value) { state_ = call(numeric_accum, {state_, {value}}); }

  // It takes no more values after this.
  void merge(Datum serialized) {
    state_ = call(numeric_combine, {state_, call(numeric_deserialize, {{serialized}, {0}})});
  }

  Datum serialized() const { return call(numeric_serialize, {state_}).value; }
  NullableDatum finish(PGFunction function) const { return call(function, {state_}); }

  // The form that parallel workers exchange: a count, both sums, and counts that matter only to NaN and to windows.
  static Datum serialize(int64_t count, Datum sum, Datum squares) {
    StringInfoData out;
    pq_begintypsend(&out);
    pq_sendint64(&out, count);
    for (const Datum number : {sum, squares}) {
      StringInfoData in = reader_of(DirectFunctionCall1(numeric_send, number));
      for (int field = 0; field < 4; ++field) pq_sendint32(&out, static_cast<int16>(pq_getmsgint(&in, sizeof(int16))));
      pq_sendbytes(&out, in.data + in.cursor, in.len - in.cursor);
    }
    pq_sendint32(&out, 0);
    for (int field = 0; field < 4; ++field) pq_sendint64(&out, 0);
    return PointerGetDatum(pq_endtypsend(&out));
  }

  static int64_t count_in(Datum serialized) {
    StringInfoData in = reader_of(serialized);
    return pq_getmsgint64(&in);
  }

 private:
  static StringInfoData reader_of(Datum bytes) {
    StringInfoData in;
    initReadOnlyStringInfo(&in, VARDATA_ANY(DatumGetPointer(bytes)), VARSIZE_ANY_EXHDR(DatumGetPointer(bytes)));
    return in;
  }

  static NullableDatum call(PGFunction function, std::initializer_list<NullableDatum> arguments) {
    WindowAggState context{};
    NodeSetTag(&context, T_WindowAggState);
    context.curaggcontext = CurrentMemoryContext;
    LOCAL_FCINFO(details, 2);
    InitFunctionCallInfoData(*details, nullptr, arguments.size(), InvalidOid, as_node(&context), nullptr);
    std::ranges::copy(arguments, details->args);
    const Datum result = function(details);
    return {result, details->isnull};
  }

  NullableDatum state_{0, true};
};

Rows rows_that_are(bool ordinary, const Vector& values, Arena& arena) {
  if (values.has_words()) return ordinary ? Rows::all(values.size) : Rows{};
  return rows_where(values.size, arena,
                    [&](uint32_t row) { return codec::has_short_header(values.bytes[row]) == ordinary; });
}

// Of the ordinary values, or of their squares.
template <bool kSquares>
class OrdinarySum final : public Accumulator {
 public:
  void grow(uint32_t groups) override { sum_->grow(groups); }
  void clear() override { sum_->clear(); }
  size_t bytes() const override { return sum_->bytes(); }
  void merge(const Vector& states, Groups groups, Arena& arena) override { sum_->merge(states, groups, arena); }
  Vector states(std::span<const uint32_t> groups, Arena& arena) override { return sum_->states(groups, arena); }

  void add(const Vector& values, Groups groups, Arena& arena) override {
    const Rows rows = rows_that_are(true, values, arena);
    if (rows.size == 0) return;
    const Vector ordinary = gather(values, rows, arena);
    sum_->add(kSquares ? squares_of(ordinary, arena) : ordinary, subset(groups, rows, arena), arena);
  }

 private:
  Vector squares_of(const Vector& values, Arena& arena) {
    const std::array factors{values, values};
    if (const Result squares =
            multiply_.run({F_NUMERIC_MUL, InvalidOid, kNumericType, values.size, factors, {}, arena}))
      return *squares;
    const Datum* numbers = to_datums(values, kNumericType, arena);
    return finish_each(values.size, kNumericType, scratch_, arena, [numbers](uint32_t row) -> NullableDatum {
      return {DirectFunctionCall2(numeric_mul, numbers[row], numbers[row])};
    });
  }

  std::unique_ptr<Accumulator> sum_ = make_exact_sum({});
  Kernel multiply_ = *find_kernel(F_NUMERIC_MUL);
  ScratchContext scratch_;
};

// A group's state is a serialized ServerState.
class OtherValues final : public Accumulator {
 public:
  void grow(uint32_t /*groups*/) override {}
  size_t bytes() const override { return states_.size() * sizeof(std::string) + state_bytes_; }

  void clear() override {
    states_ = {};
    state_bytes_ = 0;
  }

  void add(const Vector& values, Groups groups, Arena& arena) override {
    const Rows rows = rows_that_are(false, values, arena);
    if (rows.size > 0)
      extend<&ServerState::add>(to_datums(gather(values, rows, arena), kNumericType, arena),
                                subset(groups, rows, arena));
  }

  void merge(const Vector& states, Groups groups, Arena& arena) override {
    extend<&ServerState::merge>(to_datums(states, kByteaType, arena), groups);
  }

  Vector states(std::span<const uint32_t> groups, Arena& arena) override {
    Vector result = all_null(kByteaType, groups.size(), arena);
    if (states_.empty()) return result;
    auto* bytes = arena.array<std::string_view>(groups.size());
    auto* nulls = arena.array<uint8_t>(groups.size());
    for (size_t i = 0; i < groups.size(); ++i) {
      bytes[i] = arena.copy(groups[i] < states_.size() ? states_[groups[i]] : std::string_view());
      nulls[i] = bytes[i].empty() ? 1 : 0;
    }
    return with_nulls(Vector::of_bytes(bytes, groups.size()), nulls, arena);
  }

 private:
  template <void (ServerState::*kTake)(Datum)>
  void extend(const Datum* inputs, Groups groups) {
    // A state can be long, so each is unpacked only once.
    std::vector<uint32_t> rows(groups.size);
    std::iota(rows.begin(), rows.end(), 0);
    std::ranges::sort(rows, {}, [groups](uint32_t row) { return groups[row]; });
    Arena arena;
    for (uint32_t begin = 0, end = 0; begin < groups.size; begin = end, arena.reset()) {
      const uint32_t group = groups[rows[begin]];
      while (end < groups.size && groups[rows[end]] == group) ++end;
      states_.resize(std::max<size_t>(states_.size(), group + 1));
      std::string& kept = states_[group];
      const std::string_view before = kept;
      const Vector after = finish_each(1, kByteaType, scratch_, arena, [&](uint32_t /*row*/) -> NullableDatum {
        ServerState state;
        for (uint32_t i = begin; i < end; ++i) {
          CHECK_FOR_INTERRUPTS();
          (state.*kTake)(inputs[rows[i]]);
        }
        if (!before.empty()) state.merge(to_datum(Vector::of_bytes(&before, 1), 0, kByteaType, arena));
        return {state.serialized()};
      });
      state_bytes_ += after.bytes[0].size() - kept.size();
      kept = after.bytes[0];
    }
  }

  std::vector<std::string> states_;
  size_t state_bytes_ = 0;
  ScratchContext scratch_;
};

template <PGFunction kFinish, bool kOfSample, bool kSquareRoot>
AggregateResult start(const AggregateCall& call, Accumulators& accumulators) {
  const auto of_argument = [&](MakeAccumulator make) { return accumulators.states({make}, call.argument); };
  return
      [counts_of = accumulators.value_count(call.argument), sums_of = of_argument(make_accumulator<OrdinarySum<false>>),
       squares_of = of_argument(make_accumulator<OrdinarySum<true>>),
       others_of = of_argument(make_accumulator<OtherValues>),
       scratch = ScratchContext()](std::span<const uint32_t> groups, Arena& arena) mutable {
        const Moments moments{counts_of(groups, arena).words, sums_of(groups, arena), squares_of(groups, arena)};
        const Vector others = others_of(groups, arena);
        if (rows_not_null(others.nulls, others.size, arena).size == 0) {
          if (const auto spreads = spreads_of(moments, kOfSample, kSquareRoot, arena)) return narrowed(*spreads, arena);
        }
        const Datum* sums = to_datums(moments.sums, kNumericType, arena);
        const Datum* squares = to_datums(moments.squares, kNumericType, arena);
        const Datum* states = to_datums(others, kByteaType, arena);
        return finish_each(groups.size(), kNumericType, scratch, arena, [&](uint32_t i) {
          ServerState state;
          if (!others.is_null(i)) state.merge(states[i]);
          // This counts NaN and infinities too, which make the result NaN anyway.
          const int64_t count = moments.counts[i] - (others.is_null(i) ? 0 : ServerState::count_in(states[i]));
          if (!moments.sums.is_null(i)) state.merge(ServerState::serialize(count, sums[i], squares[i]));
          return state.finish(kFinish);
        });
      };
}

// Of a count, a sum, a sum of squares and the flags of a SpreadSketch. Server-style.
Datum spread_of_sums(FunctionCallInfo fcinfo) {
  constexpr std::array kFinals = {numeric_var_pop, numeric_var_samp, numeric_stddev_pop, numeric_stddev_samp};
  const uint32 flags = PG_GETARG_UINT32(3) % kFinals.size();
  if (PG_GETARG_INT64(0) <= flags % 2) PG_RETURN_NULL();
  for (const int place : {1, 2}) {
    if (numeric_is_nan(PG_GETARG_NUMERIC(place)) || numeric_is_inf(PG_GETARG_NUMERIC(place)))
      return DirectFunctionCall2(numeric_sub, PG_GETARG_DATUM(place), PG_GETARG_DATUM(place));
  }
  ServerState state;
  state.merge(ServerState::serialize(PG_GETARG_INT64(0), PG_GETARG_DATUM(1), PG_GETARG_DATUM(2)));
  return state.finish(kFinals[flags]).value;
}

}  // namespace

std::optional<AggregateFunction> find_exact_spread(const AggregateCall& call) {
  const auto with = [](auto* start) { return AggregateFunction{.start = start, .hazard = Hazard::kHugeValues}; };
  // clang-format off
  switch (call.final_function) {
    case F_NUMERIC_VAR_POP: case F_NUMERIC_POLY_VAR_POP: return with(start<numeric_var_pop, false, false>);
    case F_NUMERIC_VAR_SAMP: case F_NUMERIC_POLY_VAR_SAMP: return with(start<numeric_var_samp, true, false>);
    case F_NUMERIC_STDDEV_POP: case F_NUMERIC_POLY_STDDEV_POP: return with(start<numeric_stddev_pop, false, true>);
    case F_NUMERIC_STDDEV_SAMP: case F_NUMERIC_POLY_STDDEV_SAMP: return with(start<numeric_stddev_samp, true, true>);
    default: return std::nullopt;
  }
  // clang-format on
}

}  // namespace colonnade::exec

COLONNADE_SQL_FUNCTION(colonnade_spread_of_sums, colonnade::exec::spread_of_sums)
