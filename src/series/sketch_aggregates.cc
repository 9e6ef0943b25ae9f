// The aggregates that keep a sketch, for PostgreSQL's own nodes. Their arguments are a value, a parameter unless they
// count, and perhaps a sketch from a rollup. Ordinary C++.
#include <variant>

#include "pg/memory.h"
#include "series/sketches.h"

extern "C" {
#include "varatt.h"
}

namespace colonnade::series {
namespace {

// So that a grouping knows what its states take, and frees them.
class ContextMemory final : public std::pmr::memory_resource {
 public:
  explicit ContextMemory(MemoryContext context) : context_(context) {}

 private:
  void* do_allocate(size_t bytes, size_t /*alignment*/) override {
    return pg_call([&] { return MemoryContextAlloc(context_, bytes); });
  }
  void do_deallocate(void* memory, size_t /*bytes*/, size_t /*alignment*/) override { pfree(memory); }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  MemoryContext context_;
};

enum class Kind : uint8_t { kDistinct, kQuantile, kSpread };

struct Header {
  double parameter;
  Kind kind;
};

// It is never destroyed.
struct State {
  State(MemoryContext context, Header what) : memory(context), header(what), sketch(DistinctSketch(&memory)) {
    if (header.kind == Kind::kQuantile) sketch.emplace<QuantileSketch>(&memory);
    if (header.kind == Kind::kSpread) sketch.emplace<SpreadSketch>();
  }

  void merge(std::string_view bytes) {
    std::visit([bytes](auto& own) { own.merge(bytes); }, sketch);
  }
  std::string bytes() const {
    return std::visit([](const auto& own) { return own.bytes(); }, sketch);
  }

  ContextMemory memory;
  Header header;
  std::variant<DistinctSketch, QuantileSketch, SpreadSketch> sketch;
};

State* new_state(MemoryContext context, Header header) {
  return new (pg_call([context] { return MemoryContextAlloc(context, sizeof(State)); })) State(context, header);
}

State* state_at(FunctionCallInfo fcinfo, int place) {
  return PG_ARGISNULL(place) ? nullptr : reinterpret_cast<State*>(PG_GETARG_POINTER(place));
}

State& own_state(FunctionCallInfo fcinfo, Header header) {
  State* state = state_at(fcinfo, 0);
  MemoryContext context = nullptr;
  if (AggCheckCallContext(fcinfo, &context) == 0)
    throw Error{ERRCODE_INTERNAL_ERROR, "an aggregate's function was called by itself"};
  if (state == nullptr) return *new_state(context, header);
  if (state->header.parameter != header.parameter)
    throw Error{ERRCODE_INVALID_PARAMETER_VALUE,
                "the fraction of a percentile must be the same in all rows of a group"};
  return *state;
}

std::string_view bytes_at(FunctionCallInfo fcinfo, int place) {
  const bytea* bytes = pg_call([=] { return PG_GETARG_BYTEA_PP(place); });
  return {VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes)};
}

int64_t hash_of_value(FunctionCallInfo fcinfo) {
  struct Hashing {
    ValueType type;
    ValueHasher hasher;
    Arena arena;
  };
  FmgrInfo& function = *fcinfo->flinfo;
  if (function.fn_extra == nullptr) {
    pg_call([&] {
      MemoryContext caller = MemoryContextSwitchTo(function.fn_mcxt);
      const Oid type = get_fn_expr_argtype(&function, 1);
      function.fn_extra =
          pg::make<Hashing>(function.fn_mcxt, ValueType::of(type),
                            ValueHasher(ValueHasher::equality_of(type), PG_GET_COLLATION(), ValueType::of(type)));
      MemoryContextSwitchTo(caller);
    });
  }
  auto& [type, hasher, arena] = *static_cast<Hashing*>(function.fn_extra);
  arena.reset();
  return *hasher.hash(from_datum(PG_GETARG_DATUM(1), false, type, arena), arena);
}

template <Kind kKind>
Datum step(FunctionCallInfo fcinfo) {
  constexpr bool kCounts = kKind == Kind::kDistinct;
  constexpr int kSketchPlace = kCounts ? 2 : 3;
  if (!kCounts && PG_ARGISNULL(2)) {
    fcinfo->isnull = PG_ARGISNULL(0);
    return PG_GETARG_DATUM(0);
  }
  const double parameter = kCounts ? 0 : PG_GETARG_FLOAT8(2);
  if (kKind == Kind::kQuantile) QuantileSketch::check_fraction(parameter);
  State& state = own_state(fcinfo, {parameter, kKind});
  if (!PG_ARGISNULL(1)) std::get<size_t(kKind)>(state.sketch).add(kCounts ? hash_of_value(fcinfo) : PG_GETARG_INT64(1));
  if (PG_NARGS() > kSketchPlace && !PG_ARGISNULL(kSketchPlace)) state.merge(bytes_at(fcinfo, kSketchPlace));
  PG_RETURN_POINTER(&state);
}

Datum combine(FunctionCallInfo fcinfo) {
  const State* other = state_at(fcinfo, 1);
  State* state = other == nullptr ? state_at(fcinfo, 0) : &own_state(fcinfo, other->header);
  if (other != nullptr) state->merge(other->bytes());
  fcinfo->isnull = state == nullptr;
  return PointerGetDatum(state);
}

Datum as_bytea(std::string_view bytes) {
  auto* result = static_cast<bytea*>(pg_call([&] { return palloc(VARHDRSZ + bytes.size()); }));
  SET_VARSIZE(result, VARHDRSZ + bytes.copy(VARDATA(result), bytes.size()));
  PG_RETURN_BYTEA_P(result);
}

Datum serialize(FunctionCallInfo fcinfo) {
  const State& state = *state_at(fcinfo, 0);
  return as_bytea(
      std::string(bytes_of(state.header.parameter)).append(bytes_of(state.header.kind)).append(state.bytes()));
}

// From the count, the sum and the population variance of some values.
Datum spread_sketch(FunctionCallInfo fcinfo) {
  const auto count = double(PG_GETARG_INT64(0));
  return as_bytea(bytes_of(Moments{count, PG_GETARG_FLOAT8(1), PG_GETARG_FLOAT8(2) * count}));
}

Datum deserialize(FunctionCallInfo fcinfo) {
  const std::string_view bytes = bytes_at(fcinfo, 0);
  State* state = new_state(CurrentMemoryContext, from_bytes<Header>(bytes));
  state->merge(bytes.substr(sizeof(double) + sizeof(Kind)));
  PG_RETURN_POINTER(state);
}

std::optional<double> result_of(const State* state) {
  if (state == nullptr) return std::nullopt;
  return std::visit([state](const auto& sketch) { return sketch.result(state->header.parameter); }, state->sketch);
}

Datum finish_count(FunctionCallInfo fcinfo) { PG_RETURN_INT64(int64(result_of(state_at(fcinfo, 0)).value_or(0))); }

Datum finish_real(FunctionCallInfo fcinfo) {
  const std::optional<double> result = result_of(state_at(fcinfo, 0));
  fcinfo->isnull = !result;
  PG_RETURN_FLOAT8(result.value_or(0));
}

}  // namespace
}  // namespace colonnade::series

COLONNADE_SQL_FUNCTION(colonnade_distinct_step, colonnade::series::step<colonnade::series::Kind::kDistinct>)
COLONNADE_SQL_FUNCTION(colonnade_quantile_step, colonnade::series::step<colonnade::series::Kind::kQuantile>)
COLONNADE_SQL_FUNCTION(colonnade_spread_step, colonnade::series::step<colonnade::series::Kind::kSpread>)
COLONNADE_SQL_FUNCTION(colonnade_spread_sketch, colonnade::series::spread_sketch)
COLONNADE_SQL_FUNCTION(colonnade_sketch_combine, colonnade::series::combine)
COLONNADE_SQL_FUNCTION(colonnade_sketch_serialize, colonnade::series::serialize)
COLONNADE_SQL_FUNCTION(colonnade_sketch_deserialize, colonnade::series::deserialize)
COLONNADE_SQL_FUNCTION(colonnade_sketch_count, colonnade::series::finish_count)
COLONNADE_SQL_FUNCTION(colonnade_sketch_real, colonnade::series::finish_real)
