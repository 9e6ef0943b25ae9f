// One pass finds each row's cell, and a second feeds the parts. Ordinary C++, unless it says otherwise.
#include "rollup/builder.h"

#include "pg/subtransaction.h"
#include "rollup/part_sums.h"
#include "storage/group_builder.h"
#include "storage/stored_batch.h"
#include "vector/keys/key_index.h"

extern "C" {
#include "catalog/pg_type_d.h"
#include "executor/executor.h"
#include "utils/snapmgr.h"
}

namespace colonnade::rollup {
namespace {

using exec::Expression;

constexpr uint32_t kLeastRowsPerCell = 4;
// An optional part is tried from so many rows for each cell on, and kept if it takes a byte for so many rows.
constexpr uint32_t kRowsPerCellForSketches = 2048;
constexpr uint32_t kRowsPerSketchByte = 2;

pg::TableOptions storing_options() {
  return {.encoding = {.compression = codec::Compression::kNone,
                       .effort = codec::Effort::kFast,
                       .bloom = codec::BloomMode::kOff}};
}

class Builder {
 public:
  Builder(ScanState* scan, const Definition& definition, std::span<const codec::RowMask> rows, Entry& entry)
      : definition_(definition),
        rows_(rows),
        entry_(entry),
        compiler_(scan),
        columns_(used_columns(definition)),
        stored_(scan->ss_ScanTupleSlot->tts_tupleDescriptor, columns_),
        cells_(pg_call([&] { return definition.descriptor(); }), storing_options()),
        row_cells_(pg_call(descriptor_of_row_cells), storing_options()) {}

  // Empty if the partial is not worth having.
  std::vector<uint8_t> build(storage::GroupReader& group) {
    if (!find_cells(group) || entry_.cells == 0) return {};
    const bool tries_sketches = entry_.rows_in_cells / entry_.cells >= kRowsPerCellForSketches;
    std::vector<int> parts;
    for (int part = 0; part < std::ssize(definition_.parts); ++part) {
      if (definition_.parts[part].kind == PartKind::kSample) continue;
      tries_sketches || !definition_.parts[part].is_optional() ? parts.push_back(part) : leave_out(part);
    }
    PartSums sums(compiler_, definition_, parts);
    sums.start(entry_.cells, parts);
    if (!add_rows(group, sums)) return {};
    for (const int part : parts) store_part(part, sums);
    cells_.append_rows(storage::kFirstRow, entry_.cells, InvalidTransactionId);
    row_cells_.append_rows(storage::kFirstRow, entry_.rows, InvalidTransactionId);
    const std::span<const uint8_t> cells = cells_.encode().bytes;
    entry_.cell_bytes = uint32_t(cells.size());
    std::vector<uint8_t> bytes(cells.begin(), cells.end());
    std::ranges::copy(row_cells_.encode().bytes, std::back_inserter(bytes));
    return bytes.size() <= kMostPartialBytes ? bytes : std::vector<uint8_t>();
  }

 private:
  static std::vector<int> used_columns(const Definition& definition) {
    return exec::columns_of(pg_call([&] {
      List* expressions = NIL;
      for (const Part& part : definition.parts) expressions = lappend(expressions, part.argument);
      return expressions;
    }));
  }

  static TupleDesc descriptor_of_row_cells() {
    TupleDesc columns = CreateTemplateTupleDesc(1);
    TupleDescInitEntry(columns, 1, "cell", INT4OID, -1, 0);
    return columns;
  }

  // Null for a vector with none of the rows.
  Batch* open(storage::GroupReader& group, uint32_t vector, Rows& rows) {
    check_interrupts();
    stored_.open(group, vector);
    rows = rows_in(rows_[vector], stored_.size(), stored_.arena());
    return rows.size > 0 ? &selection_.of(stored_, rows) : nullptr;
  }

  // A toasted value may be gone as soon as its row is deleted.
  bool find_cells(storage::GroupReader& group) {
    std::vector<Expression*> keys;
    std::vector<Equality> equalities;
    for (Expr* key : exec::items<Expr>(definition_.keys))
      equalities.push_back(equality_of_keys(keys.emplace_back(compiler_.compile(key))->type()));
    KeyIndex index(std::move(equalities), memory_limit());
    for (uint32_t vector = 0; vector < rows_.size(); ++vector) {
      Rows rows;
      Batch* batch = open(group, vector, rows);
      if (std::ranges::any_of(columns_, [this](int column) { return stored_.has_opaque(column); })) return false;
      const uint32_t* numbers = nullptr;
      if (batch != nullptr) {
        std::vector<Vector> values;
        values.reserve(keys.size());
        for (Expression* key : keys) values.push_back(expand(key->evaluate(*batch), key->type(), batch->arena()));
        numbers = index.insert(values, batch->arena());
        if (index.size() > entry_.rows_in_cells / kLeastRowsPerCell || index.bytes() > memory_limit()) return false;
        numbers_.append(numbers, rows.size);
        if (index.size() > entry_.cells) take_samples(*batch, numbers, index.size());
      }
      store_row_cells(rows, numbers);
    }
    return cells_.memory_bytes() <= kMostPartialBytes;
  }

  // New cells need not be numbered in the order of their rows.
  void take_samples(Batch& batch, const uint32_t* numbers, uint32_t cells) {
    const std::span firsts(batch.arena().array<uint32_t>(cells - entry_.cells), cells - entry_.cells);
    for (uint32_t row = 0; row < batch.size(); ++row) {
      if (numbers[row] >= entry_.cells) firsts[numbers[row] - entry_.cells] = row;
    }
    for (int part = 0; part < std::ssize(definition_.parts); ++part) {
      if (definition_.parts[part].kind != PartKind::kSample) continue;
      const Vector& column = batch.column(definition_.parts[part].column - 1);
      cells_.append_values(part, gather(column, firsts, batch.arena()), 0, firsts.size());
    }
    entry_.cells = cells;
  }

  void store_row_cells(Rows rows, const uint32_t* numbers) {
    Arena& arena = stored_.arena();
    auto* words = arena.filled<int64_t>(stored_.size(), 0);
    auto* nulls = rows.size == stored_.size() ? nullptr : arena.filled<uint8_t>(stored_.size(), 1);
    if (nulls == nullptr) std::copy_n(numbers, rows.size, words);
    for (uint32_t i = 0; nulls != nullptr && i < rows.size; ++i) {
      words[rows[i]] = numbers[i];
      nulls[rows[i]] = 0;
    }
    row_cells_.append_values(0, {.size = stored_.size(), .words = words, .nulls = nulls}, 0, stored_.size());
  }

  bool add_rows(storage::GroupReader& group, PartSums& sums) {
    const uint32_t* cells = numbers_.data();
    for (uint32_t vector = 0; vector < rows_.size() && sums.bytes() <= memory_limit(); ++vector) {
      Rows rows;
      if (Batch* batch = open(group, vector, rows)) sums.add(*batch, std::exchange(cells, cells + rows.size));
    }
    return sums.bytes() <= memory_limit();
  }

  void store_part(int part, const PartSums& sums) {
    Arena arena;
    std::vector<Vector> pieces;
    size_t bytes = 0;
    for (uint32_t first = 0; first < entry_.cells; first += kBatchRows) {
      const Vector& values = pieces.emplace_back(
          sums.values(part, consecutive(first, std::min(kBatchRows, entry_.cells - first), arena), arena));
      for (uint32_t cell = 0; definition_.parts[part].is_optional() && cell < values.size; ++cell)
        bytes += expanded_size(values, cell);
    }
    if (bytes > entry_.rows_in_cells / kRowsPerSketchByte) return leave_out(part);
    entry_.optional_parts |= definition_.bit_of(part);
    for (const Vector& values : pieces) cells_.append_values(part, values, 0, values.size);
  }

  void leave_out(int part) {
    for (uint32_t cell = 0; cell < entry_.cells; ++cell) cells_.append_value(part, 0, true);
  }

  static size_t memory_limit() { return size_t(maintenance_work_mem) << 10; }

  const Definition& definition_;
  std::span<const codec::RowMask> rows_;
  Entry& entry_;
  exec::Compiler compiler_;
  std::vector<int> columns_;
  storage::StoredBatch stored_;
  Selection selection_;
  GrowingArray<uint32_t> numbers_;  // The cell of each row that has one.
  storage::GroupBuilder cells_;
  storage::GroupBuilder row_cells_;
};

void build_and_add(Relation table, Relation index, const Definition& definition, const storage::GroupShape& shape,
                   std::span<const codec::RowMask> rows, Entry entry) {
  ScanState* scan = pg_call([table] {
    EState* executor = CreateExecutorState();
    MemoryContextSwitchTo(executor->es_query_cxt);
    executor->es_plannedstmt = makeNode(PlannedStmt);
    PushActiveSnapshot(GetTransactionSnapshot());
    return exec::stand_in_for_scan(table, *executor);
  });
  storage::GroupReader group;
  group.open(table, shape);
  const std::vector<uint8_t> bytes = Builder(scan, definition, rows, entry).build(group);
  group.close();
  if (bytes.empty()) entry.cells = 0;
  pg_call([&] { add_partial(index, entry, bytes); });
}

// What the user's expressions or values cause, rather than the server's state.
bool is_from_values(const ErrorData& error) {
  constexpr std::array kOthers = {ERRCODE_TRANSACTION_ROLLBACK, ERRCODE_INSUFFICIENT_RESOURCES,
                                  ERRCODE_OPERATOR_INTERVENTION, ERRCODE_SYSTEM_ERROR, ERRCODE_INTERNAL_ERROR};
  return std::ranges::count(kOthers, ERRCODE_TO_CATEGORY(error.sqlerrcode)) == 0;
}

}  // namespace

void build_partial(Relation table, Relation index, const Definition& definition, const storage::GroupShape& group,
                   std::span<const codec::RowMask> rows, Entry entry) {
  ErrorData* error = pg::attempt([&] { build_and_add(table, index, definition, group, rows, entry); });
  if (error == nullptr) return;
  if (!is_from_values(*error)) ReThrowError(error);
  add_partial(index, entry, {});
}

}  // namespace colonnade::rollup
