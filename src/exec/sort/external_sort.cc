#include "exec/sort/external_sort.h"

#include "exec/expr/nodes.h"
#include "exec/node/counters.h"
#include "pg/boundary.h"

extern "C" {
#include "executor/executor.h"
}

namespace colonnade::exec {

ExternalSort::ExternalSort(ScanState& node, const std::vector<int>& columns, std::span<const SortKey> keys,
                           std::optional<uint32_t> limit)
    : node_(node),
      rows_left_(limit ? *limit : UINT64_MAX),
      gatherer_(node.ss_ScanTupleSlot->tts_tupleDescriptor, columns) {
  TupleDesc descriptor = node.ss_ScanTupleSlot->tts_tupleDescriptor;
  for (const int column : columns) {
    filler_.add(column, column, ValueType::of(TupleDescAttr(descriptor, column)->atttypid));
  }
  Arena arena;
  auto* attributes = arena.array<AttrNumber>(keys.size());
  auto* operators = arena.array<Oid>(keys.size());
  auto* collations = arena.array<Oid>(keys.size());
  auto* nulls_first = arena.array<bool>(keys.size());
  for (size_t i = 0; i < keys.size(); ++i) {
    attributes[i] = static_cast<AttrNumber>(keys[i].column + 1);
    operators[i] = keys[i].op;
    collations[i] = keys[i].collation;
    nulls_first[i] = keys[i].nulls_first;
  }
  pg_call([&] {
    MemoryContext outer = MemoryContextSwitchTo(node.ps.state->es_query_cxt);
    sort_ = tuplesort_begin_heap(descriptor, static_cast<int>(keys.size()), attributes, operators, collations,
                                 nulls_first, work_mem, nullptr, limit ? TUPLESORT_ALLOWBOUNDED : TUPLESORT_NONE);
    if (limit) tuplesort_set_bound(sort_, *limit);
    unsorted_ = ExecStoreAllNullTuple(MakeSingleTupleTableSlot(descriptor, &TTSOpsVirtual));
    sorted_ = MakeSingleTupleTableSlot(descriptor, &TTSOpsMinimalTuple);
    MemoryContextSwitchTo(outer);
  });
}

void ExternalSort::add(Batch& batch) {
  filler_.load(batch);
  pg_call([&] {
    for (uint32_t row = 0; row < batch.size(); ++row) {
      filler_.fill(ExecClearTuple(unsorted_), row);
      tuplesort_puttupleslot(sort_, ExecStoreVirtualTuple(unsorted_));
    }
  });
}

void ExternalSort::take(RowStore& rows, BatchSource& rest) {
  Arena arena;
  RowStore::Reader reader;
  reader.open(rows, consecutive(0, rows.size(), arena));
  while (Batch* batch = reader.next()) add(*batch);
  rows.retain({});
  while (Batch* batch = rest.next()) add(*batch);

  TuplesortInstrumentation usage{};
  pg_call([&] {
    tuplesort_performsort(sort_);
    tuplesort_get_stats(sort_, &usage);
  });
  if (usage.spaceType == SORT_SPACE_TYPE_DISK) count(node_.ps, Counter::kSpilledBytes, usage.spaceUsed * 1024);
}

Batch* ExternalSort::next() {
  gatherer_.start();
  pg_call([this] {
    while ((gatherer_.size() == 0 || !gatherer_.is_full()) && rows_left_ > 0 &&
           tuplesort_gettupleslot(sort_, true, false, sorted_, nullptr)) {
      gatherer_.add(sorted_);
      --rows_left_;
    }
  });
  return gatherer_.size() == 0 ? nullptr : &gatherer_.finish();
}

void ExternalSort::close() {
  pg_call([this] {
    ExecDropSingleTupleTableSlot(unsorted_);
    ExecDropSingleTupleTableSlot(sorted_);
    tuplesort_end(sort_);
  });
}

}  // namespace colonnade::exec
