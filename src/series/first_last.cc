// first() and last() for PostgreSQL's own nodes. exec/aggregate/functions/timed_value.cc has the rule for ties, and the
// form for vectors. Server-style.
#include "pg/boundary.h"

extern "C" {
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"
#include "varatt.h"
}

namespace colonnade::series {
namespace {

struct State {
  Oid type;
  Oid collation;
  int16 length;
  bool by_value;
  int sign;  // 1 for last(), and -1 for first().
  int64 time;
  NullableDatum value;
};

MemoryContext memory_of(FunctionCallInfo fcinfo) {
  MemoryContext memory = nullptr;
  if (AggCheckCallContext(fcinfo, &memory) == 0) elog(ERROR, "an aggregate's function was called by itself");
  return memory;
}

State* state_at(FunctionCallInfo fcinfo, int place) {
  return PG_ARGISNULL(place) ? nullptr : reinterpret_cast<State*>(PG_GETARG_POINTER(place));
}

bool beats(const State& other, const State& kept) {
  if (other.time != kept.time) return (other.time > kept.time) == (kept.sign > 0);
  if (other.value.isnull || kept.value.isnull) return kept.value.isnull;
  TypeCacheEntry* type = lookup_type_cache(kept.type, TYPECACHE_CMP_PROC_FINFO);
  if (!OidIsValid(type->cmp_proc)) return false;
  const int order =
      DatumGetInt32(FunctionCall2Coll(&type->cmp_proc_finfo, kept.collation, other.value.value, kept.value.value));
  return kept.sign > 0 ? order > 0 : order < 0;
}

Datum offer(FunctionCallInfo fcinfo, State* kept, const State& other) {
  if (kept != nullptr && !beats(other, *kept)) return PointerGetDatum(kept);
  MemoryContext caller = MemoryContextSwitchTo(memory_of(fcinfo));
  State copy = other;
  if (!copy.value.isnull) copy.value.value = datumCopy(copy.value.value, copy.by_value, copy.length);
  if (kept != nullptr && !kept->value.isnull && !kept->by_value) pfree(DatumGetPointer(kept->value.value));
  if (kept == nullptr) kept = static_cast<State*>(palloc(sizeof(State)));
  *kept = copy;
  MemoryContextSwitchTo(caller);
  return PointerGetDatum(kept);
}

Datum result_of(FunctionCallInfo fcinfo, const State* state) {
  fcinfo->isnull = state == nullptr;
  return PointerGetDatum(state);
}

template <int kSign>
Datum step(FunctionCallInfo fcinfo) {
  State* kept = state_at(fcinfo, 0);
  if (PG_ARGISNULL(2)) return result_of(fcinfo, kept);
  State row = kept != nullptr ? *kept : State{get_fn_expr_argtype(fcinfo->flinfo, 1), PG_GET_COLLATION()};
  if (kept == nullptr) get_typlenbyval(row.type, &row.length, &row.by_value);
  row.sign = kSign;
  row.time = PG_GETARG_INT64(2);  // A date's Datum is sign-extended.
  row.value = fcinfo->args[1];
  return offer(fcinfo, kept, row);
}

Datum combine(FunctionCallInfo fcinfo) {
  const State* other = state_at(fcinfo, 1);
  return other == nullptr ? result_of(fcinfo, state_at(fcinfo, 0)) : offer(fcinfo, state_at(fcinfo, 0), *other);
}

Datum serialize(FunctionCallInfo fcinfo) {
  const State& state = *state_at(fcinfo, 0);
  const size_t size =
      VARHDRSZ + sizeof state + datumEstimateSpace(state.value.value, state.value.isnull, state.by_value, state.length);
  auto* bytes = static_cast<bytea*>(palloc(size));
  SET_VARSIZE(bytes, size);
  char* rest = static_cast<char*>(memcpy(VARDATA(bytes), &state, sizeof state)) + sizeof state;
  datumSerialize(state.value.value, state.value.isnull, state.by_value, state.length, &rest);
  PG_RETURN_BYTEA_P(bytes);
}

Datum deserialize(FunctionCallInfo fcinfo) {
  char* bytes = VARDATA_ANY(PG_GETARG_BYTEA_PP(0));
  auto* state = static_cast<State*>(memcpy(palloc(sizeof(State)), bytes, sizeof(State)));
  bytes += sizeof(State);
  state->value.value = datumRestore(&bytes, &state->value.isnull);
  PG_RETURN_POINTER(state);
}

Datum finish(FunctionCallInfo fcinfo) {
  const State* state = state_at(fcinfo, 0);
  if (state == nullptr || state->value.isnull) PG_RETURN_NULL();
  return datumCopy(state->value.value, state->by_value, state->length);
}

}  // namespace
}  // namespace colonnade::series

COLONNADE_SQL_FUNCTION(colonnade_first_step, colonnade::series::step<-1>)
COLONNADE_SQL_FUNCTION(colonnade_last_step, colonnade::series::step<1>)
COLONNADE_SQL_FUNCTION(colonnade_timed_combine, colonnade::series::combine)
COLONNADE_SQL_FUNCTION(colonnade_timed_serialize, colonnade::series::serialize)
COLONNADE_SQL_FUNCTION(colonnade_timed_deserialize, colonnade::series::deserialize)
COLONNADE_SQL_FUNCTION(colonnade_timed_finish, colonnade::series::finish)
