#include "mvcc/idle_states.h"

#include "pg/injection_point.h"

extern "C" {
#include "access/heapam.h"
#include "pgstat.h"
}

namespace colonnade::mvcc {
namespace {

constexpr uint32_t kMostItems = 16;

bool is_idle(RowLookup& lookup, const storage::DeltaItem& item, CommandId command) {
  if (!item.is_state()) return false;
  HeapTupleData tuple{sizeof(storage::RowHeader), make_tid(item.key().row(), item.generation()),
                      RelationGetRelid(lookup.table()), item.header()};
  // That sets the hint bits.
  return HeapTupleSatisfiesUpdate(&tuple, command, lookup.leaf()) == TM_Ok &&
         HeapTupleHeaderXminCommitted(item.header()) && (item.header()->t_infomask & HEAP_XMAX_INVALID) != 0 &&
         lookup.have_origin_of_group(item.rows());
}

}  // namespace

bool drop_idle_states(RowLookup& lookup, CommandId command) {
  const storage::TreeNode leaf(lookup.leaf());
  const uint32_t first = lookup.items().first;
  uint32_t end = first;
  int once_locked = 0;
  for (; end < std::min(leaf.size(), first + kMostItems); ++end) {
    const storage::DeltaItem item(leaf, end);
    if (!is_idle(lookup, item, command)) break;
    if (HEAP_XMAX_IS_LOCKED_ONLY(item.header()->t_infomask)) once_locked += std::popcount(item.rows().members);
  }
  if (end == first) return false;

  pg::fast_path("idle states dropped");
  storage::PageChange change(lookup.table());
  while (end > first) change.remove_item(lookup.leaf(), --end);
  change.commit();
  lookup.unlock();
  pgstat_update_heap_dead_tuples(lookup.table(), once_locked);  // Their first locks counted them as dead.
  return true;
}

}  // namespace colonnade::mvcc
