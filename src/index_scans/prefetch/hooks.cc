#include "index_scans/prefetch/hooks.h"

#include "access/bitmap_scan.h"
#include "index_scans/btree_position.h"
#include "index_scans/prefetch/demand.h"
#include "index_scans/prefetch/fetch_watch.h"
#include "index_scans/scan_node.h"
#include "pg/boundary.h"
#include "pg/index_kind.h"
#include "pg/index_settings.h"
#include "pg/injection_point.h"
#include "pg/table_kind.h"
#include "pg/version/differences.h"

extern "C" {
#include "commands/explain.h"
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
}

namespace colonnade::index_scans {
namespace {

// A plan whose scans are all expected to be shorter than this is not worth remembering.
constexpr double kLongScanRows = 64;

ExecutorStart_hook_type next_start = nullptr;
pg::RunHook next_run = nullptr;
explain_per_node_hook_type next_explain = nullptr;

// The server's own functions for the two kinds of node, which it does not export.
ExecProcNodeMtd run_index_scan = nullptr;
ExecProcNodeMtd run_index_only_scan = nullptr;

ExecProcNodeMtd& stock_function_of(const PlanState* node) {
  return IsA(node, IndexScanState) ? run_index_scan : run_index_only_scan;
}

// The node's first call may fetch any number of rows, so the scan is begun here, to be watched from its start.
//
// A B-tree scan takes about 50 kB. Among many partitions most find nothing, and if those end at once, each can use the
// memory of the one before while the processor has it cached. Not one with parameters, which is likely to run again,
// nor one whose counts EXPLAIN will show.
template <bool kMayEnd>
TupleTableSlot* run_first_time(PlanState* state) {
  const ScanNode node = ScanNode::of(state);
  const bool is_begun_here = node.scan == nullptr;
  if (is_begun_here) {
    node.scan = node.begin_scan(node.key_count);
    if (node.are_keys_ready) index_rescan(node.scan, node.keys, node.key_count, nullptr, 0);
  }
  watch_fetches(node.scan, node.state, node.direction);
  TupleTableSlot* row = stock_function_of(state)(state);
  if (kMayEnd && TupIsNull(row) && is_begun_here && state->plan->extParam == nullptr && state->instrument == nullptr) {
    pg::fast_path("empty scan ended");
    index_endscan(std::exchange(node.scan, nullptr));
    ExecSetExecProcNode(state, kCallback<run_first_time<false>>);
  } else {
    ExecSetExecProcNode(state, stock_function_of(state));
  }
  return row;
}

// Another extension's index may be costly to scan twice, or may use the scan's fetch itself.
bool has_known_method(Relation index) {
  const Oid method = index->rd_rel->relam;
  return method == BTREE_AM_OID || pg::is_compact_method(method) || method == HASH_AM_OID || method == GIST_AM_OID ||
         method == SPGIST_AM_OID;
}

void prepare(PlanState* state, bool& has_long_scan) {
  const ScanNode node = ScanNode::of(state);
  if (!pg::prefetches(node.state.ss_currentRelation) || !has_known_method(node.index) || node.orders_by_distance)
    return;
  ExecProcNodeMtd& stock = stock_function_of(state);
  if (stock == nullptr) stock = state->ExecProcNodeReal;
  if (state->ExecProcNodeReal == stock) ExecSetExecProcNode(state, kCallback<run_first_time<true>>);
  has_long_scan |= state->plan->plan_rows >= kLongScanRows;
}

bool prepare_scans(PlanState* node, void* has_long_scan) {
  if (is_scan_node(node)) prepare(node, *static_cast<bool*>(has_long_scan));
  return planstate_tree_walker_impl(node, prepare_scans, has_long_scan);
}

void start_executor(QueryDesc* query, int flags) {
  next_start(query, flags);
  if (!pg::prefetches_any_table() || (flags & EXEC_FLAG_EXPLAIN_ONLY) != 0) return;
  bool has_long_scan = false;
  prepare_scans(query->planstate, &has_long_scan);
  if (has_long_scan) remember_plan(*query);
}

void run_executor(QueryDesc* query, ScanDirection direction, uint64 count) {
  note_run(*query, count);
  next_run(query, direction, count);
}

void explain_counts(const char* pages_label, const char* distance_label, const access::PrefetchCounts& counts,
                    ExplainState* explain) {
  if (counts.pages == 0) return;
  ExplainPropertyUInteger(pages_label, nullptr, counts.pages, explain);
  ExplainPropertyFloat(distance_label, nullptr, double(counts.distance_sum) / double(counts.pages), 1, explain);
}

void explain_table_counts(const access::PrefetchCounts& counts, ExplainState* explain) {
  explain_counts("Prefetched Pages", "Prefetch Distance", counts, explain);
}

// Like the buffer counts, these depend on what was cached, so BUFFERS OFF hides them too.
void explain_node(PlanState* node, List* ancestors, const char* relationship, const char* name, ExplainState* explain) {
  if (next_explain != nullptr) next_explain(node, ancestors, relationship, name, explain);
  if (!explain->analyze || !explain->buffers) return;
  if (is_scan_node(node)) {
    if (const TablePrefetch* prefetch = prefetch_of(ScanNode::of(node).scan)) {
      explain_table_counts(prefetch->table_counts(), explain);
      explain_counts("Prefetched Index Pages", "Index Prefetch Distance", prefetch->leaf_counts(), explain);
    }
  } else if (IsA(node, BitmapHeapScanState)) {
    TableScanDesc scan = castNode(BitmapHeapScanState, node)->ss.ss_currentScanDesc;
    if (scan != nullptr && pg::is_colonnade(scan->rs_rd))
      explain_table_counts(access::prefetch_counts_of(scan), explain);
  }
}

}  // namespace

void install_prefetch() {
  next_start = ExecutorStart_hook != nullptr ? ExecutorStart_hook : standard_ExecutorStart;
  ExecutorStart_hook = kCallback<start_executor>;
  next_run = pg::install_run_hook<kCallback<run_executor>>();
  next_explain = std::exchange(explain_per_node_hook, kCallback<explain_node>);
}

}  // namespace colonnade::index_scans
