#include "partitioning/workers.h"

#include <optional>

#include <cmath>

#include <csignal>

#include "partitioning/board.h"
#include "partitioning/run.h"
#include "pg/boundary.h"
#include "pg/memory.h"
#include "pg/own_functions.h"

extern "C" {
#include "access/heapam.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_database.h"
#include "commands/extension.h"
#include "executor/spi.h"
#include "pgstat.h"
#include "postmaster/bgworker.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "storage/lock.h"
#include "storage/procarray.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"
}

namespace colonnade::partitioning {
namespace {

constexpr double kLongestPause = 60;
constexpr double kShortestPause = 1;
constexpr int kRestartSeconds = 10;

struct Job {
  Oid database;
  Oid owner;
  std::optional<Steps> steps;  // Without any it is a scout, which looks for the owner after that one.
};

BackgroundWorker describe(const char* name, const char* function, int restart_seconds) {
  BackgroundWorker worker{.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
                          .bgw_start_time = BgWorkerStart_RecoveryFinished,
                          .bgw_restart_time = restart_seconds};
  strlcpy(worker.bgw_name, name, sizeof worker.bgw_name);
  strlcpy(worker.bgw_type, name, sizeof worker.bgw_type);
  strlcpy(worker.bgw_library_name, "colonnade", sizeof worker.bgw_library_name);
  strlcpy(worker.bgw_function_name, function, sizeof worker.bgw_function_name);
  return worker;
}

BackgroundWorker describe_launcher() {
  return describe("colonnade policy launcher", "colonnade_policy_launcher", kRestartSeconds);
}

// An advisory lock, since those outlast errors, and of a kind that SQL can't take.
LOCKTAG restore_lock(Oid table) {
  constexpr uint16 kKind = 173;
  LOCKTAG tag;
  SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, 0, table, kKind);
  return tag;
}

void connect(Oid database, Oid role) {
  pqsignal(SIGTERM, die);
  BackgroundWorkerUnblockSignals();
  BackgroundWorkerInitializeConnectionByOid(database, role, BGWORKER_BYPASS_ROLELOGINCHECK | BGWORKER_BYPASS_ALLOWCONN);
  for (const auto& [name, value] :
       {std::pair("search_path", "pg_catalog, pg_temp"), std::pair("lock_timeout", "3s"),
        std::pair("default_transaction_isolation", "read committed"), std::pair("default_transaction_read_only", "off"),
        std::pair("role", "none"), std::pair("transaction_timeout", "0")})
    SetConfigOption(name, value, PGC_SUSET, PGC_S_OVERRIDE);
}

struct Policy {
  Oid table;
  Oid owner;
  double period;
};

// A scout is a superuser, and so reads nothing but the catalog. A period is only a hint here.
pg::Array<Policy> list_policies() {
  pg::Array<Policy> policies(TopMemoryContext);
  StartTransactionCommand();
  if (const Oid function = pg::own_function("_policy", {});
      OidIsValid(function) && OidIsValid(get_extension_oid("colonnade", true))) {
    SPI_connect();
    PushActiveSnapshot(GetTransactionSnapshot());
    SPI_execute(psprintf("SELECT tgrelid, relowner, CASE WHEN pg_input_is_valid(every, 'interval') "
                         "THEN date_part('epoch', every::interval) ELSE 'infinity' END "
                         "FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid, split_part(encode(tgargs, 'escape'), "
                         "E'\\\\000', 1) every "
                         "WHERE tgfoid = %u AND relpersistence <> 't' ORDER BY relowner",
                         function),
                true, 0);
    for (HeapTuple row : std::span(SPI_tuptable->vals, SPI_processed)) {
      bool is_null = false;
      const auto column = [&](int number) { return SPI_getbinval(row, SPI_tuptable->tupdesc, number, &is_null); };
      policies.push_back({DatumGetObjectId(column(1)), DatumGetObjectId(column(2)), DatumGetFloat8(column(3))});
    }
    PopActiveSnapshot();
    SPI_finish();
  }
  CommitTransactionCommand();
  return policies;
}

// It may be creating one.
bool has_prepared_definition() {
  const LockData& locks = *GetLockStatusData();
  return std::ranges::any_of(std::span(locks.locks, locks.nelements), [](const LockInstanceData& lock) {
    return lock.pid == 0 && lock.locktag.locktag_field1 == MyDatabaseId &&
           (lock.holdMask & LOCKBIT_ON(ShareRowExclusiveLock)) != 0;
  });
}

void work(Datum /*unused*/) {
  Job job{};
  memcpy(&job, MyBgworkerEntry->bgw_extra, sizeof job);
  connect(job.database, job.steps ? job.owner : InvalidOid);
  Finding finding{.is_known = !has_prepared_definition(), .shortest_period = INFINITY};
  for (const Policy& policy : list_policies()) {
    finding.shortest_period = std::min(finding.shortest_period, policy.period);
    if (policy.owner > job.owner && !OidIsValid(finding.owner)) finding.owner = policy.owner;
    if (!job.steps || policy.owner != job.owner) continue;
    const LOCKTAG tag = restore_lock(policy.table);
    if (LockAcquire(&tag, ExclusiveLock, true, true) == LOCKACQUIRE_NOT_AVAIL) continue;
    LockRelease(&tag, ExclusiveLock, true);
    pgstat_report_activity(STATE_RUNNING, psprintf("CALL colonnade.maintain(%u)", policy.table));
    finding.needs_sorting = run_in_background(policy.table, *job.steps) || finding.needs_sorting;
  }
  if (job.steps != Steps::kSorting) with_board([&](Board& shared) { return shared.finding = finding; });
}

class Launcher {
 public:
  void run() {
    if (!with_board([](Board& shared) { return shared.launcher == 0 && (shared.launcher = MyProcPid) != 0; })) return;
    before_shmem_exit(resign, 0);
    for (;;) {
      ResetLatch(MyLatch);
      CHECK_FOR_INTERRUPTS();
      const bool awaits_commit = update_databases();
      TimestampTz next =
          GetCurrentTimestamp() + int64((awaits_commit ? kShortestPause / 4 : kLongestPause) * USECS_PER_SEC);
      for (Database& database : databases_) {
        if (database.due <= GetCurrentTimestamp()) visit(database);
        next = std::min(next, database.due);
      }
      databases_.truncate(std::ranges::remove(databases_, InvalidOid, &Database::id).begin() - databases_.begin());
      if (databases_.empty() && with_board(resign_if_idle)) return;
      WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
                TimestampDifferenceMilliseconds(GetCurrentTimestamp(), next), PG_WAIT_EXTENSION);
    }
  }

 private:
  struct Database {
    Oid id;
    TimestampTz due;
    Oid sorted_owner;  // The owners take turns at the one worker that sorts.
    BackgroundWorkerHandle* sorter;
  };

  // The next launcher must look for the databases that this one knew.
  static void resign(int /*code*/, Datum /*unused*/) {
    LWLockReleaseAll();
    with_board([](Board& shared) {
      if (shared.launcher == MyProcPid) shared.knows_all_databases = false;
      return shared.launcher == MyProcPid && (shared.launcher = 0) == 0;
    });
  }

  static bool resign_if_idle(Board& shared) {
    const auto is_set = [](const Request& request) { return OidIsValid(request.database); };
    return shared.knows_all_databases && std::ranges::none_of(shared.requests, is_set) && (shared.launcher = 0) == 0;
  }

  // Returns whether some request's transaction is still running.
  bool update_databases() {
    StartTransactionCommand();
    GetTransactionSnapshot();
    pg::Array<Oid> requested;
    bool awaits_commit = false;
    const auto requests = with_board([](Board& shared) { return shared.requests; });
    for (size_t place = 0; place < requests.size(); ++place) {
      const auto& [database, transaction] = requests[place];
      if (!OidIsValid(database)) continue;
      const bool is_running = TransactionIdIsInProgress(transaction);
      awaits_commit = awaits_commit || is_running;
      if (!is_running)
        requested.push_back(
            with_board([place](Board& shared) { return std::exchange(shared.requests[place].database, InvalidOid); }));
    }
    const bool wants_all = !with_board([](Board& shared) { return std::exchange(shared.knows_all_databases, true); });
    keep_databases(requested, wants_all);
    CommitTransactionCommand();
    return awaits_commit;
  }

  // A template is copied with its policies, and should stay as it is.
  void keep_databases(std::span<const Oid> requested, bool wants_all) {
    pg::Array<Database> kept(TopMemoryContext);
    InvalidateCatalogSnapshot();
    Relation catalog = table_open(DatabaseRelationId, AccessShareLock);
    TableScanDesc scan = table_beginscan_catalog(catalog, 0, nullptr);
    while (HeapTuple row = heap_getnext(scan, ForwardScanDirection)) {
      auto* database = static_cast<Form_pg_database>(static_cast<void*>(GETSTRUCT(row)));
      if ((database->datistemplate && database->oid != Template1DbOid) || !database->datallowconn ||
          database_is_invalid_form(database))
        continue;
      const Database* known = std::ranges::find(databases_, database->oid, &Database::id);
      const bool is_wanted = wants_all || std::ranges::count(requested, database->oid) > 0;
      if (known == databases_.end() && !is_wanted) continue;
      kept.push_back(known != databases_.end() ? *known : Database{database->oid});
      if (is_wanted) kept.back().due = 0;
    }
    table_endscan(scan);
    table_close(catalog, AccessShareLock);
    std::exchange(databases_, kept).release();
  }

  void visit(Database& database) {
    double pause = kLongestPause;
    pg::Array<Oid> unsorted(TopMemoryContext);
    for (Oid owner = InvalidOid;;) {
      const Finding finding = run_job({database.id, owner});
      pause = std::min(pause, finding.is_known ? finding.shortest_period / 2 : kRestartSeconds);
      if (database.id == Template1DbOid && OidIsValid(finding.owner))
        with_board([](Board& shared) { return shared.template_has_policy = true; });
      if (database.id == Template1DbOid || (finding.is_known && !OidIsValid(finding.owner) && !OidIsValid(owner)))
        database.id = InvalidOid;
      owner = finding.owner;
      if (!OidIsValid(owner) || !OidIsValid(database.id)) break;
      if (run_job({database.id, owner, Steps::kPartitions}).needs_sorting) unsorted.push_back(owner);
    }
    pid_t pid = 0;
    if (database.sorter != nullptr && GetBackgroundWorkerPid(database.sorter, &pid) == BGWH_STOPPED)
      pfree(std::exchange(database.sorter, nullptr));
    if (database.sorter == nullptr && !unsorted.empty() && OidIsValid(database.id)) {
      const Oid* next = std::ranges::upper_bound(unsorted, database.sorted_owner);
      database.sorted_owner = next != unsorted.end() ? *next : unsorted[0];
      database.sorter = start_job({database.id, database.sorted_owner, Steps::kSorting});
    }
    unsorted.release();
    database.due = GetCurrentTimestamp() + int64(std::max(pause, kShortestPause) * USECS_PER_SEC);
  }

  // Null if all of max_worker_processes are in use.
  static BackgroundWorkerHandle* start_job(Job job) {
    BackgroundWorker worker = describe("colonnade policy worker", "colonnade_policy_worker", BGW_NEVER_RESTART);
    worker.bgw_notify_pid = MyProcPid;
    memcpy(worker.bgw_extra, &job, sizeof job);
    BackgroundWorkerHandle* handle = nullptr;
    MemoryContextSwitchTo(TopMemoryContext);
    return RegisterDynamicBackgroundWorker(&worker, &handle) ? handle : nullptr;
  }

  // Under a load of parallel queries, a worker is free only now and then.
  static Finding run_job(Job job) {
    constexpr int kAttempts = 50;
    constexpr long kPauseMicroseconds = 20'000;
    with_board([](Board& shared) { return shared.finding = {}; });
    BackgroundWorkerHandle* handle = start_job(job);
    for (int attempt = 0; handle == nullptr && attempt < kAttempts; ++attempt, handle = start_job(job))
      pg_usleep(kPauseMicroseconds);
    if (handle == nullptr) return {};
    if (WaitForBackgroundWorkerShutdown(handle) == BGWH_POSTMASTER_DIED) proc_exit(1);
    pfree(handle);
    SetLatch(MyLatch);  // The wait may have taken a request's signal.
    return with_board([](Board& shared) { return shared.finding; });
  }

  pg::Array<Database> databases_{TopMemoryContext};
};

void launch(Datum /*unused*/) {
  connect(InvalidOid, InvalidOid);
  Launcher().run();
}

}  // namespace

void register_launcher() {
  BackgroundWorker launcher = describe_launcher();
  if (!IsBinaryUpgrade) RegisterBackgroundWorker(&launcher);
}

void request_visit(Oid database) {
  if (IsBinaryUpgrade || !IsUnderPostmaster) return;
  const Request request{database, GetTopTransactionId()};
  const pid_t launcher = with_board([&](Board& shared) {
    auto* place = std::ranges::find_if(shared.requests, [&](const Request& old) {
      return old.database == database && old.transaction == request.transaction;
    });
    if (place == shared.requests.end()) place = std::ranges::find(shared.requests, InvalidOid, &Request::database);
    place != shared.requests.end() ? void(*place = request) : void(shared.knows_all_databases = false);
    shared.template_has_policy = shared.template_has_policy || database == Template1DbOid;
    return shared.launcher;
  });
  BackgroundWorker worker = describe_launcher();
  if (launcher != 0) {
    kill(launcher, SIGUSR1);
  } else if (!RegisterDynamicBackgroundWorker(&worker, nullptr)) {
    ereport(WARNING, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
            errmsg("no background worker is free to carry out policies"),
            errhint("Raise max_worker_processes, or set the policy again later."));
  }
}

void hold_off_workers(Oid table) {
  const LOCKTAG tag = restore_lock(table);
  LockAcquire(&tag, ShareLock, true, false);
}

}  // namespace colonnade::partitioning

extern "C" {
PGDLLEXPORT void colonnade_policy_launcher(Datum argument) {
  colonnade::kCallback<colonnade::partitioning::launch>(argument);
}
PGDLLEXPORT void colonnade_policy_worker(Datum argument) {
  colonnade::kCallback<colonnade::partitioning::work>(argument);
}
}
