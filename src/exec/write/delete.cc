#include "exec/write/delete.h"

#include "access/modify.h"
#include "pg/boundary.h"

extern "C" {
#include "access/table.h"
}

namespace colonnade::exec {

std::span<const ItemPointerData> tids_in(Batch& batch, int column) {
  const Vector& values = batch.column(column);
  auto* tids = batch.arena().array<ItemPointerData>(values.size);
  for (uint32_t row = 0; row < values.size; ++row) tids[row] = from_bytes<ItemPointerData>(values.bytes_at(row));
  return {tids, values.size};
}

Delete::Delete(Driver& driver, PlanState* child, const DeletePlan& plan)
    : node_(driver.node().ps), plan_(plan), input_(driver, child, first_columns(width_of(child))) {}

uint32_t Delete::delete_next_rows() {
  EState& executor = *node_.state;
  if (executor.es_epq_active != nullptr) return 0;
  const auto deleted = static_cast<uint32_t>(pg_call([&] {
    Relation table = table_open(plan_.table, NoLock);
    const size_t done =
        access::delete_uncontended(table, tids_, executor.es_output_cid, executor.es_crosscheck_snapshot);
    table_close(table, NoLock);
    return done;
  }));
  if (plan_.counts_rows) executor.es_processed += deleted;
  count(node_, Counter::kRowsWritten, deleted);
  return deleted;
}

Batch* Delete::next() {
  for (;;) {
    if (tids_.empty()) {
      Batch* batch = input_.next();
      if (batch == nullptr) return nullptr;
      tids_ = tids_in(*batch, plan_.tid_column);
      rows_.start(*batch, Rows::all(batch->size()));
    }
    const uint32_t deleted = delete_next_rows();
    tids_ = tids_.subspan(deleted);
    if (tids_.empty()) continue;
    if (deleted > 0) rows_.take(deleted);
    Batch& passed = rows_.take(handover_.rows_after(deleted));
    tids_ = tids_.subspan(passed.size());
    return &passed;
  }
}

void Delete::rescan() {
  tids_ = {};
  input_.rescan();
}

}  // namespace colonnade::exec
