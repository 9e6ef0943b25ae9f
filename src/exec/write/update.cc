#include "exec/write/update.h"

#include "access/dense_updates.h"
#include "access/indexed_columns.h"
#include "access/modify.h"
#include "access/pending_inserts.h"
#include "exec/write/delete.h"
#include "pg/boundary.h"
#include "pg/injection_point.h"
#include "vector/value_lengths.h"

extern "C" {
#include "access/heaptoast.h"
#include "access/sysattr.h"
#include "access/table.h"
}

namespace colonnade::exec {
namespace {

// A dropped column of varying length may still have values in the TOAST table.
std::vector<int> readable_columns(TupleDesc descriptor) {
  std::vector<int> columns = first_columns(descriptor->natts);
  std::erase_if(columns, [=](int i) {
    return TupleDescAttr(descriptor, i)->attisdropped && TupleDescAttr(descriptor, i)->attlen != -1;
  });
  return columns;
}

const uint8_t* find_longer(const Vector& values, size_t bytes, Arena& arena) {
  if (strings_in(values).empty()) return nullptr;
  auto* flags = arena.array<uint8_t>(values.size);
  for (uint32_t row = 0; row < values.size; ++row)
    flags[row] = !values.is_null(row) && values.bytes_at(row).size() > bytes ? 1 : 0;
  return flags;
}

}  // namespace

Update::Writing::Writing(Relation table, const UpdatePlan& plan, CommandId command)
    : stored(RelationGetDescr(table), readable_columns(RelationGetDescr(table))) {
  const WritingExecutor::Scope scope(executor);
  const Bitmapset* indexed = pg_call([table] { return access::columns_in_entries(table); });
  for (int i = 0; i < RelationGetNumberOfAttributes(table); ++i) {
    if (TupleDescAttr(RelationGetDescr(table), i)->attlen == -1 &&
        bms_is_member(i + 1 - FirstLowInvalidHeapAttributeNumber, indexed))
      indexed_strings.push_back(i);
  }
  writer.emplace(table, WriteOptions{CMD_UPDATE, command}, plan.checks_partition, *executor.get());
}

Update::Update(Driver& driver, PlanState* child, const UpdatePlan& plan)
    : node_(driver.node().ps), plan_(plan), input_(driver, child, first_columns(width_of(child))) {}

// The one that has the next row, and the places in it of as many rows as follow in its order. The delta tree has the
// last word on them, when they are claimed.
Rows Update::open_stored_vector() {
  const storage::RowNumber first = storage::row_of(tids_[0]);
  storage::DirectoryCursor directory(table_);
  const storage::GroupEntry* entry = pg_call([&] { return directory.find({first, first + 1}); });
  if (entry == nullptr || !entry->is_group()) return {};
  storage::GroupReader& group = writing_->group;
  group.open(table_, entry->shape);
  const uint32_t vector = group.position_from(first) / kBatchRows;
  const uint32_t end = std::min((vector + 1) * kBatchRows, entry->shape.rows);
  auto* places = writing_->arena.array<uint16_t>(tids_.size());
  uint32_t count = 0;
  for (uint32_t least = 0; count < tids_.size(); ++count) {
    const storage::RowNumber row = storage::row_of(tids_[count]);
    const uint32_t position = row < first ? end : group.position_from(row);
    if (position < least || position >= end || group.row_at(position) != row ||
        group.generation_at(position) != storage::generation_of(tids_[count]))
      break;
    places[count] = position % kBatchRows;
    least = position + 1;
  }
  if (count == 0) return {};
  storage::StoredBatch& stored = writing_->stored;
  if (stored.group() != group.visit() || stored.vector() != vector) stored.open(group, vector);
  return count == stored.size() ? Rows::all(count) : Rows{places, count};
}

// Returns how many of the first rows need nothing of PostgreSQL.
uint32_t Update::start_run(Rows stored_rows) {
  Arena& arena = writing_->arena;
  const TupleDesc descriptor = RelationGetDescr(table_);
  const std::span columns(arena.filled<Vector>(descriptor->natts, {}), descriptor->natts);
  for (size_t i = 0; i < plan_.targets.size(); ++i)
    columns[plan_.targets[i]] = slice_of(batch_->column(static_cast<int>(i)), rows_.position(), stored_rows.size);
  const uint8_t* unfit = nullptr;
  const bool is_toasted = writing_->group.shape().has(storage::GroupShape::kToasted);
  for (int i = 0; i < descriptor->natts; ++i) {
    const FormData_pg_attribute& attribute = *TupleDescAttr(descriptor, i);
    const bool is_kept = columns[i].size == 0 && !attribute.attisdropped;
    if (!is_kept && !(is_toasted && attribute.attlen == -1)) continue;
    const Vector old = writing_->stored.column(i, stored_rows, arena);
    unfit = either(unfit, old.opaque, stored_rows.size, arena);
    if (is_kept) columns[i] = old;
  }
  // A long value that stays may have to be compressed for an index: see access/kept_values.h.
  for (const int i : writing_->indexed_strings)
    unfit = either(unfit, find_longer(columns[i], TOAST_INDEX_TARGET, arena), stored_rows.size, arena);
  unfit = either(unfit, writing_->writer->start(columns, stored_rows.size, arena), stored_rows.size, arena);
  return unfit == nullptr ? stored_rows.size
                          : std::ranges::find_if(unfit, unfit + stored_rows.size, std::identity()) - unfit;
}

// Server-style.
uint32_t Update::write_run(uint32_t rows) {
  TableWriter& writer = *writing_->writer;
  const EState& executor = *node_.state;
  uint32_t done = 0;
  for (bool has_stopped = false; !has_stopped && done < rows;) {
    const storage::RowRange numbers = writer.buffer().next_group_rows(table_);
    const auto tids = tids_.subspan(done, std::min<uint64_t>(rows - done, numbers.end - numbers.begin));
    const auto count = static_cast<uint32_t>(access::update_uncontended(
        table_, tids, writing_->group.shape(), numbers, executor.es_output_cid, executor.es_crosscheck_snapshot));
    has_stopped = count < tids.size();
    pg::injection_point("versions linked");
    if (!writer.has_work_for_each_row() && count > 0) writer.append(done, count);
    for (uint32_t row = done; writer.has_work_for_each_row() && row < done + count; ++row) writer.add(row, 0);
    writer.finish_run();
    done += count;
  }
  access::enforce_load_memory(table_);
  return done;
}

uint32_t Update::update_next_rows() {
  EState& executor = *node_.state;
  if (!writing_) writing_ = std::make_unique<Writing>(table_, plan_, executor.es_output_cid);
  const WritingExecutor::Scope scope(writing_->executor);
  writing_->arena.reset();
  const Rows stored_rows = open_stored_vector();
  const uint32_t fit = stored_rows.size == 0 ? 0 : start_run(stored_rows);
  const uint32_t updated = pg_call([&] { return write_run(fit); });
  if (plan_.counts_rows) executor.es_processed += updated;
  count(node_, Counter::kRowsWritten, updated);
  return updated;
}

Batch* Update::next() {
  if (node_.state->es_epq_active != nullptr) return input_.next();
  for (uint32_t run = 0;;) {
    if (tids_.empty()) {
      batch_ = input_.next();
      if (batch_ == nullptr) return nullptr;
      if (table_ == nullptr) table_ = pg_call([this] { return table_open(plan_.table, NoLock); });
      if (!pg_call([this] { return access::is_dense_update(table_, node_.state->es_output_cid); })) return batch_;
      tids_ = tids_in(*batch_, plan_.tid_column);
      rows_.start(*batch_, Rows::all(batch_->size()));
    }
    const uint32_t updated = update_next_rows();
    Batch& taken = rows_.take(updated > 0 ? updated : handover_.rows_after(run));
    tids_ = tids_.subspan(taken.size());
    if (updated == 0) return &taken;
    run += updated;
  }
}

void Update::rescan() {
  tids_ = {};
  input_.rescan();
}

void Update::end() {
  tids_ = {};
  if (const std::unique_ptr<Writing> writing = std::exchange(writing_, nullptr)) {
    writing->group.close();
    pg_call([&] { writing->writer->close(); });
    writing->writer.reset();
    writing->executor.close();
  }
  if (table_ != nullptr) pg_call([this] { table_close(std::exchange(table_, nullptr), NoLock); });
}

}  // namespace colonnade::exec
