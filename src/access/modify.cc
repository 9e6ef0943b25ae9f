#include "access/modify.h"
#include "access/dense_updates.h"
#include "access/insert.h"
#include "access/kept_values.h"
#include "access/lone_row.h"

#include "access/changed_columns.h"
#include "access/indexed_columns.h"
#include "access/logical_decoding.h"
#include "access/pending_inserts.h"
#include "access/row_fetch.h"
#include "access/slot.h"
#include "access/stored_row.h"
#include "access/toasting.h"
#include "mvcc/row_write.h"
#include "pg/injection_point.h"

extern "C" {
#include "access/heaptoast.h"
#include "access/xact.h"
#include "pgstat.h"
}

namespace colonnade::access {
namespace {

using mvcc::Claim;
using mvcc::ClaimRequest;
using mvcc::Ending;
using storage::row_of;

// Everything that one update or delete allocates, so that nothing need be freed piece by piece.
class RowMemory {
 public:
  RowMemory() : context_(AllocSetContextCreate(caller_, "colonnade row change", ALLOCSET_DEFAULT_SIZES)) {
    MemoryContextSwitchTo(context_);
  }
  TM_Result leave(TM_Result result) const {
    MemoryContextSwitchTo(caller_);
    MemoryContextDelete(context_);
    return result;
  }

 private:
  MemoryContext caller_ = CurrentMemoryContext;
  MemoryContext context_;
};

const char* verb_of(const ClaimRequest& request) { return request.purpose == XLTW_Update ? "update" : "delete"; }

[[noreturn]] void refuse_invisible(const char* verb) {
  ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE), errmsg("attempted to %s invisible tuple", verb));
}

void prepare_to_change(Relation table, const ItemPointerData& tid, const char* verb) {
  if (IsInParallelMode()) {
    ereport(ERROR, errcode(ERRCODE_INVALID_TRANSACTION_STATE),
            errmsg("cannot %s tuples during a parallel operation", verb));
  }
  if (!is_in_table(table, tid)) refuse_invisible(verb);
  flush_keys(RelationGetRelid(table), Keys::kUnique);  // A duplicate of this row must not go unnoticed.
  GetCurrentTransactionId();                           // Getting one may wait, which must not happen under a page lock.
  flush_if_read(table, {row_of(tid), row_of(tid) + 1}, nullptr);
}

bool may_be_toasted(const mvcc::Version& version) {
  return version.place == mvcc::Version::Place::kLeaf ? (version.header->t_infomask & HEAP_HASEXTERNAL) != 0
                                                      : version.group.has(storage::GroupShape::kToasted);
}

// Claims the version and runs `try_change(claim)` until it is done or the claim fails.
template <class TryChange>
TM_Result change_version(Relation table, const ItemPointerData& tid, const ClaimRequest& request,
                         TM_FailureData& failure, TryChange try_change) {
  storage::LazyGroupReader& groups = mvcc::transient_groups();
  Claim claim(table, tid, groups);
  TM_Result result = claim.acquire(request);
  while (result == TM_Ok && !try_change(claim)) result = claim.acquire(request);
  if (result != TM_Ok) claim.describe_failure(result, failure);
  claim.release();
  groups.close();

  if (result == TM_Invisible) refuse_invisible(verb_of(request));
  return result == TM_WouldBlock ? TM_BeingModified : result;
}

void finish_delete(Relation table, const ItemPointerData& tid, bool may_have_toast) {
  pgstat_count_heap_delete(table);
  const bool logged = is_logged_for_decoding(table, 0);
  if (!may_have_toast && !logged) return;
  const RowMemory memory;
  HeapTuple old = read_stored_row(table, tid, nullptr).tuple;
  if (logged) log_for_decoding(table, LogicalChange::kDelete, nullptr, replica_identity(table, old));
  if (HeapTupleHasExternal(old)) heap_toast_delete(table, old, false);
  memory.leave(TM_Ok);
}

// How many versions it has ended: 0 if it needs the claim again, and empty if it leaves the claimed one alone.
using Attempt = std::optional<size_t>;

// Claims the next of `tids` and runs `try_end(claim, how many are done)`, until one is left alone or would need a wait.
template <class TryEnd>
size_t end_uncontended(Relation table, std::span<const ItemPointerData> tids, const ClaimRequest& request,
                       TryEnd try_end) {
  const RowMemory memory;
  size_t done = 0;
  for (Attempt step = 0; step && done < tids.size(); done += step.value_or(0)) {
    prepare_to_change(table, tids[done], verb_of(request));
    step.reset();
    TM_FailureData failure;
    change_version(table, tids[done], request, failure,
                   [&](Claim& claim) { return (step = try_end(claim, done)) != 0; });
    if (step == 0) step.reset();  // Somebody took the row while its leaf was making room.
  }
  memory.leave(TM_Ok);
  return done;
}

// For a tuple that needs no toasting. One with lockers must pass them on, and so goes to the delta tree after all.
TM_Result write_buffered_version(Relation table, const ItemPointerData& tid, const ClaimRequest& request,
                                 InsertBuffer& buffer, TupleTableSlot* slot, mvcc::NewVersion& next,
                                 TM_FailureData& failure) {
  const storage::RowNumber row = buffer.next_group_rows(table).begin;
  const Ending ending = request.mode == LockTupleExclusive ? Ending::kKeyUpdate : Ending::kUpdate;
  bool is_linked = false;
  const TM_Result result = change_version(table, tid, request, failure, [&](Claim& claim) {
    if (!claim.holders().empty()) return try_update(claim, request.command, request.mode, next);
    return is_linked = try_end_several(claim, request.command, ending, {&tid, 1}, {&row, 1}) > 0;
  });
  if (!is_linked) return result;
  pg::injection_point("versions linked");
  next.keeps_index_entries = false;
  next.header = buffer.header();
  next.header->t_ctid = make_tid(row);
  buffer.append_moved(table, slot->tts_values, slot->tts_isnull);
  enforce_load_memory(table);
  return result;
}

TM_Result write_version(Relation table, const ItemPointerData& tid, const ClaimRequest& request, HeapTuple tuple,
                        mvcc::NewVersion& next, TM_FailureData& failure) {
  if (storage::ValuesItem::can_hold(*tuple)) {
    return change_version(table, tid, request, failure,
                          [&](Claim& claim) { return try_update(claim, request.command, request.mode, next); });
  }
  // So large a row has been locked for toasting, and nobody can take it from us.
  const ItemPointerData new_tid =
      insert_lone_row(table, tuple, storage::RowHeader::inserted_by(GetCurrentTransactionId(), request.command, false));
  const TM_Result result = change_version(table, tid, request, failure, [&](Claim& claim) {
    return try_update_to(claim, request.command, request.mode, new_tid, next);
  });
  if (result != TM_Ok) elog(ERROR, "a locked row has been changed");
  return result;
}

// Follows an updated row to the version that `failure` names, and waits for whoever is changing that one. Gives the
// outcome if there is nothing to lock, and else leaves the version to lock in `tid`.
std::optional<TM_Result> find_last_version(Relation table, ItemPointer tid, CommandId command, LockWaitPolicy policy,
                                           storage::LazyGroupReader& groups, TM_FailureData& failure) {
  *tid = failure.ctid;
  TransactionId creator = failure.xmax;
  failure.traversed = true;
  while (true) {
    CHECK_FOR_INTERRUPTS();
    if (ItemPointerIndicatesMovedPartitions(tid)) {
      ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
              errmsg("tuple to be locked was already moved to another partition due to concurrent update"));
    }
    SnapshotData dirty{.snapshot_type = SNAPSHOT_DIRTY};
    mvcc::RowLookup lookup(table);
    lookup.lock(row_of(*tid), BUFFER_LOCK_SHARE, groups);
    const std::optional<uint32_t> index = lookup.find(storage::generation_of(*tid));
    const bool is_current = index && lookup.is_visible(*index, &dirty);
    const storage::RowHeader header = index ? lookup.version(*index).header : storage::RowHeader();
    lookup.unlock();
    lookup.release();

    if (!index || HeapTupleHeaderGetXmin(header.get()) != creator) return TM_Deleted;
    if (!is_current) {
      if (storage::same_tid(header->t_ctid, *tid)) return TM_Deleted;
      *tid = header->t_ctid;
      creator = HeapTupleHeaderGetUpdateXid(header.get());
    } else if (TransactionIdIsValid(dirty.xmax)) {
      if (!mvcc::wait_for_transaction(table, *tid, dirty.xmax, policy, XLTW_FetchUpdated)) return TM_WouldBlock;
    } else if (TransactionIdIsCurrentTransactionId(creator) && HeapTupleHeaderGetCmin(header.get()) >= command) {
      failure.xmax = creator;
      failure.cmax = HeapTupleHeaderGetCmin(header.get());
      return TM_SelfModified;
    } else {
      return std::nullopt;
    }
  }
}

// Stores the version in `slot`, locked or not.
TM_Result lock_version(Relation table, const ItemPointerData& tid, const ClaimRequest& request, TupleTableSlot* slot,
                       TM_FailureData& failure) {
  Claim claim(table, tid, slot_groups(slot));
  TM_Result result = claim.acquire(request);
  while (result == TM_Ok && !claim.record_lock(request.mode)) result = claim.acquire(request);
  if (result != TM_Ok) claim.describe_failure(result, failure);
  if (claim.exists()) {
    // The lock may have moved the version within its leaf.
    mvcc::RowLookup& lookup = claim.lookup();
    lookup.refresh();
    store_version(slot, lookup, lookup.version(lookup.find(storage::generation_of(tid)).value()));
  }
  claim.release();
  return result;
}

}  // namespace

TM_Result tuple_delete(Relation table, ItemPointer tid, CommandId command, Snapshot /*snapshot*/, Snapshot crosscheck,
                       bool wait, TM_FailureData* failure, bool moves_partition) {
  prepare_to_change(table, *tid, "delete");
  const RowMemory memory;
  const ClaimRequest request{command, LockTupleExclusive, wait ? LockWaitBlock : LockWaitSkip, XLTW_Delete,
                             false,   crosscheck};
  bool may_have_toast = false;
  const TM_Result result = change_version(table, *tid, request, *failure, [&](Claim& claim) {
    may_have_toast = may_be_toasted(claim.version());
    return try_delete(claim, command, moves_partition);
  });
  if (result != TM_Ok) return memory.leave(result);

  finish_delete(table, *tid, may_have_toast);
  if (moves_partition) note_moved_row(command);
  return memory.leave(TM_Ok);
}

size_t delete_uncontended(Relation table, std::span<const ItemPointerData> tids, CommandId command,
                          Snapshot crosscheck) {
  const ClaimRequest request{command, LockTupleExclusive, LockWaitSkip, XLTW_Delete, false, crosscheck};
  bool may_have_toast = false;
  const size_t deleted = end_uncontended(table, tids, request, [&](Claim& claim, size_t done) -> Attempt {
    if (claim.version().place == mvcc::Version::Place::kWriter) return std::nullopt;
    may_have_toast = may_have_toast || may_be_toasted(claim.version());
    return try_end_several(claim, command, Ending::kDelete, tids.subspan(done));
  });
  for (const ItemPointerData& tid : tids.first(deleted)) finish_delete(table, tid, may_have_toast);
  return deleted;
}

size_t update_uncontended(Relation table, std::span<const ItemPointerData> tids, const storage::GroupShape& group,
                          storage::RowRange successors, CommandId command, Snapshot crosscheck) {
  std::array<storage::RowNumber, kBatchRows> numbers;
  tids = tids.first(std::min({tids.size(), numbers.size(), successors.end - successors.begin}));
  for (size_t i = 0; i < tids.size(); ++i) numbers[i] = successors.begin + i;
  const ClaimRequest request{command, LockTupleNoKeyExclusive, LockWaitSkip, XLTW_Update, false, crosscheck};
  const size_t updated = end_uncontended(table, tids, request, [&](Claim& claim, size_t done) -> Attempt {
    const mvcc::Version& version = claim.version();
    if (version.place != mvcc::Version::Place::kGroup || version.group != group || !claim.holders().empty())
      return std::nullopt;
    return try_end_several(claim, command, Ending::kUpdate, tids.subspan(done), std::span(numbers).subspan(done));
  });
  for (size_t i = 0; i < updated; ++i) pgstat_count_heap_update(table, false, true);
  if (updated > 0) note_updates(table, command, {row_of(tids[0]), row_of(tids[updated - 1]) + 1}, updated);
  return updated;
}

TM_Result tuple_update(Relation table, ItemPointer old_tid, TupleTableSlot* slot, CommandId command,
                       Snapshot /*snapshot*/, Snapshot crosscheck, bool wait, TM_FailureData* failure,
                       LockTupleMode* lock_mode, TU_UpdateIndexes* update_indexes) {
  const ItemPointerData tid = *old_tid;
  prepare_to_change(table, tid, "update");
  // After a trigger's RETURN OLD, a subscriber's values point into the old row, which is freed before their last use.
  ExecMaterializeSlot(slot);
  slot_getallattrs(slot);
  const RowMemory memory;
  *update_indexes = TU_None;

  const WatchedColumns watched(table);
  HeapTuple tuple = heap_form_tuple(slot->tts_tupleDescriptor, slot->tts_values, slot->tts_isnull);
  const Bitmapset* kept = needs_toasting(*tuple) ? columns_to_keep(table) : nullptr;
  HeapTuple old = read_stored_row(table, tid, kept == nullptr ? watched.all() : bms_union(watched.all(), kept)).tuple;
  if (old == nullptr) {
    *failure = {tid, InvalidTransactionId, InvalidCommandId};
    return memory.leave(TM_Deleted);
  }
  const ChangedColumns changed = watched.compare(old, slot);
  *lock_mode = changed.key ? LockTupleExclusive : LockTupleNoKeyExclusive;
  const ClaimRequest request{command, *lock_mode, wait ? LockWaitBlock : LockWaitSkip, XLTW_Update, false, crosscheck};

  mvcc::NewVersion next{tuple, !changed.indexed};
  const bool logs_identity = is_logged_for_decoding(table, 0) && changed.identity;
  const bool toasts = needs_toasting(*tuple) || HeapTupleHasExternal(old);
  if (toasts) {
    // Toasting deletes the old values and needs the page unlocked, so the row must be ours before.
    const TM_Result locked = change_version(table, tid, request, *failure, [&](Claim& claim) {
      next.drops_own_lock = !claim.holders().has_own();
      return claim.record_lock(*lock_mode);
    });
    if (locked != TM_Ok) return memory.leave(locked);
    kept = unchanged_columns(table, kept, old, slot);
    next.tuple = tuple = toasted_for_update(table, tuple, old, kept);
  }
  // A row that keeps its number keeps its index entries, which is worth more than its place in a row group.
  const bool is_buffered =
      !toasts && (changed.indexed || !has_columns_in_entries(table)) && is_dense_update(table, command);
  InsertBuffer* buffer = is_buffered ? buffer_for_versions(table, command, 1) : nullptr;
  const TM_Result result = buffer != nullptr
                               ? write_buffered_version(table, tid, request, *buffer, slot, next, *failure)
                               : write_version(table, tid, request, tuple, next, *failure);
  if (result != TM_Ok) return memory.leave(result);
  note_updates(table, command, {row_of(tid), row_of(tid) + 1}, 1);

  if (is_logged_for_decoding(table, 0)) {
    log_for_decoding(table, LogicalChange::kUpdate, tuple, logs_identity ? replica_identity(table, old) : nullptr);
  }
  const ItemPointerData new_tid = next.header->t_ctid;
  if (!next.keeps_index_entries) compress_for_indexes(table, slot, kept);
  note_written(slot, table, new_tid, next.header);
  const bool other_block = ItemPointerGetBlockNumber(&new_tid) != ItemPointerGetBlockNumber(&tid);
  pgstat_count_heap_update(table, next.keeps_index_entries, other_block);
  if (!next.keeps_index_entries) {
    *update_indexes = TU_All;
  } else if (changed.summarized) {
    *update_indexes = TU_Summarizing;
  }
  return memory.leave(TM_Ok);
}

TM_Result tuple_lock(Relation table, ItemPointer tid, Snapshot /*snapshot*/, TupleTableSlot* slot, CommandId command,
                     LockTupleMode mode, LockWaitPolicy wait_policy, uint8 flags, TM_FailureData* failure) {
  if (!is_in_table(table, *tid)) return TM_Invisible;
  flush_if_read(table, {row_of(*tid), row_of(*tid) + 1}, nullptr);
  const ClaimRequest request{command, mode, wait_policy, XLTW_Lock,
                             (flags & TUPLE_LOCK_FLAG_LOCK_UPDATE_IN_PROGRESS) != 0};
  failure->traversed = false;
  while (true) {
    const TM_Result result = lock_version(table, ItemPointerData(*tid), request, slot, *failure);
    if (result != TM_Updated || (flags & TUPLE_LOCK_FLAG_FIND_LAST_VERSION) == 0) return result;
    if (storage::same_tid(failure->ctid, *tid)) return TM_Deleted;

    storage::LazyGroupReader& groups = mvcc::transient_groups();
    const std::optional<TM_Result> outcome = find_last_version(table, tid, command, wait_policy, groups, *failure);
    groups.close();
    if (outcome) return *outcome;
  }
}

}  // namespace colonnade::access
