#include "exec/write/delete.h"

#include "access/modify.h"
#include "pg/boundary.h"

extern "C" {
#include "access/table.h"
}

namespace colonnade::exec {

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
      const Vector& tids = batch->column(plan_.tid_column);
      tids_ = {batch->arena().array<ItemPointerData>(tids.size), tids.size};
      for (uint32_t row = 0; row < tids.size; ++row) tids_[row] = from_bytes<ItemPointerData>(tids.bytes_at(row));
      rows_.start(*batch, Rows::all(batch->size()));
    }
    const uint32_t deleted = delete_next_rows();
    tids_ = tids_.subspan(deleted);
    if (tids_.empty()) continue;
    if (deleted > 0) rows_.take(deleted);
    // Where one row after another is left to PostgreSQL, asking about each would double the work.
    rows_to_pass_ = deleted > 0 ? 1 : std::min(2 * rows_to_pass_, kBatchRows);
    Batch& passed = rows_.take(rows_to_pass_);
    tids_ = tids_.subspan(passed.size());
    return &passed;
  }
}

void Delete::rescan() {
  tids_ = {};
  input_.rescan();
}

}  // namespace colonnade::exec
