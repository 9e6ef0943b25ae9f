#include "access/key_lookup.h"

#include "pg/boundary.h"
#include "pg/version/differences.h"

extern "C" {
#include "access/genam.h"
#include "access/relscan.h"
#include "storage/lmgr.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
}

namespace colonnade::access {
namespace {

// Server-style. The scan can do without the index, so it waits for no lock. Nor has it stopped a DROP INDEX so far.
Relation open_if_at_hand(Oid id) {
  Relation index = ConditionalLockRelationOid(id, AccessShareLock) ? try_index_open(id, NoLock) : nullptr;
  if (index == nullptr || index->rd_index->indisvalid) return index;
  index_close(index, NoLock);
  return nullptr;
}

// Server-style. A key of a wider type may be beyond the column's.
ScanKeyData key_for(Relation index, const Vector& keys) {
  const Oid type = index->rd_opcintype[0];
  int16 length = 0;
  bool by_value = false;
  char alignment = 0;
  get_typlenbyvalalign(type, &length, &by_value, &alignment);
  const int64_t greatest = INT64_MAX >> (64 - 8 * length);
  auto* values = static_cast<Datum*>(palloc(keys.size * sizeof(Datum)));
  const Datum* end = std::copy_if(keys.words, keys.words + keys.size, values,
                                  [greatest](int64_t key) { return key <= greatest && key >= -greatest - 1; });
  ArrayType* array = construct_array(values, static_cast<int>(end - values), type, length, by_value, alignment);
  ScanKeyData key;
  ScanKeyEntryInitialize(&key, SK_SEARCHARRAY, 1, BTEqualStrategyNumber, type, InvalidOid,
                         get_opcode(get_opfamily_member(index->rd_opfamily[0], type, type, BTEqualStrategyNumber)),
                         PointerGetDatum(array));
  return key;
}

}  // namespace

bool look_up_rows(Relation table, Snapshot snapshot, const KeyLookup& lookup, GrowingArray<storage::RowNumber>& rows) {
  double time_left = lookup.most_time - KeyLookup::kKeyTime * lookup.keys.size;
  const size_t most_rows = work_mem * size_t{1024} / 2 / sizeof(storage::RowNumber);
  if (time_left < 0 || lookup.keys.size > most_rows / 4) return false;
  const auto find = [&] {
    Relation index = open_if_at_hand(lookup.index);
    if (index == nullptr) return void(time_left = -1);
    ScanKeyData key = key_for(index, lookup.keys);
    IndexScanDesc scan = index_beginscan(table, index, snapshot, nullptr, 1, 0);
    index_rescan(scan, &key, 1, nullptr, 0);
    int64_t last = INT64_MIN / 2;
    for (ItemPointer tid = nullptr;
         time_left >= 0 && (tid = index_getnext_tid(scan, ForwardScanDirection)) != nullptr;) {
      CHECK_FOR_INTERRUPTS();
      const auto row = static_cast<int64_t>(*rows.extend(1) = storage::row_of(*tid));
      time_left -= std::abs(row - std::exchange(last, row)) > kBatchRows ? KeyLookup::kVectorTime : KeyLookup::kRowTime;
      if (rows.size() > most_rows) time_left = -1;
    }
    index_endscan(scan);
    index_close(index, NoLock);
  };
  pg_call([&] {
    MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "colonnade key lookup", ALLOCSET_DEFAULT_SIZES);
    MemoryContext outer = MemoryContextSwitchTo(scratch);
    find();
    MemoryContextSwitchTo(outer);
    MemoryContextDelete(scratch);
  });
  if (time_left >= 0) std::ranges::sort(rows);
  return time_left >= 0;
}

}  // namespace colonnade::access
