#include <algorithm>

#include "nodes/moved_partition.h"
#include "nodes/remote.h"
#include "nodes/visibility.h"
#include "nodes/wrapper.h"
#include "pg/listed.h"

extern "C" {
#include "access/xact.h"
#include "executor/executor.h"
}

namespace colonnade::nodes {
namespace {

// A statement that scans a node, for as long as it runs.
struct Reader {
  const EState* estate;
  uint64 snapshot_number;
};
using Readers = pg::Listed<Reader>;

struct Announced {
  const ResultRelInfo* target;
};

uint64 last_snapshot_number = 0;

// A node's other foreign tables share the connection, and so the isolation level.
bool scans_node(const ForeignScanState* node) {
  const Oid server = castNode(ForeignScan, node->ss.ps.plan)->fs_server;
  return scans_moved(node) || (is_from_add_node(server) && has_moved_partitions(server));
}

uint64 register_reader(const EState* estate) {
  uint64 number = 0;
  for (const Reader* reader : Readers::all()) {
    if (reader->estate == estate) return reader->snapshot_number;
    // A stable function runs under its caller's snapshot.
    if (reader->estate->es_snapshot == estate->es_snapshot) number = reader->snapshot_number;
  }
  if (number == 0) number = ++last_snapshot_number;
  Readers::add(estate->es_query_cxt, {.estate = estate, .snapshot_number = number});
  return number;
}

char* with_comment(const char* query, const EState* estate) {
  const uint64 number = register_reader(estate);
  StringInfo text = makeStringInfo();
  appendStringInfo(text, "%s%s%u", query, kScanComment, estate->es_snapshot->curcid);
  if (!IsolationUsesXactSnapshot()) {
    appendStringInfo(text, "%s " UINT64_FORMAT, kReadCommitted, number);
    for (const Reader* reader : Readers::all()) {
      if (reader->snapshot_number < number) appendStringInfo(text, " " UINT64_FORMAT, reader->snapshot_number);
    }
  }
  appendStringInfoString(text, " */");
  return text->data;
}

}  // namespace

void begin_scan_as_of_statement(ForeignScanState* node, int flags) {
  auto* plan = castNode(ForeignScan, node->ss.ps.plan);
  EState* estate = node->ss.ps.state;
  if ((flags & EXEC_FLAG_EXPLAIN_ONLY) != 0 || !scans_node(node)) {
    stock().BeginForeignScan(node, flags);
    return;
  }
  // The plan may be cached, so postgres_fdw reads its query from a copy.
  auto* commented = makeNode(ForeignScan);
  *commented = *plan;
  commented->fdw_private = list_copy(plan->fdw_private);
  linitial(commented->fdw_private) = makeString(with_comment(strVal(linitial(plan->fdw_private)), estate));
  node->ss.ps.plan = &commented->scan.plan;
  stock().BeginForeignScan(node, flags);
  node->ss.ps.plan = &plan->scan.plan;
}

// Even with no scan open, since a stable function may begin one later under an older snapshot.
void announce_write(EState* estate, ResultRelInfo* target) {
  if (std::ranges::any_of(pg::Listed<Announced>::all(), [&](const auto* one) { return one->target == target; })) return;
  pg::Listed<Announced>::add(estate->es_query_cxt, {target});
  if (!is_moved(RelationGetRelid(target->ri_RelationDesc))) return;
  // COPY has no plan, and leaves es_output_cid unset.
  const CommandId command = estate->es_plannedstmt != nullptr ? estate->es_output_cid : GetCurrentCommandId(false);
  run_on_node(target->ri_RelationDesc, ExecGetResultRelCheckAsUser(target, estate),
              psprintf("%s%u /* %s */", kAnnouncement, command, IsolationUsesXactSnapshot() ? "" : kReadCommitted));
}

}  // namespace colonnade::nodes
