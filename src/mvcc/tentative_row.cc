#include "mvcc/tentative_row.h"

#include <new>
#include <span>
#include <utility>

extern "C" {
#include "access/xact.h"
#include "storage/ipc.h"
#include "storage/procnumber.h"
#include "storage/shmem.h"
#include "storage/spin.h"
}

namespace colonnade::mvcc {
namespace {

// An error may leave one behind. Its transaction has then ended, and nobody asks about it.
struct Mark {
  TransactionId writer;
  Oid table;
  storage::RowNumber row;
  uint32 token;
};

struct alignas(PG_CACHE_LINE_SIZE) Slot {
  slock_t lock;
  Mark mark;
};

std::span<Slot> slots;  // One for each backend.
shmem_request_hook_type next_request = nullptr;
shmem_startup_hook_type next_startup = nullptr;

void publish(const Mark& mark) {
  Slot& slot = slots[MyProcNumber];
  SpinLockAcquire(&slot.lock);
  slot.mark = mark;
  SpinLockRelease(&slot.lock);
}

void request_memory() {
  if (next_request != nullptr) next_request();
  RequestAddinShmemSpace(MaxBackends * sizeof(Slot));
}

void attach_memory() {
  if (next_startup != nullptr) next_startup();
  bool exists = false;
  slots = {static_cast<Slot*>(ShmemInitStruct("colonnade tentative rows", MaxBackends * sizeof(Slot), &exists)),
           size_t(MaxBackends)};
  for (Slot& slot : exists ? slots.first(0) : slots) SpinLockInit(&(new (&slot) Slot{})->lock);
}

}  // namespace

void mark_tentative(Relation table, storage::RowNumber row, uint32 token) {
  publish({GetCurrentTransactionId(), RelationGetRelid(table), row, token});
}

bool is_own_tentative(Relation table, storage::RowNumber row) {
  const Mark& mark = slots[MyProcNumber].mark;
  return mark.table == RelationGetRelid(table) && mark.row == row && mark.writer == GetCurrentTransactionId();
}

void end_tentative() { publish({}); }

uint32 token_if_tentative(Relation table, storage::RowNumber row, TransactionId writer) {
  for (Slot& slot : slots) {
    SpinLockAcquire(&slot.lock);
    const Mark mark = slot.mark;
    SpinLockRelease(&slot.lock);
    if (mark.writer == writer && mark.table == RelationGetRelid(table) && mark.row == row) return mark.token;
  }
  return 0;
}

void install_tentative_rows() {
  next_request = std::exchange(shmem_request_hook, request_memory);
  next_startup = std::exchange(shmem_startup_hook, attach_memory);
}

}  // namespace colonnade::mvcc
