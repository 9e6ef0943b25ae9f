#include "access/statement_hooks.h"

#include <utility>

#include "access/order/sorted_load.h"
#include "access/pending_inserts.h"
#include "access/queued_rows.h"
#include "access/slot.h"
#include "access/trigger_results.h"
#include "access/watched_plans.h"
#include "access/written_groups.h"
#include "pg/boundary.h"
#include "pg/plan_nodes.h"
#include "pg/worker_limits.h"

extern "C" {
#include "executor/executor.h"
#include "tcop/utility.h"
}

namespace colonnade::access {
namespace {

ExecutorStart_hook_type next_start = nullptr;
ExecutorFinish_hook_type next_finish = nullptr;
ProcessUtility_hook_type next_utility = nullptr;

// Tells the slot of a stock scan of a colonnade table which columns are used. True for one.
bool limit_slot(PlanState* node) {
  switch (nodeTag(node)) {
    case T_SeqScanState:
    case T_SampleScanState:
    case T_IndexScanState:
    case T_BitmapHeapScanState:
    case T_TidScanState:
    case T_TidRangeScanState: {
      TupleTableSlot* slot = reinterpret_cast<ScanState*>(node)->ss_ScanTupleSlot;
      if (!is_colonnade_slot(slot)) return false;
      limit_to_columns_of(slot, reinterpret_cast<const Scan*>(node->plan));
      return true;
    }
    default: return false;
  }
}

void start_executor(QueryDesc* query, int flags) {
  if (query->plannedstmt->parallelModeNeeded) flush_all_inserts();  // Workers can't see this backend's memory.
  const uint64_t slots_before = slots_made();
  next_start(query, flags);
  const bool has_stock_scans = slots_made() != slots_before && pg::visit_all_nodes(query->planstate, limit_slot);
  if (has_stock_scans) watch_plan(query->planstate, watch_queue);
  if (pg::writes_rows(*query->plannedstmt)) watch_trigger_results(*query->estate);
  if (query->plannedstmt->parallelModeNeeded) pg::keep_changing_limits_from_workers(query->planstate);
}

// Only this command's buffers: it may be one of many inside a load, such as a trigger's.
void finish_executor(QueryDesc* query) {
  next_finish(query);
  if (pg::writes_rows(*query->plannedstmt)) flush_inserts_of_command(query->estate->es_output_cid);
  hand_over_written_groups();
}

void run_utility(PlannedStmt* statement, const char* text, bool read_only_tree, ProcessUtilityContext context,
                 ParamListInfo parameters, QueryEnvironment* environment, DestReceiver* receiver,
                 QueryCompletion* completion) {
  flush_all_inserts();
  const Node* outer = std::exchange(utility_statement, statement->utilityStmt);
  PG_TRY();
  next_utility(statement, text, read_only_tree, context, parameters, environment, receiver, completion);
  PG_FINALLY();
  utility_statement = outer;
  PG_END_TRY();
  flush_all_inserts();
  hand_over_written_groups();
}

}  // namespace

void install_statement_hooks() {
  install_written_groups();
  next_start = ExecutorStart_hook != nullptr ? ExecutorStart_hook : standard_ExecutorStart;
  next_finish = ExecutorFinish_hook != nullptr ? ExecutorFinish_hook : standard_ExecutorFinish;
  next_utility = ProcessUtility_hook != nullptr ? ProcessUtility_hook : standard_ProcessUtility;
  ExecutorStart_hook = kCallback<start_executor>;
  ExecutorFinish_hook = kCallback<finish_executor>;
  ProcessUtility_hook = kCallback<run_utility>;
}

}  // namespace colonnade::access
