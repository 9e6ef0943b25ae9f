#include "interchange/export/copy_to.h"

#include "interchange/convert/column_match.h"
#include "interchange/convert/column_names.h"
#include "interchange/export/query_source.h"
#include "interchange/export/table_source.h"
#include "interchange/io/client.h"
#include "interchange/io/server_file.h"
#include "pg/boundary.h"
#include "pg/memory.h"
#include "pg/threads.h"
#include "pg/version/differences.h"

extern "C" {
#include "access/table.h"
#include "commands/copy.h"
#include "commands/progress.h"
#include "utils/backend_progress.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
}

namespace colonnade::interchange {
namespace {

// As many as the processes that a query may have.
int encoding_threads() { return 1 + pg::most_helper_threads(); }

// Writes the file. If it is destroyed before finish(), no file appears.
class FileCollector final : public Collector {
 public:
  FileCollector(std::span<const ExportColumn> columns, const char* path, const CopyOptions& options)
      : Collector(columns), output_(path != nullptr ? create_file(path) : open_client_output(int(columns.size()))) {
    const std::vector<Field> fields = fields_for(columns);
    writer_ =
        options.format == Format::kParquet
            ? open_parquet_writer(*output_, fields, options.compression, options.row_group_rows, encoding_threads())
            : open_ipc_writer(*output_, fields, options.compression, options.ipc_format);
    pgstat_progress_update_param(PROGRESS_COPY_COMMAND, PROGRESS_COPY_COMMAND_TO);
    pgstat_progress_update_param(PROGRESS_COPY_TYPE,
                                 path != nullptr ? PROGRESS_COPY_TYPE_FILE : PROGRESS_COPY_TYPE_PIPE);
  }

  // Returns the number of rows.
  uint64_t finish() {
    flush();
    writer_->finish();
    output_->commit();
    return rows();
  }

 private:
  void take_batch(std::span<const ArrayBuffer> batch) override {
    writer_->write(batch);
    pgstat_progress_update_param(PROGRESS_COPY_TUPLES_PROCESSED, static_cast<int64>(rows()));
    pgstat_progress_update_param(PROGRESS_COPY_BYTES_PROCESSED, static_cast<int64>(writer_->bytes_written()));
  }

  void on_misfit(size_t column, Datum value) override {
    Form_pg_attribute attribute = columns()[column].attribute;
    const char* text = OutputFunctionCall(text_mapping(attribute).output, value);
    ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
            errmsg("cannot export a value of column \"%s\"", NameStr(attribute->attname)),
            errdetail("Row " UINT64_FORMAT " has %s, which the file's type for %s cannot hold.", rows_in(column) + 1,
                      CopyLimitPrintoutLength(text), SqlType{attribute->atttypid, attribute->atttypmod}.name()),
            errhint("Cast the column to text. It can be imported into its own type again."));
  }

  std::unique_ptr<Output> output_;
  std::unique_ptr<Writer> writer_;
};

// Ordinary C++, so that an unfinished file is gone before the client hears of the error.
template <class Collect>
uint64_t write_file(std::span<const ExportColumn> columns, const char* path, const CopyOptions& options,
                    Collect collect) {
  FileCollector file(columns, path, options);
  pg_call([&] { collect(file); });
  return file.finish();
}

// Notes the columns that have a value with no place in their mapping. Meanwhile, open mappings count digits.
class MisfitFinder final : public Collector {
 public:
  explicit MisfitFinder(std::span<const ExportColumn> columns) : Collector(columns), found_(columns.size()) {}

  bool found_in(size_t column) const { return found_[column]; }

 private:
  void take_batch(std::span<const ArrayBuffer> /*batch*/) override {}
  void on_misfit(size_t column, Datum /*value*/) override { found_[column] = true; }

  std::vector<bool> found_;
};

// A file's types are fixed before its first row. So the rows are first searched for what the types must hold.
template <class Collect>
void fit_mappings(std::span<ExportColumn> columns, Collect collect) {
  pg::Array<ExportColumn> partial;
  for (const ExportColumn& column : columns) {
    if (column.mapping.is_partial()) partial.push_back(column);
  }
  if (partial.empty()) return;
  auto* finder = pg::make<MisfitFinder>(CurrentMemoryContext, std::span(partial.begin(), partial.size()));
  collect(*finder);
  size_t searched = 0;
  for (ExportColumn& column : columns) {
    if (column.mapping.is_partial() && finder->found_in(searched++)) column.mapping = text_mapping(column.attribute);
    column.mapping.close();
  }
}

std::span<ExportColumn> choose_columns(TupleDesc descriptor, List* attnums, const CopyOptions& options) {
  if (attnums == NIL)
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("cannot export rows without columns"));
  pg::Array<const char*> given;
  foreach_int(attnum, attnums) given.push_back(NameStr(TupleDescAttr(descriptor, attnum - 1)->attname));
  const std::span<const char*> names = distinct_names({given.begin(), given.size()});
  const std::span columns(pg::make_zeroed<ExportColumn>(names.size()), names.size());
  foreach_int(attnum, attnums) {
    const int i = foreach_current_index(attnum);
    Form_pg_attribute attribute = TupleDescAttr(descriptor, attnum - 1);
    columns[i] = {.attribute = attribute, .name = names[i], .mapping = choose_mapping(attribute, options)};
  }
  return columns;
}

// A query can't be run twice, so its rows go straight to the file unless a type depends on them.
uint64_t write_query(QueryDesc* query, std::span<ExportColumn> columns, const char* path, const CopyOptions& options) {
  if (std::ranges::none_of(columns, &TypeMapping::is_open, &ExportColumn::mapping)) {
    return write_file(columns, path, options, [&](Collector& file) { collect_query(query, file); });
  }
  TupleDesc descriptor = CreateTupleDescCopy(query->tupDesc);
  for (int i = 0; i < descriptor->natts; ++i)
    columns[i].attribute->attnum = static_cast<AttrNumber>(i + 1);  // In the stored rows.
  Tuplestorestate* stored = store_query(query);
  const auto collect = [&](Collector& collector) { collect_stored(stored, descriptor, collector); };
  fit_mappings(columns, collect);
  const uint64_t rows = write_file(columns, path, options, collect);
  tuplestore_end(stored);
  return rows;
}

uint64_t export_table(ParseState* parser, const CopyStmt* statement, const CopyOptions& options) {
  const pg::CopyTable table = pg::open_copy_table(parser, statement);
  TupleDesc descriptor = CreateTupleDescCopyConstr(RelationGetDescr(table.relation));
  pgstat_progress_start_command(PROGRESS_COMMAND_COPY, RelationGetRelid(table.relation));
  const std::span<ExportColumn> columns = choose_columns(descriptor, table.attnums, options);

  uint64_t rows = 0;
  const char kind = table.relation->rd_rel->relkind;
  if (RELKIND_HAS_TABLE_AM(kind) || kind == RELKIND_PARTITIONED_TABLE) {
    const auto collect = [&](Collector& collector) { collect_table(table, collector); };
    fit_mappings(columns, collect);
    for (ExportColumn& column : columns) {
      column.nullable = !pg::is_never_null(*TupleDescCompactAttr(descriptor, column.attribute->attnum - 1));
    }
    rows = write_file(columns, statement->filename, options, collect);
  } else {
    // A view or a foreign table might give other rows the second time, and nothing enforces its constraints.
    rows = write_query(start_table_query(table.relation, columns), columns, statement->filename, options);
  }
  table_close(table.relation, NoLock);
  return rows;
}

uint64_t export_query(ParseState* parser, const CopyStmt* statement, RawStmt* raw, const CopyOptions& options) {
  QueryDesc* query = start_query(raw, parser->p_sourcetext, CURSOR_OPT_PARALLEL_OK);
  TupleDesc descriptor = CreateTupleDescCopy(query->tupDesc);
  pgstat_progress_start_command(PROGRESS_COMMAND_COPY, InvalidOid);
  return write_query(query, choose_columns(descriptor, live_attnums(descriptor), options), statement->filename,
                     options);
}

}  // namespace

uint64_t copy_to(ParseState* parser, const CopyStmt* statement, RawStmt query, const CopyOptions& options) {
  if (statement->filename != nullptr) check_may_write_files();
  MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext, "colonnade export", ALLOCSET_DEFAULT_SIZES);
  MemoryContext outer = MemoryContextSwitchTo(memory);
  PushCopiedSnapshot(GetActiveSnapshot());
  UpdateActiveSnapshotCommandId();

  const uint64_t rows = statement->relation != nullptr ? export_table(parser, statement, options)
                                                       : export_query(parser, statement, &query, options);
  pgstat_progress_end_command();
  PopActiveSnapshot();
  MemoryContextSwitchTo(outer);
  MemoryContextDelete(memory);
  return rows;
}

}  // namespace colonnade::interchange
