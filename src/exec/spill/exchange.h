#pragma once

#include <memory>
#include <vector>

#include "exec/node/operator.h"
#include "exec/spill/partition_store.h"

extern "C" {
#include "storage/barrier.h"
#include "storage/sharedfileset.h"
}

namespace colonnade::exec {

// The shared memory through which the processes of a parallel plan pass one node's rows and keep in step.
//
// A process waits only for those that have joined, so a worker that starts late or never holds nobody up. And nobody
// may wait after returning a row, which could deadlock with a full tuple queue.
class Exchange {
 public:
  // `log_bytes` has a size for each store.
  static size_t size(std::span<const size_t> log_bytes, int workers);
  Exchange(std::span<const size_t> log_bytes, ParallelContext* context);

  void attach_worker();
  void reset();

  std::unique_ptr<PartitionStore> open_store(size_t index, PlanState& node);
  // True for one caller.
  bool volunteer() { return pg_atomic_exchange_u32(&has_volunteer_, 1) == 0; }
  // Against a course that all processes must take alike. They can tell once the phase has ended.
  void object() { pg_atomic_write_u32(&has_objection_, 1); }
  bool has_objection() { return pg_atomic_read_u32(&has_objection_) != 0; }

  // Returns how many phases the others have finished.
  int join();
  // Returns once all processes have finished the present phase.
  void finish_phase();
  void leave();
  // Leaves without waiting. True for the last process in the phase, which ends with that.
  bool leave_as_last();

 private:
  PartitionStore::Shared* store(size_t index);

  Barrier barrier_;
  SharedFileSet files_;
  pg_atomic_uint32 has_volunteer_;
  pg_atomic_uint32 has_objection_;
  dsm_handle segment_;
  int processes_;
  size_t store_count_;
};

// An operator that uses an Exchange where its node is parallel-aware.
class ExchangingOperator : public Operator {
 public:
  size_t shared_size(int workers) const final { return Exchange::size(shared_log_bytes(), workers); }
  void create_shared(void* memory, ParallelContext* context) final;
  void reset_shared() final;
  void attach_shared(void* memory) final;
  void detach_shared() final;

 protected:
  // For each store, how much of a process's log is in shared memory. Each is a multiple of 8.
  virtual std::vector<size_t> shared_log_bytes() const = 0;
  // Null if this process does all the work.
  Exchange* exchange() const { return exchange_; }

 private:
  Exchange* exchange_ = nullptr;
};

// So much for a store that takes an input's rows, since few of them should need no file.
inline constexpr size_t kSharedLogBytes = size_t{64} << 10;

}  // namespace colonnade::exec
