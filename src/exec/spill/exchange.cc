#include "exec/spill/exchange.h"

#include <new>

#include "pg/boundary.h"

extern "C" {
#include "utils/wait_event.h"
}

namespace colonnade::exec {

size_t Exchange::size(std::span<const size_t> log_bytes, int workers) {
  size_t size = sizeof(Exchange);
  for (const size_t bytes : log_bytes) size += PartitionStore::Shared::size(workers + 1, bytes);
  return size;
}

Exchange::Exchange(std::span<const size_t> log_bytes, ParallelContext* context)
    : segment_(dsm_segment_handle(context->seg)), processes_(context->nworkers + 1), store_count_(log_bytes.size()) {
  BarrierInit(&barrier_, 0);
  pg_atomic_init_u32(&has_volunteer_, 0);
  pg_atomic_init_u32(&has_objection_, 0);
  pg_call([&] { SharedFileSetInit(&files_, context->seg); });
  for (size_t i = 0; i < store_count_; ++i)
    new (store(i)) PartitionStore::Shared(static_cast<int>(i), processes_, log_bytes[i]);
}

PartitionStore::Shared* Exchange::store(size_t index) {
  char* place = reinterpret_cast<char*>(this + 1);
  for (; index > 0; --index) place += reinterpret_cast<PartitionStore::Shared*>(place)->size();
  return reinterpret_cast<PartitionStore::Shared*>(place);
}

void Exchange::attach_worker() {
  pg_call([this] { SharedFileSetAttach(&files_, dsm_find_mapping(segment_)); });
}

void Exchange::reset() {
  BarrierInit(&barrier_, 0);
  pg_atomic_write_u32(&has_volunteer_, 0);
  pg_atomic_write_u32(&has_objection_, 0);
  pg_call([this] { SharedFileSetDeleteAll(&files_); });
  for (size_t i = 0; i < store_count_; ++i) store(i)->reset();
}

std::unique_ptr<PartitionStore> Exchange::open_store(size_t index, PlanState& node) {
  return std::make_unique<PartitionStore>(node, *store(index), files_.fs);
}

int Exchange::join() { return BarrierAttach(&barrier_); }

void Exchange::finish_phase() {
  pg_call([this] { BarrierArriveAndWait(&barrier_, PG_WAIT_EXTENSION); });
}

void Exchange::leave() { BarrierDetach(&barrier_); }

bool Exchange::leave_as_last() { return BarrierArriveAndDetach(&barrier_); }

void ExchangingOperator::create_shared(void* memory, ParallelContext* context) {
  // Without a segment there will be no workers.
  exchange_ = context->seg == nullptr ? nullptr : new (memory) Exchange(shared_log_bytes(), context);
}

void ExchangingOperator::reset_shared() {
  end();
  if (exchange_ != nullptr) exchange_->reset();
}

void ExchangingOperator::attach_shared(void* memory) {
  exchange_ = static_cast<Exchange*>(memory);
  exchange_->attach_worker();
}

void ExchangingOperator::detach_shared() {
  if (std::exchange(exchange_, nullptr) != nullptr) end();
}

}  // namespace colonnade::exec
