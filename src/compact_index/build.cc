#include "compact_index/build.h"

#include "compact_index/ddl.h"
#include "compact_index/insert.h"
#include "compact_index/tree.h"

extern "C" {
#include "access/tableam.h"
#include "utils/tuplesort.h"
}

namespace colonnade::compact_index {
namespace {

// A version that is no longer current may share its key with one that is, so those are sorted apart.
struct Sorts {
  Tuplesortstate* current;
  Tuplesortstate* former;
  double entries = 0;
};

void take_row(Relation index, ItemPointer tid, Datum* values, bool* nulls, bool is_current, void* state) {
  auto& sorts = *static_cast<Sorts*>(state);
  tuplesort_putindextuplevalues(is_current ? sorts.current : sorts.former, index, tid, values, nulls);
  sorts.entries += 1;
}

void insert_all(const Shape& shape, Tuplesortstate* sort) {
  constexpr size_t kStretchBytes = size_t{4} << 20;
  tuplesort_performsort(sort);
  MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "colonnade index build", ALLOCSET_DEFAULT_SIZES);
  for (IndexTuple tuple = tuplesort_getindextuple(sort, true); tuple != nullptr; MemoryContextReset(scratch)) {
    MemoryContext caller = MemoryContextSwitchTo(scratch);
    pg::Array<Entry> stretch;
    const size_t columns = shape.columns();
    for (size_t bytes = 0; tuple != nullptr && bytes < kStretchBytes; tuple = tuplesort_getindextuple(sort, true)) {
      check_entry_size(shape.index(), tuple);
      const ItemBytes item = bytes_of_tuple(tuple);
      const size_t size = item.size() + columns * (sizeof(Datum) + sizeof(bool));
      auto* copy = static_cast<char*>(palloc(size));
      auto* values = reinterpret_cast<Datum*>(std::ranges::copy(item, copy).out);
      auto* nulls = reinterpret_cast<bool*>(values + columns);
      EntrySpace space;
      stretch.push_back({values, nulls, shape.read({copy, item.size()}, space).row});
      std::copy_n(space.values.begin(), columns, values);
      std::copy_n(space.nulls.begin(), columns, nulls);
      bytes += size + sizeof(Entry);
    }
    size_t done = 0;
    insert_sorted(shape, stretch, nullptr, done);
    MemoryContextSwitchTo(caller);
  }
  MemoryContextDelete(scratch);
  tuplesort_end(sort);
}

}  // namespace

IndexBuildResult* build(Relation table, Relation index, IndexInfo* info) {
  check_compactable(table);
  check_order(index);
  create_empty_tree(index, MAIN_FORKNUM);
  Sorts sorts{tuplesort_begin_index_btree(table, index, info->ii_Unique, info->ii_NullsNotDistinct,
                                          maintenance_work_mem, nullptr, TUPLESORT_NONE),
              tuplesort_begin_index_btree(table, index, false, false, work_mem, nullptr, TUPLESORT_NONE)};
  auto* result = pg::make_zeroed<IndexBuildResult>(1);
  result->heap_tuples = table_index_build_scan(table, index, info, true, true, take_row, &sorts, nullptr);
  result->index_tuples = sorts.entries;
  const Shape shape(index);
  insert_all(shape, sorts.current);
  insert_all(shape, sorts.former);
  return result;
}

void build_empty(Relation index) { create_empty_tree(index, INIT_FORKNUM); }

void check_entry_size(Relation index, IndexTuple tuple) {
  constexpr size_t kMaxEntryBytes = 2704;  // As in a B-tree.
  const size_t size = bytes_of_tuple(tuple).size();
  if (size <= kMaxEntryBytes) return;
  ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
          errmsg("index row size %zu exceeds maximum %zu for index \"%s\"", size, kMaxEntryBytes,
                 RelationGetRelationName(index)),
          errhint("Index a hash of the value instead."));
}

}  // namespace colonnade::compact_index
