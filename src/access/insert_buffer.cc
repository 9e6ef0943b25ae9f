#include <algorithm>

#include "access/insert_buffer.h"
#include "access/load_memory.h"
#include "access/logical_decoding.h"
#include "access/written_groups.h"
#include "mvcc/row_write.h"
#include "storage/reservation.h"
#include "vector/datums.h"

extern "C" {
#include "storage/predicate.h"
}

namespace colonnade::access {
namespace {

using storage::RowNumber;
using storage::RowRange;

constexpr size_t kLeastRowsForThread = 8192;
// Measuring a builder takes a look at each column, so it is done only after this many bytes of rows.
constexpr size_t kLeastCountStep = 4 << 10;
constexpr size_t kMostCountStep = 256 << 10;
// Past this size, even a few rows go to a row group.
constexpr size_t kMostTupleBytes = 256 << 10;

}  // namespace

InsertBuffer::InsertBuffer(Relation table, const storage::RowHeader& header, uint64_t expected_rows)
    : header_(header),
      options_(pg::table_options(table)),
      measure_(RelationGetDescr(table)),
      step_(expected_rows > 0 ? expected_rows : codec::kVectorRows) {
  tuple_context_ = AllocSetContextCreate(CurrentMemoryContext, "colonnade first rows", ALLOCSET_START_SMALL_SIZES);
}

// A row group's numbers are consecutive, so it ends early if another writer has taken the next ones.
void InsertBuffer::reserve(Relation table) {
  const uint64_t limit = options_.stripe_row_limit;
  const uint64_t held = reserved_.end - reserved_.begin;
  if (held > 0 && held < limit) reserved_ = extend_reservation(table, reserved_, std::min(step_, limit - held));
  if (next_ == reserved_.end) {
    if (held > 0) end_group(table);
    reserved_ = reserve_rows(table, std::min(step_, limit), header_);
    next_ = reserved_.begin;
    // A serializable reader that comes later finds the reservation itself.
    CheckForSerializableConflictIn(table, nullptr, InvalidBlockNumber);
  }
  step_ = std::min(2 * step_, limit);
}

RowNumber InsertBuffer::append(Relation table, Datum* values, bool* nulls, TransactionId xmin, int options) {
  finish_flush(table);
  if (next_ == reserved_.end) reserve(table);
  const RowNumber row = next_;
  TupleDesc columns = RelationGetDescr(table);
  size_t bytes = measure_.bytes(values, nulls);
  const bool fits = bytes <= storage::ValuesItem::kMaxPlainTuple;
  if (fits && !is_logged_for_decoding(table, options)) [[likely]] {
    store(table, values, nulls, xmin);
  } else {
    HeapTuple given = heap_form_tuple(columns, values, nulls);
    HeapTuple stored = fits ? given : toasted_for_insert(table, given, options);
    if (!builder_ && !storage::ValuesItem::can_hold(*stored)) start_builder(table);
    if (is_logged_for_decoding(table, options)) log_insert_for_decoding(table, stored, options);
    auto* stored_values = pg::make_zeroed<Datum>(columns->natts);
    auto* stored_nulls = pg::make_zeroed<bool>(columns->natts);
    heap_deform_tuple(stored, columns, stored_values, stored_nulls);
    store(table, stored_values, stored_nulls, xmin);
    bytes = std::min<size_t>(bytes, BLCKSZ);
    pfree(stored_values);
    pfree(stored_nulls);
    if (stored != given) heap_freetuple(stored);
    heap_freetuple(given);
  }
  count_bytes(table, bytes);
  return row;
}

RowRange InsertBuffer::next_rows(Relation table) {
  finish_flush(table);
  if (next_ == reserved_.end) reserve(table);
  return {next_, reserved_.end};
}

RowRange InsertBuffer::next_group_rows(Relation table) {
  finish_flush(table);
  if (!builder_) start_builder(table);
  return next_rows(table);
}

std::optional<RowNumber> InsertBuffer::promise_row(Relation table) {
  if (promised_ == 0) next_rows(table);
  return next_ + promised_ == reserved_.end ? std::nullopt : std::optional(next_ + promised_++);
}

void InsertBuffer::append_moved(Relation table, const Datum* values, const bool* nulls) {
  store(table, values, nulls, HeapTupleHeaderGetRawXmin(header_.get()));
  count_bytes(table, measure_.bytes(values, nulls));
}

void InsertBuffer::store(Relation table, const Datum* values, const bool* nulls, TransactionId xmin) {
  if (!builder_ && (tuples_.size() + 1 == kLeastGroupRows || memory_bytes_ >= kMostTupleBytes)) start_builder(table);
  if (builder_) {
    builder_->append(next_, 0, xmin, values, nulls);
  } else {
    MemoryContext caller = MemoryContextSwitchTo(tuple_context_);
    tuples_.push_back(heap_form_tuple(RelationGetDescr(table), values, nulls));
    HeapTupleHeaderSetXmin(tuples_.back()->t_data, xmin);
    memory_bytes_ += GetMemoryChunkSpace(tuples_.back());
    MemoryContextSwitchTo(caller);
  }
  next_ = next_ + 1;
}

void InsertBuffer::append_columns(Relation table, uint32_t rows, std::span<const Vector> columns) {
  // Slices are short enough for the memory limit to be kept.
  constexpr uint64_t kSliceRows = uint64_t{8} * codec::kVectorRows;
  promised_ = 0;
  if (!builder_ && tuples_.size() + rows < kLeastGroupRows) return append_as_tuples(table, rows, columns);
  for (uint32_t done = 0; done < rows;) {
    CHECK_FOR_INTERRUPTS();
    const RowNumber first = next_group_rows(table).begin;
    const auto count = uint32_t(std::min({uint64_t{rows - done}, reserved_.end - first, kSliceRows}));
    for (int index = 0; index < std::ssize(columns); ++index)
      builder_->append_values(index, columns[index], done, count);
    builder_->append_rows(next_, count, HeapTupleHeaderGetRawXmin(header_.get()));
    next_ = next_ + count;
    done += count;
    recount(table);
  }
}

void InsertBuffer::append_as_tuples(Relation table, uint32_t rows, std::span<const Vector> columns) {
  TupleDesc descriptor = RelationGetDescr(table);
  MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "colonnade few rows", ALLOCSET_SMALL_SIZES);
  Arena& arena = *pg::make<Arena>(scratch);
  auto* values = arena.array<Datum>(columns.size());
  auto* nulls = arena.array<bool>(columns.size());
  auto* datums = arena.array<const Datum*>(columns.size());
  for (int index = 0; index < descriptor->natts; ++index) {
    const FormData_pg_attribute& attribute = *TupleDescAttr(descriptor, index);
    datums[index] =
        attribute.attisdropped ? nullptr : to_datums(columns[index], ValueType::of(attribute.atttypid), arena);
  }
  for (uint32_t row = 0; row < rows; ++row) {
    for (int index = 0; index < descriptor->natts; ++index) {
      nulls[index] = datums[index] == nullptr || columns[index].is_null(row);
      if (!nulls[index]) values[index] = datums[index][row];
    }
    next_rows(table);
    store(table, values, nulls, HeapTupleHeaderGetRawXmin(header_.get()));
  }
  MemoryContextDelete(scratch);
  if (builder_) recount(table);
}

// If an error cut it short.
inline void InsertBuffer::finish_flush(Relation table) {
  if (tuples_written_ > 0) [[unlikely]]
    write_tuples(table);
}

void InsertBuffer::start_builder(Relation table) {
  TupleDesc columns = RelationGetDescr(table);
  auto* values = static_cast<Datum*>(MemoryContextAlloc(tuple_context_, columns->natts * sizeof(Datum)));
  auto* nulls = static_cast<bool*>(MemoryContextAlloc(tuple_context_, columns->natts * sizeof(bool)));
  builder_ = std::make_unique<storage::GroupBuilder>(columns, options_);
  RowNumber row = reserved_.begin;
  for (HeapTuple tuple : tuples_) {
    heap_deform_tuple(tuple, columns, values, nulls);
    builder_->append(row, 0, HeapTupleHeaderGetRawXmin(tuple->t_data), values, nulls);
    row = row + 1;
  }
  tuples_.clear();
  MemoryContextReset(tuple_context_);
}

void InsertBuffer::count_bytes(Relation table, size_t added) {
  uncounted_bytes_ += added;
  if (builder_ && uncounted_bytes_ >= std::clamp(memory_bytes_ / 16, kLeastCountStep, kMostCountStep)) [[unlikely]]
    recount(table);
}

void InsertBuffer::recount(Relation table) {
  uncounted_bytes_ = 0;
  memory_bytes_ = footprint_of(builder_->memory_bytes());
  if (!takes_all_memory(*builder_)) return;
  flush(table);
  builder_ = std::make_unique<storage::GroupBuilder>(RelationGetDescr(table), options_);
}

// For a load that goes on, and has used all its numbers.
void InsertBuffer::end_group(Relation table) {
  write_full_group(table);
  const bool encodes_beside = builder_ && builder_->rows() >= kLeastRowsForThread &&
                              storage::BackgroundEncoder::is_available() &&
                              counted_load_bytes + memory_bytes_ - full_bytes_ <= load_memory_bytes() / 4 * 3;
  if (!encodes_beside) return write_rows(table);
  if (!full_builder_) full_builder_ = std::make_unique<storage::GroupBuilder>(RelationGetDescr(table), options_);
  std::swap(builder_, full_builder_);
  full_rows_ = reserved_;
  full_bytes_ = memory_bytes_;
  end_reservation();
  encoder_.emplace(*full_builder_);
}

void InsertBuffer::write_group(Relation table, storage::GroupBuilder& builder, RowRange reserved) const {
  const auto [shape, bytes] = builder.encode();
  storage::RowHeader header = header_;
  HeapTupleHeaderSetXmin(header.get(), builder.first_xmin());
  fill_reservation(table, reserved, header, shape, bytes);
  builder.clear();
  note_written_group(table, shape.base);
}

void InsertBuffer::write_full_group(Relation table) {
  if (full_rows_.empty()) return;
  if (encoder_) encoder_->finish();
  encoder_.reset();
  write_group(table, *full_builder_, full_rows_);
  full_rows_ = {};
}

void InsertBuffer::write_rows(Relation table) {
  if (!builder_ || builder_->rows() == 0) return write_tuples(table);
  write_group(table, *builder_, reserved_);
  end_reservation();
}

// Numbers that are left over are lost if another writer has taken later ones. So that no more are lost than used, the
// next step is only as long as this one turned out.
void InsertBuffer::end_reservation() {
  if (next_ != reserved_.end) step_ = std::max<uint64_t>(1, next_ - reserved_.begin);
  rows_written_ += next_ - reserved_.begin;
  reserved_ = {};
  next_ = {};
}

void InsertBuffer::write_tuples(Relation table) {
  if (reserved_.empty()) return;
  while (tuples_written_ < tuples_.size()) {
    tuples_written_ += mvcc::insert_reserved_rows(table, reserved_.begin + tuples_written_,
                                                  std::span(tuples_).subspan(tuples_written_), header_);
  }
  drop_reservation(table, reserved_, next_);
  tuples_.clear();
  MemoryContextReset(tuple_context_);
  tuples_written_ = 0;
  end_reservation();
}

void InsertBuffer::flush(Relation table) {
  if (has_promised_rows()) elog(ERROR, "a load was interrupted between its index entries and its rows");
  write_full_group(table);
  write_rows(table);
  builder_.reset();
  full_builder_.reset();
  memory_bytes_ = full_bytes_ = uncounted_bytes_ = 0;
}

bool InsertBuffer::holds_some_of(RowRange rows) const {
  const auto overlaps = [rows](RowRange held) { return rows.begin < held.end && held.begin < rows.end; };
  return overlaps({reserved_.begin, next_}) || overlaps(full_rows_);
}

}  // namespace colonnade::access
