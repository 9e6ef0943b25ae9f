#include "partitioning/run.h"

#include <optional>

#include "admin/targets.h"
#include "partitioning/board.h"
#include "pg/boundary.h"
#include "pg/memory.h"
#include "pg/own_functions.h"

extern "C" {
#include "access/xact.h"
#include "catalog/pg_type_d.h"
#include "executor/spi.h"
#include "mb/pg_wchar.h"
#include "storage/latch.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"
}

namespace colonnade::partitioning {
namespace {

struct Failure {
  int code;
  const char* message;
};

class Run {
 public:
  // `commit` ends the transaction and starts the next.
  Run(Oid table, Steps steps, void (*commit)()) : table_(table), steps_(steps), commit_(commit) {}

  // Goes on after a step that fails, and returns the first such failure.
  std::optional<Failure> take_steps() {
    commit_();
    const LastRun last = with_board([&](Board& shared) { return *shared.run_of(table_, true); });
    const pg::Array<const char*> steps = call("_policy_steps", last.failed_creation.data());
    const int64 cold_state = pg_strtoint64(steps[0]);
    const bool has_changed = last.cold_state != cold_state;
    const char* failed_creation = nullptr;
    std::optional<Failure> first;
    std::string_view held_up;
    for (const char* step : std::span(steps).subspan(1)) {
      const std::string_view action = std::string_view(step).substr(0, std::string_view(step).find(','));
      const bool sorts = action == "(sort" || action == "(compact";
      needs_sorting_ = needs_sorting_ || (sorts && has_changed);
      // A table that is never free for a drop must still shed its old rows.
      if (action == held_up || (action == "(empty" && held_up != "(drop") ||
          (steps_ != Steps::kAll && (sorts != (steps_ == Steps::kSorting) || (sorts && !has_changed))))
        continue;
      const std::optional<Failure> failure = take(step);
      if (failure && failure->code == ERRCODE_LOCK_NOT_AVAILABLE && !sorts) held_up = action;
      if (failure && action == "(create" && failed_creation == nullptr) failed_creation = step;
      if (!first) first = failure;
    }
    if (steps_ != Steps::kSorting) {
      with_board([&](Board& shared) {
        auto& noted = shared.run_of(table_, true)->failed_creation;
        return strlcpy(noted.data(), failed_creation != nullptr ? failed_creation : "", noted.size());
      });
    }
    note(table_, steps_, first ? first->message : "", first ? 0 : cold_state);
    return first;
  }

  bool needs_sorting() const { return needs_sorting_; }

  static void note(Oid table, Steps steps, const char* error, int64 cold_state) {
    const TimestampTz now = GetCurrentTimestamp();
    const int length = pg_mbcliplen(error, int(strlen(error)), sizeof(LastRun::errors[0]) - 1);
    with_board([&](Board& shared) {
      LastRun& run = *shared.run_of(table, true);
      run.time = now;
      if (steps != Steps::kPartitions) run.cold_state = cold_state;
      if (steps == Steps::kAll) run.errors = {};
      return *std::copy_n(error, length, run.errors[steps == Steps::kSorting ? 1 : 0].begin()) = 0;
    });
  }

 private:
  // Each of those functions gives an array of texts. They run the owner's own functions, and so run as the owner.
  pg::Array<const char*> call(const char* name, const char* step) const {
    const Oid function = pg::own_function(name, {REGCLASSOID, TEXTOID});
    if (!object_ownercheck(RelationRelationId, table_, GetUserId()))
      aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, get_rel_name(table_));
    const Oid owner = GetSysCacheOid1(RELOID, Anum_pg_class_relowner, ObjectIdGetDatum(table_));
    Datum result = 0;
    const auto run = [&] { result = OidFunctionCall2(function, table_, CStringGetTextDatum(step)); };
    PushActiveSnapshot(GetTransactionSnapshot());
    owner == GetUserId() ? run() : admin::run_as(owner, run);
    PopActiveSnapshot();
    Datum* members = nullptr;
    int count = 0;
    deconstruct_array_builtin(DatumGetArrayTypeP(result), TEXTOID, &members, nullptr, &count);
    pg::Array<const char*> texts(memory_);
    for (const Datum member : std::span(members, count))
      texts.push_back(MemoryContextStrdup(memory_, TextDatumGetCString(member)));
    return texts;
  }

  std::optional<Failure> take(const char* step) const {
    constexpr int kAttempts = 3;
    constexpr long kPauseMilliseconds = 300;
    for (int attempt = 1;; ++attempt) {
      commit_();
      const pg::Array<const char*> outcome = call("_take_step", step);
      commit_();
      if (outcome.empty()) return std::nullopt;
      const char* state = outcome[0];
      const Failure failure{MAKE_SQLSTATE(state[0], state[1], state[2], state[3], state[4]), outcome[1]};
      if (failure.code != ERRCODE_LOCK_NOT_AVAILABLE || attempt == kAttempts || steps_ != Steps::kAll) return failure;
      WaitLatch(MyLatch, WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, kPauseMilliseconds, PG_WAIT_EXTENSION);
      CHECK_FOR_INTERRUPTS();
    }
  }

  Oid table_;
  Steps steps_;
  void (*commit_)();
  bool needs_sorting_ = false;
  MemoryContext memory_ = CurrentMemoryContext;  // It outlasts the transactions.
};

// A step must see the policy as it is once it has its lock.
void commit_in_procedure() {
  SPI_commit();
  SetConfigOption("transaction_isolation", "read committed", PGC_USERSET, PGC_S_SESSION);
}

// In a transaction block all steps are part of that.
Datum maintain(FunctionCallInfo fcinfo) {
  if (PG_ARGISNULL(0)) ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("the table must not be NULL"));
  const bool may_commit = fcinfo->context != nullptr && IsA(fcinfo->context, CallContext) &&
                          !castNode(CallContext, fcinfo->context)->atomic && !IsSubTransaction();
  if (!may_commit && IsolationUsesXactSnapshot())
    ereport(ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
            errmsg("in a transaction block, maintain() needs READ COMMITTED"));
  SPI_connect_ext(may_commit ? SPI_OPT_NONATOMIC : 0);
  const std::optional<Failure> failure =
      Run(PG_GETARG_OID(0), Steps::kAll, may_commit ? commit_in_procedure : CommandCounterIncrement).take_steps();
  if (failure) ereport(ERROR, errcode(failure->code), errmsg_internal("%s", failure->message));
  SPI_finish();
  PG_RETURN_VOID();
}

void start_next_transaction() {
  CommitTransactionCommand();
  SetCurrentStatementStartTimestamp();
  StartTransactionCommand();
}

}  // namespace

bool run_in_background(Oid table, Steps steps) {
  MemoryContext memory = AllocSetContextCreate(TopMemoryContext, "colonnade policy", ALLOCSET_DEFAULT_SIZES);
  StartTransactionCommand();
  MemoryContextSwitchTo(memory);
  Run& run = *pg::make<Run>(memory, table, steps, start_next_transaction);
  PG_TRY();
  if (const auto failure = run.take_steps())
    ereport(LOG, errcode(failure->code), errmsg_internal("%s", failure->message));
  CommitTransactionCommand();
  PG_CATCH();
  MemoryContextSwitchTo(memory);
  const ErrorData* error = CopyErrorData();
  EmitErrorReport();
  AbortOutOfAnyTransaction();
  FlushErrorState();
  Run::note(table, steps, error->message, 0);
  PG_END_TRY();
  const bool needs_sorting = run.needs_sorting();
  MemoryContextSwitchTo(TopMemoryContext);
  MemoryContextDelete(memory);
  return needs_sorting;
}

}  // namespace colonnade::partitioning

COLONNADE_SQL_FUNCTION(colonnade_maintain, colonnade::partitioning::maintain)
