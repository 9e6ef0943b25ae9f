#include "partitioning/run.h"

#include <optional>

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
#include "tcop/tcopprot.h"
#include "tcop/utility.h"
#include "utils/array.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"
}

namespace colonnade::partitioning {
namespace {

struct Failure {
  int code;
  const char* message;
};

bool is_to(std::string_view action, std::string_view step) { return step.starts_with(action); }

class Run {
 public:
  // `commit` ends the transaction and starts the next.
  Run(Oid table, bool is_in_background, void (*commit)())
      : table_(table), is_in_background_(is_in_background), commit_(commit) {}

  // Goes on after a step that fails, and returns the first such failure.
  std::optional<Failure> take_steps() {
    const pg::Array<const char*> steps = call("_policy_steps", nullptr);
    const int64 cold_state = pg_strtoint64(steps[0]);
    const bool is_in_order = is_in_background_ && with_board([&](Board& shared) {
                                                    return shared.run_of(table_, true)->cold_state;
                                                  }) == cold_state;
    std::optional<Failure> first;
    for (const char* step : std::span(steps).subspan(1)) {
      if (is_in_order && !is_to("(create", step) && !is_to("(drop", step)) continue;
      const std::optional<Failure> failure = take(step);
      if (!first) first = failure;
    }
    note(table_, first ? first->message : "", first ? 0 : cold_state);
    return first;
  }

  static void note(Oid table, const char* error, int64 cold_state) {
    const TimestampTz now = GetCurrentTimestamp();
    const int length = pg_mbcliplen(error, int(strlen(error)), sizeof(LastRun::error) - 1);
    with_board([&](Board& shared) {
      LastRun& run = *shared.run_of(table, true) = {MyDatabaseId, table, now, cold_state};
      return std::copy_n(error, length, run.error.begin());
    });
  }

 private:
  // Each of those functions gives an array of texts.
  pg::Array<const char*> call(const char* name, const char* step) const {
    const Oid function =
        step == nullptr ? pg::own_function(name, {REGCLASSOID}) : pg::own_function(name, {REGCLASSOID, TEXTOID});
    PushActiveSnapshot(GetTransactionSnapshot());
    const Datum result = step == nullptr ? OidFunctionCall1(function, table_)
                                         : OidFunctionCall2(function, table_, CStringGetTextDatum(step));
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
    constexpr int kAttempts = 5;
    constexpr long kPauseMilliseconds = 300;
    for (int attempt = 1;; ++attempt) {
      commit_();
      const pg::Array<const char*> outcome = call("_take_step", step);
      commit_();
      if (outcome.empty()) return std::nullopt;
      const char* state = outcome[0];
      const Failure failure{MAKE_SQLSTATE(state[0], state[1], state[2], state[3], state[4]), outcome[1]};
      if (failure.code != ERRCODE_LOCK_NOT_AVAILABLE || attempt == kAttempts) return failure;
      if (is_in_background_ && is_to("(drop", step) && drop_patiently(step)) return std::nullopt;
      if (is_in_background_) return failure;
      WaitLatch(MyLatch, WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, kPauseMilliseconds, PG_WAIT_EXTENSION);
      CHECK_FOR_INTERRUPTS();
    }
  }

  // A concurrent detach can't run inside a function. The partition is dropped in its last transaction, and so is never
  // left behind as a table of its own.
  bool drop_patiently(const char* step) const {
    const pg::Array<const char*> statements = call("_patient_drop", step);
    for (const char* text : statements) {
      MemoryContextSwitchTo(PortalContext = memory_);
      auto* statement = makeNode(PlannedStmt);
      statement->commandType = CMD_UTILITY;
      statement->utilityStmt = linitial_node(RawStmt, pg_parse_query(text))->stmt;
      PushActiveSnapshot(GetTransactionSnapshot());
      ProcessUtility(statement, text, false, PROCESS_UTILITY_TOPLEVEL, nullptr, nullptr, None_Receiver, nullptr);
      if (ActiveSnapshotSet()) PopActiveSnapshot();
      CommandCounterIncrement();
    }
    commit_();
    return !statements.empty();
  }

  Oid table_;
  bool is_in_background_;
  void (*commit_)();
  MemoryContext memory_ = CurrentMemoryContext;  // It outlasts the transactions.
};

// In a transaction block all steps are part of that.
Datum maintain(FunctionCallInfo fcinfo) {
  if (PG_ARGISNULL(0)) ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("the table must not be NULL"));
  const bool may_commit = fcinfo->context != nullptr && IsA(fcinfo->context, CallContext) &&
                          !castNode(CallContext, fcinfo->context)->atomic && !IsSubTransaction();
  SPI_connect_ext(may_commit ? SPI_OPT_NONATOMIC : 0);
  const std::optional<Failure> failure =
      Run(PG_GETARG_OID(0), false, may_commit ? SPI_commit : CommandCounterIncrement).take_steps();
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

void run_in_background(Oid table) {
  MemoryContext memory = AllocSetContextCreate(TopMemoryContext, "colonnade policy", ALLOCSET_DEFAULT_SIZES);
  SetCurrentStatementStartTimestamp();
  StartTransactionCommand();
  MemoryContextSwitchTo(memory);
  PG_TRY();
  if (const auto failure = Run(table, true, start_next_transaction).take_steps())
    ereport(LOG, errcode(failure->code), errmsg_internal("%s", failure->message));
  CommitTransactionCommand();
  PG_CATCH();
  MemoryContextSwitchTo(memory);
  const ErrorData* error = CopyErrorData();
  EmitErrorReport();
  AbortOutOfAnyTransaction();
  FlushErrorState();
  Run::note(table, error->message, 0);
  PG_END_TRY();
  MemoryContextSwitchTo(TopMemoryContext);
  PortalContext = nullptr;
  MemoryContextDelete(memory);
}

}  // namespace colonnade::partitioning

COLONNADE_SQL_FUNCTION(colonnade_maintain, colonnade::partitioning::maintain)
