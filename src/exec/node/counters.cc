#include "exec/node/counters.h"

#include <new>

#include "exec/node/driver.h"

extern "C" {
#include "access/xact.h"
#include "storage/dsm_registry.h"
#include "storage/procnumber.h"
#include "storage/spin.h"
}

namespace colonnade::exec {
namespace {

// Followed by the counts, by plan_node_id.
struct alignas(Counts) SharedCounts {
  slock_t lock;
  int nodes;

  Counts& of(const PlanState& node) { return reinterpret_cast<Counts*>(this + 1)[node.plan->plan_node_id]; }
};

void clear_handles(void* handles) { std::fill_n(static_cast<dsm_handle*>(handles), MaxBackends, DSM_HANDLE_INVALID); }

dsm_handle& handle_of(ProcNumber leader) {
  bool found = false;
  return static_cast<dsm_handle*>(
      GetNamedDSMSegment("colonnade counts", MaxBackends * sizeof(dsm_handle), clear_handles, &found))[leader];
}

SharedCounts& counts_in(dsm_segment* segment) { return *static_cast<SharedCounts*>(dsm_segment_address(segment)); }

// A node in a subquery comes once for each use of it.
template <class Visit>
void for_each_driver(const QueryDesc& query, Visit visit) {
  struct Walker {
    static bool step(PlanState* node, void* context) {
      if (Driver* driver = Driver::of(node)) (*static_cast<Visit*>(context))(*driver);
      return planstate_tree_walker_impl(node, step, context);
    }
  };
  Walker::step(query.planstate, &visit);
}

}  // namespace

void Counts::add(const Counts& other) {
  const uint64_t peak = std::max(values.back(), other.values.back());
  for (size_t i = 0; i < values.size(); ++i) values[i] += other.values[i];
  (*this)[Counter::kPeakMemory] = peak;
}

void count(PlanState& node, Counter which, size_t amount) {
  if (node.instrument != nullptr) Driver::of(&node)->counts()[which] += amount;
}

dsm_segment* ask_workers_for_counts(const QueryDesc& query) {
  if (query.estate->es_instrument == 0 || !query.plannedstmt->parallelModeNeeded || IsInParallelMode()) return nullptr;
  int nodes = 0;
  for_each_driver(query, [&](Driver& driver) { nodes = std::max(nodes, driver.node().ps.plan->plan_node_id + 1); });
  dsm_segment* segment = dsm_create(sizeof(SharedCounts) + nodes * sizeof(Counts), DSM_CREATE_NULL_IF_MAXSEGMENTS);
  handle_of(MyProcNumber) = segment == nullptr ? DSM_HANDLE_INVALID : dsm_segment_handle(segment);
  if (segment == nullptr) return nullptr;
  SharedCounts& shared = *new (dsm_segment_address(segment)) SharedCounts{.nodes = nodes};
  SpinLockInit(&shared.lock);
  std::uninitialized_fill_n(reinterpret_cast<Counts*>(&shared + 1), nodes, Counts{});
  return segment;
}

void collect_counts(const QueryDesc& query, dsm_segment* segment) {
  handle_of(MyProcNumber) = DSM_HANDLE_INVALID;
  for_each_driver(query, [segment](Driver& driver) {
    driver.counts().add(std::exchange(counts_in(segment).of(driver.node().ps), {}));
  });
  dsm_detach(segment);
}

// The leader's plan is the one that runs at the top of a worker, not one that a function runs within it.
void send_counts(const PlanState& node, const Counts& counts) {
  if (!IsParallelWorker() || node.instrument == nullptr || node.state->es_query_dsa == nullptr) return;
  const dsm_handle handle = handle_of(ParallelLeaderProcNumber);
  dsm_segment* segment = handle == DSM_HANDLE_INVALID ? nullptr : dsm_attach(handle);
  if (segment == nullptr) return;
  SharedCounts& shared = counts_in(segment);
  SpinLockAcquire(&shared.lock);
  if (node.plan->plan_node_id < shared.nodes) shared.of(node).add(counts);
  SpinLockRelease(&shared.lock);
  dsm_detach(segment);
}

}  // namespace colonnade::exec
