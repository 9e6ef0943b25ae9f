#include <algorithm>
#include <unordered_map>

#include "access/insert_buffer.h"
#include "access/load_memory.h"
#include "access/pending_inserts.h"
#include "access/table_cache.h"
#include "pg/boundary.h"

extern "C" {
#include "access/amapi.h"
#include "access/genam.h"
#include "access/xact.h"
#include "utils/guc.h"
#include "utils/snapmgr.h"
}

namespace colonnade::access {
namespace {

// INSERT ... SELECT looks like single inserts until this many have come.
constexpr uint64_t kUnbufferedRows = 64;

struct Open {
  Oid table;
  MemoryContext context;
  InsertBuffer* buffer;
  SubTransactionId subtransaction;
  Load load;
  size_t counted_bytes;
  bool serves_upsert = false;
};

std::unordered_map<Oid, Open> open_buffers;
Open* latest = nullptr;

CommandId command_of(const storage::RowHeader& header) { return HeapTupleHeaderGetRawCommandId(header.get()); }

InsertHistory count_rows(Relation table, const storage::RowHeader& header, int count) {
  InsertHistory& history = cache_of(table).inserts;
  const TransactionId xid = HeapTupleHeaderGetRawXmin(header.get());
  if (history.xid != xid || history.command != command_of(header)) {
    history = {xid, command_of(header), 0, history.rows, history.never_buffer};
  }
  history.rows += count;
  return history;
}

// A command that both inserts and updates has one buffer for all. The mark of an update does an inserted row no harm.
bool takes(const InsertBuffer& buffer, storage::RowHeader header) {
  header->t_infomask |= buffer.header()->t_infomask & HEAP_UPDATED;
  return header == buffer.header();
}

// As many as the last buffer took. That holds only once, or each of many loads that fail would lose as many numbers.
uint64_t take_expected_rows(Relation table, uint64_t count) {
  const uint64_t last = std::exchange(cache_of(table).last_buffer_rows, count);
  return last > 0 ? std::max(last, count) : 0;
}

Open* find_open(Oid table) {
  if (latest != nullptr && latest->table == table) return latest;
  const auto found = open_buffers.find(table);
  return found == open_buffers.end() ? nullptr : &found->second;
}

Open* open(Relation table, const storage::RowHeader& header, Load load, uint64_t expected_rows) {
  MemoryContext context = AllocSetContextCreate(TopTransactionContext, "colonnade inserts", ALLOCSET_SMALL_SIZES);
  MemoryContext caller = MemoryContextSwitchTo(context);
  auto* buffer = pg::make<InsertBuffer>(context, table, header, expected_rows);
  MemoryContextSwitchTo(caller);
  const Oid id = RelationGetRelid(table);
  Open& entry = open_buffers[id] = {id, context, buffer, GetCurrentSubTransactionId(), load, 0};
  insert_buffer_count = open_buffers.size();
  return &entry;
}

void recount(Open& entry) {
  counted_load_bytes += entry.buffer->memory_bytes() - entry.counted_bytes;
  entry.counted_bytes = entry.buffer->memory_bytes();
}

void discard(const Open& entry) {
  counted_load_bytes -= entry.counted_bytes;
  MemoryContextDelete(entry.context);
  latest = nullptr;
  open_buffers.erase(Oid(entry.table));
  insert_buffer_count = open_buffers.size();
}

// The transaction still holds the lock that it inserted under.
void flush(Open& entry) {
  Relation table = RelationIdGetRelation(entry.table);
  if (table == nullptr) elog(ERROR, "could not open table %u to write its buffered rows", entry.table);
  entry.buffer->flush(table);
  cache_of(table).last_buffer_rows = entry.buffer->rows_written();
  RelationClose(table);
  recount(entry);
}

void close(Open& entry) {
  flush(entry);
  discard(entry);
}

template <class Wanted, class End>
void end_buffers(Wanted wanted, End end) {
  for (auto next = open_buffers.begin(); next != open_buffers.end();) {
    Open& entry = (next++)->second;
    if (wanted(entry)) end(entry);
  }
}

void on_transaction(XactEvent event, void* /*unused*/) {
  if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE) flush_all_inserts();
  if (event == XACT_EVENT_ABORT) end_buffers([](const Open&) { return true; }, discard);
}

// Subtransaction ids ascend, so these are the aborted one's and its children's.
void on_subtransaction(SubXactEvent event, SubTransactionId id, SubTransactionId /*parent*/, void* /*unused*/) {
  if (event == SUBXACT_EVENT_ABORT_SUB)
    end_buffers([&](const Open& entry) { return entry.subtransaction >= id; }, discard);
}

}  // namespace

// These indexes make other backends read the values of uncommitted rows, which must therefore be in the pages.
bool can_buffer_rows(Relation table) {
  List* indexes = RelationGetIndexList(table);
  bool found = false;
  for (int at = 0; !found && at < list_length(indexes); ++at) {
    Relation index = index_open(list_nth_oid(indexes, at), AccessShareLock);
    found = index->rd_index->indisexclusion || index->rd_indam->amsummarizing ||
            (index->rd_index->indisunique && RelationGetIndexExpressions(index) != NIL);
    index_close(index, AccessShareLock);
  }
  list_free(indexes);
  return !found;
}

InsertBuffer* buffer_for(Relation table, const storage::RowHeader& header, Load load, int count) {
  const InsertHistory history = count_rows(table, header, count);
  Open* entry = insert_buffer_count > 0 ? find_open(RelationGetRelid(table)) : nullptr;
  if (entry == nullptr || !takes(*entry->buffer, header)) {
    // A command that runs inside a load, such as a trigger's, leaves the load's buffer alone if it can.
    const bool looks_large =
        history.rows > kUnbufferedRows || (entry == nullptr && history.previous_rows > kUnbufferedRows);
    if (history.never_buffer || (load <= Load::kUpsert && !looks_large)) return nullptr;
    if (!can_buffer_rows(table)) {
      cache_of(table).inserts.never_buffer = true;
      return nullptr;
    }
    if (entry != nullptr) close(*entry);
    entry = open(table, header, load, take_expected_rows(table, count));
  }
  entry->serves_upsert |= load == Load::kUpsert || load == Load::kBulkUpsert;
  latest = entry;
  return entry->buffer;
}

void enforce_load_memory(Relation table) {
  Open* entry = find_open(RelationGetRelid(table));
  if (entry == nullptr || entry->counted_bytes == entry->buffer->memory_bytes()) return;
  recount(*entry);
  while (counted_load_bytes > load_memory_bytes()) {
    flush(
        std::ranges::max_element(open_buffers, {}, [](const auto& item) { return item.second.counted_bytes; })->second);
  }
}

bool has_insert_buffer(Relation table) { return find_open(RelationGetRelid(table)) != nullptr; }

void flush_inserts(Relation table) {
  if (Open* entry = find_open(RelationGetRelid(table))) close(*entry);
}

void finish_bulk_insert(Relation table) {
  Open* entry = find_open(RelationGetRelid(table));
  if (entry != nullptr && entry->load != Load::kCopy) close(*entry);
}

void flush_buffer_if_read(Relation table, storage::RowRange rows, Snapshot snapshot) {
  Open* entry = find_open(RelationGetRelid(table));
  if (entry == nullptr) return;
  const storage::RowHeader& header = entry->buffer->header();
  const bool too_new =
      snapshot != nullptr && IsMVCCSnapshot(snapshot) && !header.frozen() && command_of(header) >= snapshot->curcid;
  // A check for a duplicate key needs only the row's header, which the reservation has.
  const bool checks_key = entry->buffer->has_promised_rows() ||
                          (entry->serves_upsert && snapshot != nullptr && snapshot->snapshot_type == SNAPSHOT_DIRTY);
  if (too_new || checks_key || !entry->buffer->holds_some_of(rows)) return;
  cache_of(table).updates = {};  // A command that keeps reading its new versions would get a row group for each.
  entry->buffer->flush(table);
  recount(*entry);
}

void flush_inserts_of_command(CommandId command) {
  end_buffers([&](const Open& entry) { return command_of(entry.buffer->header()) == command; }, close);
}

void flush_all_inserts() {
  flush_keys(InvalidOid, Keys::kAll);
  end_buffers([](const Open&) { return true; }, close);
}

void install_pending_inserts() {
  DefineCustomIntVariable("colonnade.load_memory", "Sets the memory for rows that wait to be encoded.",
                          "It covers all the tables that a statement writes to. Less means smaller row groups.",
                          &load_memory_kb, load_memory_kb, 1024, MAX_KILOBYTES, PGC_USERSET, GUC_UNIT_KB, nullptr,
                          nullptr, nullptr);
  RegisterXactCallback(kCallback<on_transaction>, nullptr);
  RegisterSubXactCallback(kCallback<on_subtransaction>, nullptr);
}

}  // namespace colonnade::access
