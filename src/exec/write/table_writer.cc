#include "exec/write/table_writer.h"

#include "access/dense_updates.h"
#include "access/insert.h"
#include "access/logical_decoding.h"
#include "access/pending_inserts.h"
#include "mvcc/tentative_row.h"
#include "pg/boundary.h"
#include "pg/frozen_loads.h"
#include "pg/injection_point.h"
#include "pg/table_kind.h"

extern "C" {
#include "access/sysattr.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "pgstat.h"
}

namespace colonnade::exec {

bool TableWriter::can_write(Relation table, CmdType operation) {
  return pg::is_colonnade(table) && table->rd_rel->relkind == RELKIND_RELATION &&
         !pg::triggers_see_rows(table, operation) && RowChecks::cover(table) && IndexWriter::can_go_first(table);
}

TableWriter::TableWriter(Relation table, const WriteOptions& options, bool checks_partition, EState& executor)
    : table_(table),
      options_(options),
      checks_(table, checks_partition, executor),
      indexes_(pg_call([&] { return IndexWriter(table, options.conflicts, executor); })),
      is_decoded_(pg_call([table] { return access::is_logged_for_decoding(table, 0); })),
      has_work_for_each_row_(is_decoded_ || !indexes_.empty()),
      slot_(pg_call([&] {
        return ExecStoreAllNullTuple(ExecInitExtraTupleSlot(&executor, RelationGetDescr(table), &TTSOpsVirtual));
      })) {
  options_.is_frozen = options.operation == CMD_INSERT && (options.is_frozen || pg::loads_frozen(table));
  slot_->tts_tableOid = RelationGetRelid(table);
  const Bitmapset* indexed = indexes_.columns();
  for (int i = 0; i < RelationGetNumberOfAttributes(table); ++i) {
    const FormData_pg_attribute& attribute = *TupleDescAttr(RelationGetDescr(table), i);
    if (!attribute.attisdropped && (is_decoded_ || bms_is_member(i + 1 - FirstLowInvalidHeapAttributeNumber, indexed)))
      filler_.add(i, i, ValueType::of(attribute.atttypid));
  }
}

const uint8_t* TableWriter::start(std::span<const Vector> columns, uint32_t rows, Arena& arena) {
  // A concurrent build may have added an index that rules the buffer out.
  if (!indexes_.knows_arbiters() || pg_call([this] { return find_buffer(); }) == nullptr)
    return arena.filled<uint8_t>(rows, 1);
  columns_ = columns;
  arena_ = &arena;
  if (has_work_for_each_row_) filler_.load(batch_.of(columns, rows, arena));
  return checks_.find_unfit(columns, rows, arena);
}

access::InsertBuffer* TableWriter::find_buffer() const {
  if (options_.operation == CMD_UPDATE) return access::buffer_for_versions(table_, options_.command, 0);
  const auto header = storage::RowHeader::inserted_by(GetCurrentTransactionId(), options_.command, options_.is_frozen);
  return access::buffer_for(table_, header, indexes_.has_arbiters() ? access::Load::kBulkUpsert : access::Load::kCopy,
                            0);
}

access::InsertBuffer& TableWriter::buffer() {
  if (buffer_ == nullptr) buffer_ = find_buffer();
  if (buffer_ == nullptr) elog(ERROR, "the rows of a load can no longer be buffered");
  return *buffer_;
}

void TableWriter::append_rows(std::span<const Vector> columns, uint32_t rows) {
  buffer().append_columns(table_, rows, columns);
  if (options_.operation == CMD_INSERT) pgstat_count_heap_insert(table_, rows);
}

void TableWriter::append(uint32_t first, uint32_t count) {
  append_rows(slice_all(columns_, first, count, *arena_), count);
}

void TableWriter::append_added() {
  if (added_.empty()) return;
  pg::injection_point("rows entered");
  const auto count = static_cast<uint32_t>(added_.size());
  if (added_[count - 1] - added_[0] + 1U == count) {
    append(added_[0], count);
  } else {
    const std::span picked(arena_->filled<Vector>(columns_.size(), {}), columns_.size());
    for (size_t i = 0; i < picked.size(); ++i) {
      if (columns_[i].size > 0) picked[i] = gather(columns_[i], Rows{added_.data(), count}, *arena_);
    }
    append_rows(picked, count);
  }
  added_.clear();
}

storage::RowNumber TableWriter::number_next_row() {
  for (;; append_added()) {
    if (const auto number = buffer().promise_row(table_)) return *number;
  }
}

void TableWriter::log_for_decoding() {
  HeapTuple tuple = ExecCopySlotHeapTuple(slot_);
  const auto change =
      options_.operation == CMD_UPDATE ? access::LogicalChange::kUpdate : access::LogicalChange::kInsert;
  access::log_for_decoding(table_, change, tuple, nullptr);
  heap_freetuple(tuple);
}

TableWriter::Outcome TableWriter::add(uint32_t row, uint32 token) {
  CHECK_FOR_INTERRUPTS();
  filler_.fill(slot_, row);
  const bool is_tentative = indexes_.has_arbiters();
  if (const auto rival = is_tentative ? indexes_.find_rival(slot_) : IndexWriter::Rival::kNone;
      rival != IndexWriter::Rival::kNone) {
    const bool skips = rival == IndexWriter::Rival::kSettled && options_.conflicts.action == ONCONFLICT_NOTHING;
    return skips ? Outcome::kSkipped : Outcome::kLeft;
  }
  const storage::RowNumber number = number_next_row();
  slot_->tts_tid = make_tid(number);
  *added_.extend(1) = row;
  if (is_tentative) {
    mvcc::mark_tentative(table_, number, token);
    pg::injection_point("row tentative");
  }
  const bool is_kept = indexes_.empty() || indexes_.insert(slot_);
  if (!is_kept) append_added();
  if (is_tentative) access::settle_tentative_row(table_, slot_->tts_tid, is_kept);
  if (is_kept && is_decoded_) log_for_decoding();
  return is_kept ? Outcome::kAdded : Outcome::kLeft;
}

void TableWriter::finish_run() {
  append_added();
  indexes_.end_searches();
  buffer_ = nullptr;
}

}  // namespace colonnade::exec
