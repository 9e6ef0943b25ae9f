#include "partitioning/board.h"

#include <algorithm>

#include "pg/boundary.h"

extern "C" {
#include "catalog/pg_authid_d.h"
#include "funcapi.h"
#include "storage/dsm_registry.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"
}

namespace colonnade::partitioning {
namespace {

// An error may show values, so it is only for the table's owner and for monitoring.
Datum last_run(FunctionCallInfo fcinfo) {
  const Oid table = PG_GETARG_OID(0);
  const LastRun run = with_board([table](Board& shared) {
    const LastRun* found = shared.run_of(table, false);
    return found != nullptr ? *found : LastRun{};
  });
  TupleDesc columns = nullptr;
  get_call_result_type(fcinfo, nullptr, &columns);
  const Oid owner = GetSysCacheOid1(RELOID, Anum_pg_class_relowner, ObjectIdGetDatum(table));
  const bool may_see = has_privs_of_role(GetUserId(), owner) || has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS);
  const char* error = run.errors[run.errors[0][0] != 0 ? 0 : 1].data();
  const std::array values = {TimestampTzGetDatum(run.time), CStringGetTextDatum(may_see ? error : "<hidden>")};
  const std::array nulls = {run.time == 0, *error == 0};
  return HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(columns), values.data(), nulls.data()));
}

}  // namespace

LastRun* Board::run_of(Oid table, bool adds) {
  auto* found = std::ranges::find_if(
      runs, [table](const LastRun& run) { return run.table == table && run.database == MyDatabaseId; });
  if (found != runs.end()) return found;
  return adds ? &(*std::ranges::min_element(runs, {}, &LastRun::time) = {MyDatabaseId, table}) : nullptr;
}

Board& board() {
  static Board* attached = nullptr;
  if (attached == nullptr) {
    const auto start = [](void* memory) { LWLockInitialize(&(new (memory) Board())->lock, LWLockNewTrancheId()); };
    bool was_there = false;
    attached = static_cast<Board*>(GetNamedDSMSegment("colonnade policies", sizeof(Board), start, &was_there));
    LWLockRegisterTranche(attached->lock.tranche, "colonnade_policies");
  }
  return *attached;
}

}  // namespace colonnade::partitioning

COLONNADE_SQL_FUNCTION(colonnade_last_run, colonnade::partitioning::last_run)
