#include "exec/write/insert.h"

#include "pg/boundary.h"

extern "C" {
#include "access/table.h"
#include "utils/rel.h"
}

namespace colonnade::exec {

Insert::Insert(Driver& driver, PlanState* child, const InsertPlan& plan)
    : driver_(driver), node_(driver.node().ps), plan_(plan), input_(driver, child, first_columns(width_of(child))) {}

void Insert::open() {
  WriteOptions options{.command = node_.state->es_output_cid, .conflicts = {plan_.on_conflict}};
  pg_call([&] {
    table_ = table_open(plan_.table, NoLock);
    for (const Oid arbiter : plan_.arbiters)
      options.conflicts.arbiters = lappend_oid(options.conflicts.arbiters, arbiter);
  });
  destination_ = std::make_unique<Destination>(table_, options);
}

// Returns how many it has dealt with.
uint32_t Insert::insert_next_rows() {
  const uint64_t before = destination_->rows_inserted();
  const uint32_t done = destination_->insert_from(rows_.position()) - rows_.position();
  const uint64_t inserted = destination_->rows_inserted() - before;
  if (plan_.counts_rows) node_.state->es_processed += inserted;
  count(node_, Counter::kRowsWritten, inserted);
  // EXPLAIN works out an upsert's inserted rows from what it got and what conflicted.
  if (ModifyTableState* change = driver_.demand().change; change != nullptr && node_.instrument != nullptr) {
    node_.instrument->tuplecount += done;
    InstrCountTuples2(change, done - inserted);
  }
  return done;
}

Batch* Insert::next() {
  for (;;) {
    if (rows_.done()) {
      Batch* batch = input_.next();
      if (batch == nullptr) return nullptr;
      if (!destination_) open();
      destination_->start(all_columns(*batch, RelationGetNumberOfAttributes(table_)), batch->size());
      rows_.start(*batch, Rows::all(batch->size()));
    }
    const uint32_t done = insert_next_rows();
    if (done > 0) rows_.take(done);
    if (!rows_.done()) return &rows_.take(handover_.rows_after(done));
  }
}

void Insert::rescan() {
  rows_.clear();
  input_.rescan();
}

void Insert::end() {
  rows_.clear();
  if (destination_) std::exchange(destination_, nullptr)->close();
  if (table_ != nullptr) pg_call([this] { table_close(std::exchange(table_, nullptr), NoLock); });
}

}  // namespace colonnade::exec
