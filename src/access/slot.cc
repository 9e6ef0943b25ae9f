#include "access/slot.h"

#include "access/prefetch/row_pages.h"
#include "access/queued_rows.h"
#include "access/scan_columns.h"
#include "access/trigger_results.h"
#include "access/watched_plans.h"
#include "pg/boundary.h"
#include "pg/memory.h"
#include "pg/version/differences.h"
#include "storage/tuple_check.h"

extern "C" {
#include "access/sysattr.h"
#include "access/xact.h"
#include "utils/datum.h"
#include "utils/expandeddatum.h"
#include "utils/lsyscache.h"
}

namespace colonnade::access {
namespace {

using storage::RowHeader;

uint64_t slot_count = 0;

enum class Source : uint8_t {
  kValues,  // In tts_values, as in a virtual slot.
  kTuple,   // A heap tuple in `space`.
  kGroup,
};

struct Origin {
  ItemPointerData tid{{0xFFFF, 0xFFFF}, InvalidOffsetNumber};
  Oid table = InvalidOid;
};

struct SlotState {
  explicit SlotState(MemoryContext context) : space(context), groups(context) {}

  Source source = Source::kValues;
  bool has_header = false;
  bool has_group_header = false;
  RowHeader header;
  Origin origin;              // What the tuple of a row that is yet to be written says of its place.
  bool keeps_header = false;  // And the origin, through the next clear().
  // For a row read from a table, whose header is a copy that may be old by the time it is asked for.
  Relation read_from = nullptr;
  storage::LeafCursor leaves{nullptr, storage::kDeltaTree};
  pg::Array<char> space;  // Reused from row to row.
  // The row as a heap tuple, once the executor has asked. Given a copy, it would never free what it showed a trigger.
  HeapTuple lent = nullptr;
  // Fills this slot's arrays from the tuple, as far as they are asked for.
  HeapTupleTableSlot deformer{.base = {.type = T_TupleTableSlot, .tts_ops = &TTSOpsHeapTuple}};

  uint32_t position = 0;
  storage::LazyGroupReader groups;
  bool keeps_group_open = false;
  const Scan* scan = nullptr;
  const bool* used_columns = nullptr;
  QueuedRows* queued = nullptr;
};

struct Slot {
  TupleTableSlot base;
  SlotState state;
};

SlotState& state_of(TupleTableSlot* slot) {
  Assert(is_colonnade_slot(slot));
  return reinterpret_cast<Slot*>(slot)->state;
}

void take_back_tuple(SlotState& state) {
  if (state.lent != nullptr) [[unlikely]]
    heap_freetuple(std::exchange(state.lent, nullptr));
}

void init(TupleTableSlot* slot) {
  new (&state_of(slot)) SlotState(slot->tts_mcxt);
  ++slot_count;
}

void release(TupleTableSlot* slot) {
  state_of(slot).groups.destroy();
  state_of(slot).space.release();
}

void clear(TupleTableSlot* slot) {
  SlotState& state = state_of(slot);
  if (!state.keeps_group_open) state.groups.close();
  state.source = Source::kValues;
  state.has_header = std::exchange(state.keeps_header, false);
  if (!state.has_header) state.origin = {};
  state.has_group_header = false;
  state.leaves.release();
  state.read_from = nullptr;
  take_back_tuple(state);
  // COPY keeps a thousand slots, and one large value should not leave each of them large.
  if (state.space.size() > BLCKSZ) state.space.release();
  slot->tts_nvalid = 0;
  slot->tts_flags = (slot->tts_flags | TTS_FLAG_EMPTY) & ~TTS_FLAG_SHOULDFREE;
  ItemPointerSetInvalid(&slot->tts_tid);
}

void decode(TupleTableSlot* slot, int end, const bool* used_columns) {
  SlotState& state = state_of(slot);
  storage::GroupReader& group = state.groups.get();
  int64_t missed = pages_missed();
  for (int index = slot->tts_nvalid; index < end; ++index) {
    if (used_columns == nullptr || used_columns[index]) {
      // Where one column was not cached, the others probably aren't.
      if (pages_missed() > missed) [[unlikely]] {
        read_columns_together(group, state.position, {used_columns, index, end});
        missed = INT64_MAX;
      }
      slot->tts_values[index] = group.datum(slot->tts_tupleDescriptor, index, state.position, slot->tts_isnull[index]);
    } else {
      slot->tts_isnull[index] = true;
    }
  }
  slot->tts_nvalid = AttrNumber(end);
}

void deform(TupleTableSlot* slot, int count) {
  SlotState& state = state_of(slot);
  TupleTableSlot& deformer = state.deformer.base;
  if (slot->tts_nvalid == 0) {
    state.deformer.tupdata.t_len = uint32(state.space.size());
    state.deformer.tupdata.t_data = reinterpret_cast<HeapTupleHeader>(state.space.begin());
    state.deformer.tuple = &state.deformer.tupdata;
    storage::check_tuple_without_checksums(slot->tts_tupleDescriptor, state.deformer.tupdata);
    deformer.tts_tupleDescriptor = slot->tts_tupleDescriptor;
    deformer.tts_values = slot->tts_values;
    deformer.tts_isnull = slot->tts_isnull;
    deformer.tts_nvalid = 0;
  }
  slot_getsomeattrs(&deformer, count);
  slot->tts_nvalid = deformer.tts_nvalid;
}

void get_some_attributes(TupleTableSlot* slot, int count) {
  SlotState& state = state_of(slot);
  if (state.source == Source::kGroup) {
    decode(slot, count, used_columns_of(slot).flags);
  } else if (state.source == Source::kTuple) {
    deform(slot, count);
  } else {
    elog(ERROR, "a colonnade slot was given too few values");
  }
}

// Unlike slot_getallattrs(), this gives even the columns that the scan doesn't use.
void get_whole_row(TupleTableSlot* slot) {
  const SlotState& state = state_of(slot);
  const int count = slot->tts_tupleDescriptor->natts;
  if (state.source == Source::kGroup && state.used_columns != nullptr && state.used_columns[count]) {
    slot->tts_nvalid = 0;
  }
  if (slot->tts_nvalid == count) return;
  if (state.source == Source::kGroup) {
    decode(slot, count, nullptr);
  } else {
    get_some_attributes(slot, count);
  }
}

RowHeader& exact_header(TupleTableSlot* slot) {
  SlotState& state = state_of(slot);
  if (!state.has_header) {
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("cannot retrieve a system column in this context"));
  }
  if (state.has_group_header) {
    state.groups.get().set_xmin(state.header, state.position);
    state.header->t_ctid = slot->tts_tid;
    state.has_group_header = false;
  }
  return state.header;
}

// Heap's slots point into the page, and so show who has deleted or locked a row since it was read.
RowHeader current_header(TupleTableSlot* slot) {
  SlotState& state = state_of(slot);
  const RowHeader& header = exact_header(slot);
  if (state.read_from == nullptr) return header;
  if (state.leaves.table() != state.read_from) {
    state.leaves.release();
    state.leaves = {state.read_from, storage::kDeltaTree};
  }
  return mvcc::listed_header(state.leaves, slot->tts_tid).value_or(header);
}

HeapTuple form_tuple(TupleTableSlot* slot, MemoryContext context) {
  get_whole_row(slot);
  MemoryContext caller = MemoryContextSwitchTo(context);
  HeapTuple tuple = heap_form_tuple(slot->tts_tupleDescriptor, slot->tts_values, slot->tts_isnull);
  MemoryContextSwitchTo(caller);
  if (state_of(slot).has_header) exact_header(slot).stamp(tuple->t_data);
  const Origin origin =
      ItemPointerIsValid(&slot->tts_tid) ? Origin{slot->tts_tid, slot->tts_tableOid} : state_of(slot).origin;
  tuple->t_self = origin.tid;
  tuple->t_tableOid = origin.table;
  return tuple;
}

HeapTuple get_heap_tuple(TupleTableSlot* slot) {
  SlotState& state = state_of(slot);
  prepare_triggers(*slot);
  if (state.lent == nullptr) state.lent = form_tuple(slot, slot->tts_mcxt);
  return state.lent;
}

// A row that is being written shows the header of its tuple, as on heap. For a policy, that is whatever a newly formed
// one has. If the row moves to a heap partition, heap stamps it there. A foreign one gives it none.
RowHeader header_showing(TupleTableSlot* slot, int attnum) {
  const SlotState& state = state_of(slot);
  if (!state.has_header && get_rel_relkind(slot->tts_tableOid) == RELKIND_FOREIGN_TABLE) return {};
  if (state.read_from == nullptr && (state.lent != nullptr || (!state.has_header && TTS_SHOULDFREE(slot))))
    return RowHeader(get_heap_tuple(slot)->t_data);
  return attnum == MinTransactionIdAttributeNumber ? exact_header(slot) : current_header(slot);
}

Datum get_system_attribute(TupleTableSlot* slot, int attnum, bool* is_null) {
  RowHeader copy = header_showing(slot, attnum);
  const HeapTupleHeaderData* header = copy.get();
  *is_null = false;
  switch (attnum) {
    case MinTransactionIdAttributeNumber: return TransactionIdGetDatum(HeapTupleHeaderGetRawXmin(header));
    case MaxTransactionIdAttributeNumber: return TransactionIdGetDatum(HeapTupleHeaderGetRawXmax(header));
    case MinCommandIdAttributeNumber:
    case MaxCommandIdAttributeNumber: return CommandIdGetDatum(HeapTupleHeaderGetRawCommandId(header));
    default: elog(ERROR, "invalid attnum: %d", attnum);
  }
}

bool is_own_row(TupleTableSlot* slot) {
  return TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetRawXmin(exact_header(slot).get()));
}

ExpandedObjectHeader* as_expanded(const CompactAttribute& column, Datum value) {
  return column.attlen == -1 && VARATT_IS_EXTERNAL_EXPANDED(DatumGetPointer(value)) ? DatumGetEOHP(value) : nullptr;
}

size_t flat_size(const CompactAttribute& column, Datum value) {
  if (ExpandedObjectHeader* expanded = as_expanded(column, value)) return EOH_get_flat_size(expanded);
  return att_addlength_datum(size_t{0}, column.attlen, value);
}

// Copies the by-reference values into the slot's own space.
void own_values(TupleTableSlot* slot) {
  TupleDesc columns = slot->tts_tupleDescriptor;
  const auto is_pointer = [&](int index) {
    return !TupleDescCompactAttr(columns, index)->attbyval && !slot->tts_isnull[index];
  };
  size_t total = 0;
  for (int index = 0; index < columns->natts; ++index) {
    if (is_pointer(index)) total += MAXALIGN(flat_size(*TupleDescCompactAttr(columns, index), slot->tts_values[index]));
  }
  if (total == 0) return;

  pg::Array<char>& space = state_of(slot).space;
  space.clear();
  char* out = space.extend(total);
  for (int index = 0; index < columns->natts; ++index) {
    if (!is_pointer(index)) continue;
    const CompactAttribute& column = *TupleDescCompactAttr(columns, index);
    const Datum value = std::exchange(slot->tts_values[index], PointerGetDatum(out));
    const size_t size = flat_size(column, value);
    if (ExpandedObjectHeader* expanded = as_expanded(column, value)) {
      EOH_flatten_into(expanded, out, size);
    } else {
      memcpy(out, DatumGetPointer(value), size);
    }
    out += MAXALIGN(size);
  }
}

void restore_queued_header(TupleTableSlot* slot) {
  SlotState& state = state_of(slot);
  const std::optional<QueuedRows::Row> row = state.queued->take(slot);
  if (!row) return;
  slot->tts_tid = row->tid;
  state.header = row->header;
  state.has_header = true;
  state.read_from = state.queued->table();
}

void materialize(TupleTableSlot* slot) {
  SlotState& state = state_of(slot);
  if (!state.has_header && state.queued != nullptr) restore_queued_header(slot);
  if (TTS_SHOULDFREE(slot) || state.source == Source::kTuple) return;
  get_whole_row(slot);
  if (state.has_group_header) exact_header(slot);
  own_values(slot);
  state.groups.close();
  state.source = Source::kValues;
  slot->tts_flags |= TTS_FLAG_SHOULDFREE;
}

HeapTuple tuple_of_stock_slot(TupleTableSlot* slot) {
  const bool may_have_one = TTS_IS_HEAPTUPLE(slot) || TTS_IS_BUFFERTUPLE(slot);
  return may_have_one ? reinterpret_cast<HeapTupleTableSlot*>(slot)->tuple : nullptr;
}

// The header that heap's copy of the row would have, and that a policy would see.
std::optional<RowHeader> header_of_stock_slot(TupleTableSlot* slot) {
  if (TTS_IS_MINIMALTUPLE(slot)) return RowHeader();
  HeapTuple tuple = tuple_of_stock_slot(slot);
  return tuple != nullptr ? std::optional(RowHeader(tuple->t_data)) : std::nullopt;
}

void copy_slot(TupleTableSlot* target, TupleTableSlot* source) {
  clear(target);
  const bool from_own_kind = is_colonnade_slot(source);
  if (from_own_kind) {
    get_whole_row(source);
  } else {
    slot_getallattrs(source);
  }
  const int count = source->tts_tupleDescriptor->natts;
  for (int index = 0; index < count; ++index) {
    target->tts_values[index] = source->tts_values[index];
    target->tts_isnull[index] = source->tts_isnull[index];
  }
  target->tts_nvalid = AttrNumber(count);
  target->tts_flags = (target->tts_flags & ~TTS_FLAG_EMPTY) | TTS_FLAG_SHOULDFREE;
  own_values(target);

  if (from_own_kind && state_of(source).has_header) {
    state_of(target).header = exact_header(source);
    state_of(target).has_header = true;
    target->tts_tid = source->tts_tid;
    target->tts_tableOid = source->tts_tableOid;
  } else if (const std::optional<RowHeader> header = header_of_stock_slot(source)) {
    state_of(target).header = *header;
    state_of(target).has_header = true;
  }
}

HeapTuple copy_heap_tuple(TupleTableSlot* slot) {
  const SlotState& state = state_of(slot);
  HeapTuple tuple = form_tuple(slot, CurrentMemoryContext);
  if (state.scan == nullptr && state.queued == nullptr) prepare_recheck(slot->tts_mcxt);
  if (state.queued != nullptr && state.source != Source::kValues) state.queued->add(tuple);
  return tuple;
}

MinimalTuple copy_minimal_tuple(TupleTableSlot* slot, Size extra) {
  get_whole_row(slot);
  return heap_form_minimal_tuple(slot->tts_tupleDescriptor, slot->tts_values, slot->tts_isnull, extra);
}

// Keeps the pins, since the next row is often on the same pages.
SlotState& begin_store(TupleTableSlot* slot, Relation table, Source source, const ItemPointerData& tid,
                       const RowHeader& header) {
  slot->tts_flags &= ~(TTS_FLAG_EMPTY | TTS_FLAG_SHOULDFREE);
  slot->tts_nvalid = 0;
  slot->tts_tid = tid;
  slot->tts_tableOid = RelationGetRelid(table);
  SlotState& state = state_of(slot);
  state.source = source;
  state.header = header;
  state.has_header = true;
  state.has_group_header = false;
  state.read_from = table;
  state.space.clear();
  take_back_tuple(state);
  return state;
}

}  // namespace

const TupleTableSlotOps kSlotOps = {
    .base_slot_size = sizeof(Slot),
    .init = kCallback<init>,
    .release = kCallback<release>,
    .clear = kCallback<clear>,
    .getsomeattrs = kCallback<get_some_attributes>,
    .getsysattr = kCallback<get_system_attribute>,
    .is_current_xact_tuple = kCallback<is_own_row>,
    .materialize = kCallback<materialize>,
    .copyslot = kCallback<copy_slot>,
    .get_heap_tuple = kCallback<get_heap_tuple>,
    .copy_heap_tuple = kCallback<copy_heap_tuple>,
    .copy_minimal_tuple = pg::kMinimalTupleCallback<kCallback<copy_minimal_tuple>>,
};

uint64_t slots_made() { return slot_count; }

void limit_to_columns_of(TupleTableSlot* slot, const Scan* scan) { state_of(slot).scan = scan; }

ColumnChoice used_columns_of(TupleTableSlot* slot) {
  SlotState& state = state_of(slot);
  const int count = slot->tts_tupleDescriptor->natts;
  if (state.scan != nullptr && state.used_columns == nullptr) {
    state.used_columns = columns_used_by(state.scan, count, slot->tts_mcxt);
  }
  return {state.used_columns, 0, count};
}

QueuedRows*& queued_rows_of(TupleTableSlot* slot) { return state_of(slot).queued; }

storage::LazyGroupReader& slot_groups(TupleTableSlot* slot) { return state_of(slot).groups; }

void keep_group_open(TupleTableSlot* slot, bool keeps) { state_of(slot).keeps_group_open = keeps; }

void store_version(TupleTableSlot* slot, const mvcc::RowLookup& lookup, const mvcc::Version& version) {
  using Place = mvcc::Version::Place;
  const Source source = version.place == Place::kLeaf ? Source::kTuple : Source::kGroup;
  SlotState& state = begin_store(slot, lookup.table(), source, version.tid, version.header);
  if (version.place == Place::kLeaf) {
    const storage::DeltaItem item(storage::TreeNode(lookup.leaf()), version.item);
    item.copy_tuple(state.space.extend(item.tuple_length()));
  } else if (version.place == Place::kGroup) {
    state.groups.open(lookup.table(), version.group);
    state.position = version.position;
    state.has_group_header = version.has_group_header;
  } else {
    // Whoever gets a row that is in another backend's memory only wants to know whom to wait for.
    state.source = Source::kValues;
    slot->tts_nvalid = AttrNumber(slot->tts_tupleDescriptor->natts);
    std::fill_n(slot->tts_isnull, slot->tts_nvalid, true);
  }
}

void forget_row(TupleTableSlot* slot) {
  if (state_of(slot).source != Source::kGroup) return;
  state_of(slot).source = Source::kValues;
  state_of(slot).has_header = state_of(slot).has_group_header = false;
  slot->tts_nvalid = 0;
  slot->tts_flags |= TTS_FLAG_EMPTY;
}

void store_cursor_row(TupleTableSlot* slot, Relation table, const mvcc::CursorRow& row, ReadAhead ahead) {
  SlotState& state =
      begin_store(slot, table, row.group != nullptr ? Source::kGroup : Source::kTuple, row.tid(), *row.header);
  if (row.group == nullptr) {
    state.space.append({reinterpret_cast<const char*>(row.tuple.t_data), row.tuple.t_len});
    return;
  }
  state.groups.open(table, *row.group).set_sequential(ahead == ReadAhead::kYes);
  state.position = row.position;
  state.has_group_header = row.has_group_header;
}

void expect_values_of(TupleTableSlot* slot, const HeapTupleData& tuple) {
  state_of(slot).header = RowHeader(tuple.t_data);
  state_of(slot).origin = {tuple.t_self, tuple.t_tableOid};
  state_of(slot).keeps_header = true;
}

void note_written(TupleTableSlot* slot, Relation table, const ItemPointerData& tid, const RowHeader& header) {
  slot->tts_tid = tid;
  slot->tts_tableOid = RelationGetRelid(table);
  HeapTuple tuple = is_colonnade_slot(slot) ? state_of(slot).lent
                    : TTS_SHOULDFREE(slot)  ? tuple_of_stock_slot(slot)
                                            : nullptr;
  if (tuple != nullptr) header.stamp(tuple->t_data);
  if (!is_colonnade_slot(slot)) return;
  SlotState& state = state_of(slot);
  state.header = header;
  state.has_header = true;
  state.has_group_header = false;
  state.read_from = nullptr;
}

}  // namespace colonnade::access
