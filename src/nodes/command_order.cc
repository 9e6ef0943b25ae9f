#include "nodes/command_order.h"

#include <algorithm>
#include <charconv>
#include <string_view>

#include "nodes/moved_partition.h"
#include "nodes/remote.h"
#include "nodes/wrapper.h"
#include "pg/boundary.h"
#include "pg/listed.h"

extern "C" {
#include "access/xact.h"
#include "executor/executor.h"
#include "tcop/utility.h"
#include "utils/snapmgr.h"
}

namespace colonnade::nodes {
namespace {

constexpr std::string_view kScanComment = " /* coordinator's command ";
constexpr std::string_view kAnnouncement = "SET LOCAL coordinator.command = ";

struct OpenScan {};

// Lives as long as its statement.
struct Announced {
  const ResultRelInfo* target;
};

struct Noted {
  CommandId coordinators;
  CommandId ours;
};
// In ascending order. At most one list exists, for the current transaction.
using Notes = pg::Listed<pg::Array<Noted>>;

ProcessUtility_hook_type next_utility_hook = nullptr;

bool scans_moved_partition(const ForeignScan* plan, EState* estate) {
  for (int index = -1; (index = bms_next_member(plan->fs_base_relids, index)) >= 0;) {
    if (is_moved(exec_rt_fetch(index, estate)->relid)) return true;
  }
  return false;
}

CommandId number_at(std::string_view text) {
  CommandId number = InvalidCommandId;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

void note_write(CommandId coordinators) {
  if (Notes::all().empty()) Notes::add(TopTransactionContext, pg::Array<Noted>(TopTransactionContext));
  pg::Array<Noted>& notes = *Notes::all().front();
  if (notes.empty() || notes.back().coordinators < coordinators) {
    notes.push_back({.coordinators = coordinators, .ours = GetCurrentCommandId(false)});
  }
}

const Noted* first_write_hidden_from(std::string_view declaration) {
  const size_t comment = Notes::all().empty() ? std::string_view::npos : declaration.rfind(kScanComment);
  if (comment == std::string_view::npos) return nullptr;
  const pg::Array<Noted>& notes = *Notes::all().front();
  const CommandId scans = number_at(declaration.substr(comment + kScanComment.size()));
  const Noted* first = std::ranges::lower_bound(notes, scans, {}, &Noted::coordinators);
  return first != notes.end() ? first : nullptr;
}

void process_utility(PlannedStmt* statement, const char* text, bool read_only_tree, ProcessUtilityContext context,
                     ParamListInfo params, QueryEnvironment* environment, DestReceiver* receiver,
                     QueryCompletion* completion) {
  if (IsA(statement->utilityStmt, VariableSetStmt) && strncmp(text, kAnnouncement.data(), kAnnouncement.size()) == 0) {
    note_write(number_at(text + kAnnouncement.size()));
  }
  const Noted* hidden = IsA(statement->utilityStmt, DeclareCursorStmt) ? first_write_hidden_from(text) : nullptr;
  if (hidden != nullptr) {
    PushCopiedSnapshot(GetActiveSnapshot());
    GetActiveSnapshot()->curcid = hidden->ours;
  }
  next_utility_hook(statement, text, read_only_tree, context, params, environment, receiver, completion);
  if (hidden != nullptr) PopActiveSnapshot();
}

}  // namespace

void begin_scan_as_of_command(ForeignScanState* node, int flags) {
  auto* plan = castNode(ForeignScan, node->ss.ps.plan);
  EState* estate = node->ss.ps.state;
  if ((flags & EXEC_FLAG_EXPLAIN_ONLY) != 0 || !scans_moved_partition(plan, estate)) {
    stock().BeginForeignScan(node, flags);
    return;
  }
  pg::Listed<OpenScan>::add(estate->es_query_cxt, {});
  // The plan may be cached, so postgres_fdw reads its query from a copy.
  ForeignScan commented = *plan;
  commented.fdw_private = list_copy(plan->fdw_private);
  linitial(commented.fdw_private) = makeString(
      psprintf("%s%s%u */", strVal(linitial(plan->fdw_private)), kScanComment.data(), estate->es_snapshot->curcid));
  node->ss.ps.plan = &commented.scan.plan;
  stock().BeginForeignScan(node, flags);
  node->ss.ps.plan = &plan->scan.plan;
}

void announce_write(EState* estate, ResultRelInfo* target) {
  if (pg::Listed<OpenScan>::all().empty()) return;
  if (std::ranges::any_of(pg::Listed<Announced>::all(), [&](const auto* one) { return one->target == target; })) return;
  pg::Listed<Announced>::add(estate->es_query_cxt, {target});
  if (!is_moved(RelationGetRelid(target->ri_RelationDesc))) return;
  // COPY has no plan, and leaves es_output_cid unset.
  const CommandId command = estate->es_plannedstmt != nullptr ? estate->es_output_cid : GetCurrentCommandId(false);
  run_on_node(target->ri_RelationDesc, ExecGetResultRelCheckAsUser(target, estate),
              psprintf("%s%u", kAnnouncement.data(), command));
}

void install_command_order() {
  next_utility_hook = ProcessUtility_hook != nullptr ? ProcessUtility_hook : standard_ProcessUtility;
  ProcessUtility_hook = kCallback<process_utility>;
}

}  // namespace colonnade::nodes
