#include <ranges>

#include "index_scans/scan_node.h"
#include "index_scans/skip/probes.h"
#include "index_scans/skip/skip_node.h"
#include "pg/boundary.h"
#include "pg/memory.h"

extern "C" {
#include "commands/explain_format.h"
#include "executor/executor.h"
#include "utils/builtins.h"
}

namespace colonnade::index_scans {
namespace {

constexpr const char* kName = "Colonnade Skip Scan";

enum class Stage : uint8_t { kUnstarted, kAtRow, kFinished };

struct SkipState {
  CustomScanState base;
  PlanState* child;
  Probes* probes;
  ScanKey keys;  // The child's own and the probe's.
  Stage stage;
};

SkipState& state_of(void* node) { return *static_cast<SkipState*>(node); }
const List* distinct_columns_of(const CustomScanState* node) {
  return castNode(CustomScan, node->ss.ps.plan)->custom_private;
}

void search(SkipState& state, const ScanNode& child) {
  state.probes->write_keys({child.keys, size_t(child.key_count)}, state.keys);
  index_rescan(child.scan, state.keys, child.scan->numberOfKeys, nullptr, 0);
}

void start(SkipState& state, const ScanNode& child) {
  // The child computes its keys, but would give only those to a scan that it knew of.
  IndexScanDesc scan = std::exchange(child.scan, nullptr);
  ExecReScan(state.child);
  if (scan == nullptr) {
    state.probes =
        pg::make<Probes>(CurrentMemoryContext, child.index, distinct_columns_of(&state.base), child.direction);
    const int key_count = child.key_count + state.probes->key_count();
    state.keys = pg::make_zeroed<ScanKeyData>(key_count);
    scan = child.begin_scan(key_count);
    scan->xs_want_itup = true;
  }
  child.scan = scan;
  state.probes->first();
  search(state, child);
}

// A search copies a whole leaf, which would make small groups slower than no skipping at all. So if the next group
// begins on the leaf that the scan is on, the scan just moves there. False if it doesn't.
bool skip_within_leaf(const Probes& probes, const ScanNode& child) {
  BTScanPosData& position = position_of(child.scan);
  const auto is_in_group = [&](int distance) {
    char* entry = btree_state_of(child.scan).currTuples + entry_ahead(position, child.direction, distance).tupleOffset;
    return probes.is_in_group(reinterpret_cast<IndexTuple>(entry));
  };
  const int left = entries_left(position, child.direction);
  if (left == 0 || !is_in_group(1)) return left > 0;
  if (is_in_group(left)) return false;
  const int next_group = *std::ranges::partition_point(std::views::iota(2, left + 1), is_in_group);
  position.itemIndex += child.direction * (next_group - 1);
  return true;
}

// False if no group can follow.
bool leave_group(SkipState& state, const ScanNode& child) {
  state.probes->remember(child.scan->xs_itup);
  // A compact index keeps its copy of the leaf from one search to the next.
  if (is_btree(child.index) && skip_within_leaf(*state.probes, child)) return true;
  if (!state.probes->go_past_group()) return false;
  search(state, child);
  return true;
}

// Null if there is none.
TupleTableSlot* first_row_of_next_group(SkipState& state) {
  const ScanNode child = ScanNode::of(state.child);
  if (state.stage == Stage::kUnstarted) {
    start(state, child);
  } else if (state.stage == Stage::kFinished || !leave_group(state, child)) {
    return nullptr;
  }
  while (true) {
    TupleTableSlot* row = ExecProcNode(state.child);
    if (!TupIsNull(row)) return row;
    if (!state.probes->next()) return nullptr;
    search(state, child);
  }
}

TupleTableSlot* next_row(ScanState* node) {
  SkipState& state = state_of(node);
  TupleTableSlot* row = first_row_of_next_group(state);
  state.stage = row != nullptr ? Stage::kAtRow : Stage::kFinished;
  return row != nullptr ? ExecCopySlot(node->ss_ScanTupleSlot, row) : ExecClearTuple(node->ss_ScanTupleSlot);
}

// A query with DISTINCT locks no rows, so none is ever checked again.
bool recheck(ScanState* /*node*/, TupleTableSlot* /*row*/) { return true; }

TupleTableSlot* execute(CustomScanState* node) { return ExecScan(&node->ss, kCallback<next_row>, recheck); }

void begin(CustomScanState* node, EState* executor, int flags) {
  auto* child = static_cast<Plan*>(linitial(castNode(CustomScan, node->ss.ps.plan)->custom_plans));
  state_of(node).child = ExecInitNode(child, executor, flags);
  node->custom_ps = lappend(NIL, state_of(node).child);
}

void rescan(CustomScanState* node) {
  if (node->ss.ps.chgParam != nullptr) UpdateChangedParamSet(state_of(node).child, node->ss.ps.chgParam);
  state_of(node).stage = Stage::kUnstarted;
  ExecScanReScan(&node->ss);
}

void end(CustomScanState* node) { ExecEndNode(state_of(node).child); }

void explain(CustomScanState* node, List* /*ancestors*/, ExplainState* output) {
  Plan* child = state_of(node).child->plan;
  const Oid index =
      IsA(child, IndexScan) ? castNode(IndexScan, child)->indexid : castNode(IndexOnlyScan, child)->indexid;
  const List* columns = distinct_columns_of(node);
  List* names = NIL;
  for (int at = 0; at < list_length(columns); ++at) {
    const Datum name = DirectFunctionCall3(pg_get_indexdef_ext, ObjectIdGetDatum(index),
                                           Int32GetDatum(list_nth_int(columns, at)), BoolGetDatum(true));
    names = lappend(names, TextDatumGetCString(name));
  }
  ExplainPropertyList("Distinct Key", names, output);
}

constexpr CustomExecMethods kExecMethods{.CustomName = kName,
                                         .BeginCustomScan = kCallback<begin>,
                                         .ExecCustomScan = kCallback<execute>,
                                         .EndCustomScan = kCallback<end>,
                                         .ReScanCustomScan = kCallback<rescan>,
                                         .ExplainCustomScan = kCallback<explain>};

Node* make_state(CustomScan* /*plan*/) {
  auto* state = reinterpret_cast<SkipState*>(newNode(sizeof(SkipState), T_CustomScanState));
  state->base.methods = &kExecMethods;
  return reinterpret_cast<Node*>(state);
}

constexpr CustomScanMethods kScanMethods{.CustomName = kName, .CreateCustomScanState = kCallback<make_state>};

Plan* make_plan(PlannerInfo* /*root*/, RelOptInfo* /*table*/, CustomPath* path, List* targets, List* /*clauses*/,
                List* children) {
  auto* child = static_cast<Plan*>(linitial(children));
  // Conditions that don't depend on the row are in a Result, and the planner puts another one above this node.
  if (IsA(child, Result)) {
    outerPlan(child)->targetlist = child->targetlist;
    child = outerPlan(child);
  }
  CustomScan* plan = makeNode(CustomScan);
  plan->scan.plan.targetlist = targets;
  plan->custom_scan_tlist = static_cast<List*>(copyObjectImpl(child->targetlist));
  plan->custom_plans = lappend(NIL, child);
  plan->custom_private = path->custom_private;
  plan->methods = &kScanMethods;
  return &plan->scan.plan;
}

}  // namespace

const CustomPathMethods kSkipPathMethods{.CustomName = kName, .PlanCustomPath = kCallback<make_plan>};

void register_skip_node() { RegisterCustomScanMethods(&kScanMethods); }

}  // namespace colonnade::index_scans
