#include "interchange/import/copy_from.h"

#include <algorithm>

#include "access/pending_inserts.h"
#include "exec/write/handover.h"
#include "exec/write/partition_survey.h"
#include "interchange/functions/file_schema.h"
#include "interchange/import/column_loader.h"
#include "interchange_loader/copy_functions.h"
#include "pg/boundary.h"
#include "pg/copy_table.h"
#include "pg/memory.h"
#include "pg/version/copy_routine.h"

extern "C" {
#include "access/sysattr.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "commands/copyfrom_internal.h"
#include "commands/progress.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_clause.h"
#include "parser/parse_collate.h"
#include "parser/parse_relation.h"
#include "tcop/utility.h"
#include "utils/backend_progress.h"
#include "utils/lsyscache.h"
#include "varatt.h"
}

namespace colonnade::interchange {
namespace {

// A slice holds about this many values, whatever the table's width.
constexpr int64_t kSliceValues = int64_t{1} << 20;
constexpr int64_t kMaxSliceRows = int64_t{16} * 1024;

class Import {
 public:
  Import(CopyFromState state, FileCursor& file)
      : state_(state),
        descriptor_(RelationGetDescr(state->rel)),
        values_(state->rel, file),
        command_(GetCurrentCommandId(true)),
        slice_rows_(std::min(kSliceValues / std::max(descriptor_->natts, 1), kMaxSliceRows)) {}

  uint64_t run() {
    FileCursor& file = values_.file();
    at_end_ = !file.next_slice(slice_rows_);
    state_->volatile_defexprs = !at_end_ && values_.needs_volatile_default();
    const bool needs_rows =
        state_->whereClause != nullptr || state_->volatile_defexprs || values_.sequences_needed() > 1;
    const exec::PartitionSurvey survey(state_->rel);
    if (!needs_rows && survey.suits_copy(values_.sequences_needed() > 0) &&
        exec::Destination::can_take_rows(state_->rel)) {
      handover_ = exec::Handover::for_copy(survey.has_foreign);
      loader_ = pg::make<ColumnLoader>(CurrentMemoryContext, state_->rel, values_,
                                       exec::WriteOptions{.command = command_, .is_frozen = state_->opts.freeze});
    }

    const Routine routine{{.CopyFromOneRow = kCallback<next_row>}, this};
    const uint64_t single_rows = pg::copy_from(state_, routine);

    access::flush_inserts_of_command(command_);
    elog(DEBUG1, "imported " UINT64_FORMAT " rows by column and " UINT64_FORMAT " by row", column_rows_, single_rows);
    return column_rows_ + single_rows;
  }

 private:
  struct Routine : CopyFromRoutine {
    Import* import;
  };

  static bool next_row(CopyFromState state, ExprContext* /*context*/, Datum* values, bool* nulls) {
    Import& import = *static_cast<const Routine*>(pg::routine_of(state))->import;
    state->relname_only = true;  // The cursor knows better where we are.
    const bool found = import.find_row();
    if (found) import.fill_row(values, nulls);
    state->relname_only = false;
    return found;
  }

  // Moves to the next row that cannot go by column, and loads those before it.
  bool find_row() {
    FileCursor& file = values_.file();
    while (!at_end_) {
      if (row_ == 0) begin_slice();
      if (loader_ != nullptr && rows_to_pass_ == 0) load_by_column();
      if (row_ < file.slice_rows()) return true;
      at_end_ = !file.next_slice(slice_rows_);
      row_ = 0;
    }
    if (loader_ != nullptr) std::exchange(loader_, nullptr)->close();
    return false;
  }

  void begin_slice() {
    const FileCursor& file = values_.file();
    pgstat_progress_update_param(PROGRESS_COPY_BYTES_PROCESSED, static_cast<int64>(file.bytes_read()));
    if (loader_ != nullptr) loader_->start_slice();
  }

  void load_by_column() {
    const uint64 lines_before = state_->cur_lineno - row_;
    const uint32_t end = loader_->insert_from(row_, [this, lines_before](uint32_t row) {
      state_->relname_only = false;
      state_->cur_lineno = lines_before + row + 1;
    });
    const uint32_t loaded = end - std::exchange(row_, end);
    state_->relname_only = true;
    state_->cur_lineno = lines_before + end;
    column_rows_ += loaded;
    pgstat_progress_update_param(PROGRESS_COPY_TUPLES_PROCESSED, static_cast<int64>(state_->cur_lineno));
    if (row_ < values_.file().slice_rows()) rows_to_pass_ = handover_.rows_after(loaded);
  }

  void fill_row(Datum* values, bool* nulls) {
    size_t size = 0;
    for (int i = 0; i < descriptor_->natts; ++i) {
      const NullableDatum datum = loader_ != nullptr ? loader_->value(i, row_) : values_.value(i, row_);
      values[i] = datum.value;
      nulls[i] = datum.isnull;
      const int length = TupleDescCompactAttr(descriptor_, i)->attlen;
      if (!datum.isnull) size += length < 0 ? VARSIZE_ANY(DatumGetPointer(datum.value)) : length;
    }
    ++state_->cur_lineno;
    // Emptying CopyFrom()'s buffer keeps the next columns from overtaking this row.
    ++row_;
    const bool columns_may_follow = loader_ != nullptr && --rows_to_pass_ == 0;
    state_->line_buf.len = columns_may_follow ? pg::kFlushingLineLength
                                              : static_cast<int>(std::min<size_t>(size, pg::kFlushingLineLength));
  }

  CopyFromState state_;
  TupleDesc descriptor_;
  TableValues values_;
  CommandId command_;
  int64_t slice_rows_;
  ColumnLoader* loader_ = nullptr;

  bool at_end_ = false;
  int64_t row_ = 0;  // The next one in the slice.
  exec::Handover handover_;
  uint32_t rows_to_pass_ = 0;
  uint64_t column_rows_ = 0;
};

void check_importable(const pg::CopyTable& table) {
  if (table.has_row_security) {
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("COPY FROM not supported with row-level security"),
            errhint("Use INSERT with colonnade.read_parquet() or colonnade.read_arrow()."));
  }
  if (!table.relation->rd_islocaltemp) PreventCommandIfReadOnly("COPY FROM");
  PreventCommandIfParallelMode("COPY FROM");
}

// They are computed after the filter runs.
void reject_generated_columns(Node* filter, TupleDesc descriptor) {
  Bitmapset* used = nullptr;
  pull_varattnos(filter, 1, &used);
  const auto uses = [&](int attnum) { return bms_is_member(attnum - FirstLowInvalidHeapAttributeNumber, used); };
  for (int i = 0; i < descriptor->natts; ++i) {
    Form_pg_attribute attribute = TupleDescAttr(descriptor, i);
    if (attribute->attgenerated == '\0' || !(uses(i + 1) || uses(InvalidAttrNumber))) continue;
    ereport(ERROR, errcode(ERRCODE_INVALID_COLUMN_REFERENCE),
            errmsg("generated column \"%s\" cannot be used in the WHERE of COPY", NameStr(attribute->attname)));
  }
}

// The WHERE clause as a list of conditions.
Node* analyze_filter(ParseState* parser, const pg::CopyTable& table, Node* clause) {
  if (clause == nullptr) return nullptr;
  addNSItemToQuery(parser, table.item, false, true, true);
  Node* filter = transformWhereClause(parser, clause, EXPR_KIND_COPY_WHERE, "WHERE");
  assign_expr_collations(parser, filter);
  reject_generated_columns(filter, RelationGetDescr(table.relation));
  return reinterpret_cast<Node*>(make_ands_implicit(expression_planner(reinterpret_cast<Expr*>(filter))));
}

// With a source of its own, the server opens no file and sends the client nothing.
int no_bytes(void* /*buffer*/, int /*least*/, int /*most*/) { return 0; }

// Makes the table from the columns of the files, or of the client's input, which it opens for that.
const CopyStmt* with_new_table(const CopyStmt& statement, const CopyOptions& options, const DataSet*& files,
                               OpenFile*& begun) {
  PreventCommandIfReadOnly("COPY FROM");
  auto* qualified = static_cast<CopyStmt*>(copyObjectImpl(&statement));
  qualified->relation->schemaname = get_namespace_name_or_temp(RangeVarGetCreationNamespace(statement.relation));
  const char* table = interchange_loader::new_table_name(statement.relation);
  if (statement.filename != nullptr) {
    files = &open_data_set(statement.filename, options.server);
    create_table_for(table, *files, options.format);
  } else {
    begun = pg::make<OpenFile>(CurrentMemoryContext);
    *begun = open_client_file(options.format, 0);
    create_table_for(table, begun->reader->fields());
  }
  CommandCounterIncrement();
  return qualified;
}

}  // namespace

uint64_t copy_from(ParseState* parser, const CopyStmt* statement, const CopyOptions& options) {
  MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext, "colonnade import", ALLOCSET_SMALL_SIZES);
  MemoryContext caller = MemoryContextSwitchTo(memory);
  const DataSet* files = nullptr;
  OpenFile* begun = nullptr;
  if (options.creates_table) statement = with_new_table(*statement, options, files, begun);
  const pg::CopyTable table = pg::open_copy_table(parser, statement);
  check_importable(table);
  Node* filter = analyze_filter(parser, table, statement->whereClause);

  // It gets no column list, since which columns need defaults can change from file to file.
  CopyFromState state =
      BeginCopyFrom(parser, table.relation, filter, nullptr, false, no_bytes, NIL, options.server_options);
  MemoryContext outer = MemoryContextSwitchTo(state->copycontext);
  const Target target{.descriptor = RelationGetDescr(table.relation),
                      .attnums = table.attnums,
                      .rule = {.by_position = options.match_by_position, .listed = statement->attlist != NIL}};
  if (files == nullptr && statement->filename != nullptr) files = &open_data_set(statement->filename, options.server);
  auto* file = pg::make<FileCursor>(state->copycontext, options.format, files, target, begun);
  pgstat_progress_update_param(PROGRESS_COPY_TYPE,
                               statement->filename != nullptr ? PROGRESS_COPY_TYPE_FILE : PROGRESS_COPY_TYPE_PIPE);
  pgstat_progress_update_param(PROGRESS_COPY_BYTES_TOTAL,
                               files != nullptr ? static_cast<int64>(files->total_bytes()) : 0);

  const uint64_t rows = Import(state, *file).run();
  MemoryContextSwitchTo(outer);
  EndCopyFrom(state);
  table_close(table.relation, NoLock);
  MemoryContextSwitchTo(caller);
  MemoryContextDelete(memory);
  return rows;
}

}  // namespace colonnade::interchange
