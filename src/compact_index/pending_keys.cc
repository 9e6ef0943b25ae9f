#include "compact_index/pending_keys.h"

#include <algorithm>
#include <unordered_map>

#include "access/load_memory.h"
#include "access/pending_inserts.h"
#include "compact_index/block.h"
#include "compact_index/insert.h"
#include "compact_index/key_buffer.h"
#include "pg/boundary.h"
#include "pg/copy_context.h"

extern "C" {
#include "access/xact.h"
}

namespace colonnade::compact_index {
namespace {

// An error in a flush may be caught, as by a function that only meant to read the index. The flush then goes on later.
struct Pending {
  Oid index;
  Oid table;
  IndexUniqueCheck check;
  SubTransactionId subtransaction = GetCurrentSubTransactionId();
  MemoryContext context = CurrentMemoryContext;
  KeyBuffer entries{};
  pg::Array<uint64> lines{};  // Of a COPY, for its error.
  const char* copied_table = nullptr;
  size_t counted_bytes = 0;

  bool is_flushing = false;
  std::span<const uint32_t> unplaced{};  // In order.
  size_t done = 0;                       // Of those.
  pg::Array<uint32_t> refused{};
  size_t refused_done = 0;
};

std::unordered_map<Oid, Pending*> pending_by_index;
size_t pending_bytes = 0;

void discard(Pending& pending) {
  pending_bytes -= pending.counted_bytes;
  access::counted_load_bytes -= pending.counted_bytes;
  pending_by_index.erase(pending.index);
  MemoryContextDelete(pending.context);
}

void place_sorted(const Shape& shape, Relation table, Pending& pending) {
  constexpr size_t kStretch = size_t{128} << 10;
  pg::Array<Entry> stretch;
  MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "colonnade key", ALLOCSET_DEFAULT_SIZES);
  while (!pending.unplaced.empty()) {
    const auto places = pending.unplaced.first(std::min(kStretch, pending.unplaced.size()));
    stretch.clear();
    for (const uint32_t place : places) stretch.push_back(pending.entries[place]);
    while (pending.done < places.size()) {
      insert_sorted(shape, stretch, pending.check == UNIQUE_CHECK_YES ? table : nullptr, pending.done);
      if (pending.done == places.size()) break;
      MemoryContext caller = MemoryContextSwitchTo(scratch);
      if (!try_insert_unique(shape, table, stretch[pending.done])) pending.refused.push_back(places[pending.done]);
      ++pending.done;
      MemoryContextSwitchTo(caller);
      MemoryContextReset(scratch);
    }
    pending.done = 0;
    pending.unplaced = pending.unplaced.subspan(places.size());
  }
}

void name_line(void* argument) {
  const auto& pending = *static_cast<const Pending*>(argument);
  errcontext("COPY %s, line %" PRIu64, pending.copied_table, pending.lines[pending.refused[pending.refused_done]]);
}

// In the order of their rows. A rival may have gone meanwhile.
void raise_first_refusal(const Shape& shape, Relation table, Pending& pending) {
  std::ranges::sort(pending.refused);
  ErrorContextCallback* outer = error_context_stack;
  ErrorContextCallback own{pg::running_copy() != nullptr ? outer->previous : outer, name_line, &pending};
  if (pending.lines.size() == pending.entries.size()) error_context_stack = &own;
  MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "colonnade key", ALLOCSET_DEFAULT_SIZES);
  MemoryContext caller = MemoryContextSwitchTo(scratch);
  for (; pending.refused_done < pending.refused.size(); ++pending.refused_done, MemoryContextReset(scratch))
    insert_entry(shape, table, pending.entries[pending.refused[pending.refused_done]], pending.check);
  MemoryContextSwitchTo(caller);
  error_context_stack = outer;
}

// The transaction still holds the locks that it inserted under.
void flush(Pending& pending) {
  MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "colonnade key flush", ALLOCSET_DEFAULT_SIZES);
  MemoryContext caller = MemoryContextSwitchTo(scratch);
  Relation index = RelationIdGetRelation(pending.index);
  Relation table = RelationIdGetRelation(pending.table);
  if (index == nullptr || table == nullptr) elog(ERROR, "could not open index %u to write its entries", pending.index);
  const Shape shape(index);
  if (!pending.is_flushing) pending.unplaced = pending.entries.sort(shape);
  pending.is_flushing = true;
  place_sorted(shape, table, pending);
  raise_first_refusal(shape, table, pending);
  RelationClose(table);
  RelationClose(index);
  MemoryContextSwitchTo(caller);
  MemoryContextDelete(scratch);
  discard(pending);
}

template <class Wanted>
void end_pending(Wanted wanted, void (*end)(Pending&)) {
  for (auto next = pending_by_index.begin(); next != pending_by_index.end();) {
    Pending& pending = *(next++)->second;
    if (wanted(pending)) end(pending);
  }
}

void flush_keys_of(Oid table, access::Keys which) {
  const auto is_wanted = [=](const Pending& pending) {
    return (!OidIsValid(table) || pending.table == table) &&
           (which == access::Keys::kAll || pending.check != UNIQUE_CHECK_NO);
  };
  end_pending(is_wanted, flush);
}

Pending& start_pending(Relation index, Relation table, IndexUniqueCheck check) {
  MemoryContext context = AllocSetContextCreate(TopTransactionContext, "colonnade pending keys", ALLOCSET_SMALL_SIZES);
  MemoryContext caller = MemoryContextSwitchTo(context);
  auto* pending = pg::make<Pending>(context, RelationGetRelid(index), RelationGetRelid(table), check);
  if (const CopyFromStateData* copy = pg::running_copy()) pending->copied_table = pstrdup(copy->cur_relname);
  MemoryContextSwitchTo(caller);
  return *(pending_by_index[pending->index] = pending);
}

// Half of colonnade.load_memory is left for the rows.
void keep_within_memory(Pending& pending) {
  const size_t bytes = pending.entries.memory_bytes() + 2 * pending.lines.size() * sizeof(uint64);
  const size_t added = bytes - std::exchange(pending.counted_bytes, bytes);
  pending_bytes += added;
  access::counted_load_bytes += added;
  while (pending_bytes > access::load_memory_bytes() / 2)
    flush(*std::ranges::max_element(pending_by_index, {}, [](const auto& item) {
             return item.second->counted_bytes;
           })->second);
}

void on_transaction(XactEvent event, void* /*unused*/) {
  if (event == XACT_EVENT_ABORT) end_pending([](const Pending&) { return true; }, discard);
}

void on_subtransaction(SubXactEvent event, SubTransactionId id, SubTransactionId /*parent*/, void* /*unused*/) {
  if (event == SUBXACT_EVENT_ABORT_SUB)
    end_pending([id](const Pending& pending) { return pending.subtransaction >= id; }, discard);
}

}  // namespace

bool try_postpone(const Shape& shape, Relation table, const Entry& entry, IndexUniqueCheck check) {
  constexpr size_t kEntriesPerCount = 256;
  if (!packable_bytes(shape, entry)) return false;
  const auto found = pending_by_index.find(RelationGetRelid(shape.index()));
  Pending& pending = found != pending_by_index.end() ? *found->second : start_pending(shape.index(), table, check);
  if (pending.is_flushing || pending.check != check || pending.subtransaction != GetCurrentSubTransactionId())
    return false;
  pending.entries.append(shape, entry);
  if (const CopyFromStateData* copy = pending.copied_table != nullptr ? pg::running_copy() : nullptr)
    pending.lines.push_back(copy->cur_lineno);
  if (pending.entries.size() % kEntriesPerCount == 0) keep_within_memory(pending);
  return true;
}

bool has_pending_keys(Relation index) { return pending_by_index.contains(RelationGetRelid(index)); }

void flush_pending_keys(Relation index) {
  if (pending_by_index.empty()) return;
  if (const auto found = pending_by_index.find(RelationGetRelid(index)); found != pending_by_index.end())
    flush(*found->second);
}

void install_pending_keys() {
  access::flush_keys = flush_keys_of;
  RegisterXactCallback(kCallback<on_transaction>, nullptr);
  RegisterSubXactCallback(kCallback<on_subtransaction>, nullptr);
}

}  // namespace colonnade::compact_index
