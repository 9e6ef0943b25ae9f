// A module for tests, which acts at one of the library's injection points:
//
//   LOAD 'colonnade_faults'; SET fault.point = 'split'; SET fault.skip = 2; SET fault.action = crash;
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstring>

#include "pg/injection_point.h"
#include "pg/server.h"

extern "C" {
#include "access/xlog.h"
#include "utils/fmgrprotos.h"
#include "utils/guc.h"

PG_MODULE_MAGIC;
}

namespace {

enum Action { kNothing, kCrash, kCancel, kError, kDiskFull, kWait };

constexpr std::array<config_enum_entry, 7> kActions = {{{"nothing", kNothing},
                                                        {"crash", kCrash},
                                                        {"cancel", kCancel},
                                                        {"error", kError},
                                                        {"disk_full", kDiskFull},
                                                        {"wait", kWait}}};

char* chosen_point = nullptr;
int action = kNothing;
int skip = 0;
int hits = 0;

// All that was logged up to here will be replayed.
void crash() {
  XLogFlush(XactLastRecEnd);
  raise(SIGKILL);
}

void fail_for_lack_of_space() {
  errno = ENOSPC;
  ereport(ERROR, errcode_for_file_access(), errmsg("could not extend file: %m"));
}

// For as long as another session has the advisory lock whose key is our process id.
void wait_for_gate() {
  DirectFunctionCall1(pg_advisory_lock_shared_int8, Int64GetDatum(MyProcPid));
  DirectFunctionCall1(pg_advisory_unlock_shared_int8, Int64GetDatum(MyProcPid));
}

// A disk stays full. The other faults happen once.
void reach(const char* point) {
  if (strcmp(point, chosen_point) != 0) return;
  const int earlier_hits = hits++;
  if (earlier_hits < skip || (earlier_hits > skip && action != kDiskFull)) return;
  switch (action) {
    case kCrash: crash(); break;
    case kCancel: raise(SIGINT); break;
    case kError: elog(ERROR, "injected error at \"%s\"", point);
    case kDiskFull: fail_for_lack_of_space(); break;
    case kWait: wait_for_gate(); break;
    default: break;
  }
}

void count(const char* fast_path) {
  if (strcmp(fast_path, chosen_point) == 0) ++hits;
}

}  // namespace

extern "C" void _PG_init() {
  const GucStringAssignHook start_counting = [](const char*, void*) { hits = 0; };
  DefineCustomStringVariable("fault.point", "The injection point to act at.", nullptr, &chosen_point, "", PGC_SUSET, 0,
                             nullptr, start_counting, nullptr);
  DefineCustomEnumVariable("fault.action", "What happens there.", nullptr, &action, kNothing, kActions.data(),
                           PGC_SUSET, 0, nullptr, nullptr, nullptr);
  DefineCustomIntVariable("fault.skip", "How often the point is passed first.", nullptr, &skip, 0, 0, INT_MAX,
                          PGC_SUSET, 0, nullptr, nullptr, nullptr);
  DefineCustomIntVariable("fault.hits", "How often the point has been reached.", nullptr, &hits, 0, 0, INT_MAX,
                          PGC_INTERNAL, 0, nullptr, nullptr, nullptr);
  colonnade::pg::injection_hook = reach;
  colonnade::pg::fast_path_hook = count;
}
