#include <algorithm>
#include <charconv>
#include <string_view>

#include "nodes/visibility.h"
#include "pg/boundary.h"
#include "pg/listed.h"

extern "C" {
#include "access/xact.h"
#include "tcop/utility.h"
#include "utils/portal.h"
#include "utils/resowner.h"
#include "utils/snapmgr.h"
}

namespace colonnade::nodes {
namespace {

struct Write {
  CommandId coordinators;
  CommandId ours;
};

struct SharedSnapshot {
  uint64 number;
  Snapshot snapshot;
};

// What the coordinator has told the current transaction.
struct Told {
  pg::Array<Write> writes{TopTransactionContext};  // In ascending order.
  pg::Array<SharedSnapshot> snapshots{TopTransactionContext};
};

ProcessUtility_hook_type next_utility_hook = nullptr;

Told& told() {
  if (pg::Listed<Told>::all().empty()) pg::Listed<Told>::add(TopTransactionContext, {});
  return *pg::Listed<Told>::all().front();
}

// The numbers that a text starts with, with a space between each two.
pg::Array<uint64> numbers_at(std::string_view text) {
  pg::Array<uint64> numbers;
  const char* end = text.data() + text.size();
  for (const char* next = text.data(); next < end; ++next) {
    uint64 number = 0;
    const auto [after, error] = std::from_chars(next, end, number);
    if (error != std::errc{}) break;
    numbers.push_back(number);
    if (after == end || *after != ' ') break;
    next = after;
  }
  return numbers;
}

// What follows the last `marker`, or nothing.
std::string_view after_last(std::string_view text, std::string_view marker) {
  const size_t position = text.rfind(marker);
  return position != std::string_view::npos ? text.substr(position + marker.size()) : std::string_view{};
}

// SET TRANSACTION comes too late once postgres_fdw has made a savepoint. Unlike raising the level, lowering it is safe
// at any time: the first snapshot stays registered, and later statements take their own.
void lower_isolation() {
  if (XactIsoLevel == XACT_REPEATABLE_READ) XactIsoLevel = XACT_READ_COMMITTED;
}

void note_write(std::string_view announcement) {
  const pg::Array<uint64> command = numbers_at(announcement);
  pg::Array<Write>& writes = told().writes;
  if (!command.empty() && (writes.empty() || writes.back().coordinators < command[0])) {
    writes.push_back({.coordinators = static_cast<CommandId>(command[0]), .ours = GetCurrentCommandId(false)});
  }
  if (!after_last(announcement, kReadCommitted).empty()) lower_isolation();
}

template <class Test>
void release_snapshots_if(Test is_done) {
  pg::Array<SharedSnapshot>& snapshots = told().snapshots;
  const auto done = std::ranges::partition(snapshots, [&](const SharedSnapshot& shared) { return !is_done(shared); });
  for (const SharedSnapshot& shared : done) UnregisterSnapshotFromOwner(shared.snapshot, TopTransactionResourceOwner);
  snapshots.truncate(snapshots.size() - done.size());
}

// The first number is the cursor's. Its statement began before those with higher ones, and so can't list them.
Snapshot shared_snapshot(const pg::Array<uint64>& numbers) {
  lower_isolation();
  release_snapshots_if([&](const SharedSnapshot& shared) {
    return shared.number < numbers[0] && std::ranges::find(numbers, shared.number) == numbers.end();
  });
  pg::Array<SharedSnapshot>& snapshots = told().snapshots;
  const SharedSnapshot* known = std::ranges::find(snapshots, numbers[0], &SharedSnapshot::number);
  if (known != snapshots.end()) return known->snapshot;
  snapshots.push_back({.number = numbers[0],
                       .snapshot = RegisterSnapshotOnOwner(GetTransactionSnapshot(), TopTransactionResourceOwner)});
  return snapshots.back().snapshot;
}

// Returns whether the statement had a comment, and a snapshot was pushed.
bool push_snapshot_for_cursor(std::string_view declaration) {
  const std::string_view comment = after_last(declaration, kScanComment);
  const pg::Array<uint64> command = numbers_at(comment);
  if (command.empty()) return false;
  const std::string_view listed = after_last(comment, kReadCommitted);
  const pg::Array<uint64> numbers = numbers_at(listed.empty() ? listed : listed.substr(1));
  PushCopiedSnapshot(numbers.empty() ? GetActiveSnapshot() : shared_snapshot(numbers));
  const pg::Array<Write>& writes = told().writes;
  const Write* hidden = std::ranges::lower_bound(writes, command[0], {}, &Write::coordinators);
  GetActiveSnapshot()->curcid = hidden != writes.end() ? hidden->ours : GetCurrentCommandId(false);
  return true;
}

void process_utility(PlannedStmt* statement, const char* text, bool read_only_tree, ProcessUtilityContext context,
                     ParamListInfo params, QueryEnvironment* environment, DestReceiver* receiver,
                     QueryCompletion* completion) {
  const bool is_from_client = context == PROCESS_UTILITY_TOPLEVEL;
  if (is_from_client && IsA(statement->utilityStmt, VariableSetStmt) &&
      std::string_view(text).starts_with(kAnnouncement)) {
    note_write(text + strlen(kAnnouncement));
  }
  const bool has_pushed =
      is_from_client && IsA(statement->utilityStmt, DeclareCursorStmt) && push_snapshot_for_cursor(text);
  next_utility_hook(statement, text, read_only_tree, context, params, environment, receiver, completion);
  if (!has_pushed) return;
  // FOR UPDATE must pass over a row that a hidden command has changed, and would find it invisible.
  EState* cursor = GetPortalByName(castNode(DeclareCursorStmt, statement->utilityStmt)->portalname)->queryDesc->estate;
  cursor->es_output_cid = GetActiveSnapshot()->curcid;
  PopActiveSnapshot();
}

// An abort releases them by itself.
void before_commit(XactEvent event, void* /*argument*/) {
  if ((event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE) && !pg::Listed<Told>::all().empty()) {
    release_snapshots_if([](const SharedSnapshot&) { return true; });
  }
}

}  // namespace

void install_visibility() {
  next_utility_hook = ProcessUtility_hook != nullptr ? ProcessUtility_hook : standard_ProcessUtility;
  ProcessUtility_hook = kCallback<process_utility>;
  RegisterXactCallback(kCallback<before_commit>, nullptr);
}

}  // namespace colonnade::nodes
