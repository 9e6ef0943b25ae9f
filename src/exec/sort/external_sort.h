#pragma once

#include <vector>

#include "exec/expr/interpreted.h"
#include "exec/sort/sort_key.h"
#include "vector/row_gatherer.h"
#include "vector/row_store.h"

extern "C" {
#include "utils/tuplesort.h"
}

namespace colonnade::exec {

// PostgreSQL's own sort, which can use temporary files, behind the interface of batches.
class ExternalSort final : public BatchSource {
 public:
  // The batches have these columns of the node's scan tuple. It returns no more than `limit` rows.
  ExternalSort(ScanState& node, const std::vector<int>& columns, std::span<const SortKey> keys,
               std::optional<uint32_t> limit);

  // Takes over from a sort in memory, and leaves its store empty.
  void take(RowStore& rows, BatchSource& rest);
  Batch* next() override;
  void close();

 private:
  void add(Batch& batch);

  ScanState& node_;
  uint64_t rows_left_;
  Tuplesortstate* sort_ = nullptr;
  TupleTableSlot* unsorted_ = nullptr;
  TupleTableSlot* sorted_ = nullptr;
  SlotFiller filler_;
  RowGatherer gatherer_;
};

}  // namespace colonnade::exec
