#include "interchange/export/copy_to.h"

#include "interchange/convert/column_match.h"
#include "interchange/convert/column_names.h"
#include "interchange/export/file_collector.h"
#include "interchange/export/folder_export.h"
#include "interchange/export/query_source.h"
#include "interchange/export/table_source.h"
#include "interchange/io/client.h"
#include "pg/boundary.h"
#include "pg/memory.h"
#include "pg/version/differences.h"

extern "C" {
#include "access/table.h"
#include "commands/progress.h"
#include "utils/backend_progress.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
}

namespace colonnade::interchange {
namespace {

// Ordinary C++, so that an unfinished file is gone before the client hears of the error.
template <class Collect>
uint64_t write_file(std::span<const ExportColumn> columns, FileAccess* target, const CopyOptions& options,
                    Collect collect) {
  FileCollector file(columns,
                     target != nullptr ? target->to_write(target->path()).create(target->path())
                                       : open_client_output(int(columns.size())),
                     options);
  pg_call([&] { collect(file); });
  return file.finish();
}

// Notes the columns that have a value with no place in their mapping. Meanwhile, open mappings count digits.
class MisfitFinder final : public Collector {
 public:
  explicit MisfitFinder(std::span<const ExportColumn> columns) : Collector(columns), found_(columns.size()) {}

  bool found_in(size_t column) const { return found_[column]; }

 private:
  void take_batch(std::vector<ArrayBuffer>& /*batch*/) override {}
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
uint64_t write_query(QueryDesc* query, std::span<ExportColumn> columns, FileAccess* target,
                     const CopyOptions& options) {
  if (options.partition_by == NIL && std::ranges::none_of(columns, &TypeMapping::is_open, &ExportColumn::mapping)) {
    return write_file(columns, target, options, [&](Collector& file) { collect_query(query, file); });
  }
  TupleDesc descriptor = CreateTupleDescCopy(query->tupDesc);
  for (int i = 0; i < descriptor->natts; ++i)
    columns[i].attribute->attnum = static_cast<AttrNumber>(i + 1);  // In the stored rows.
  const size_t in_files = move_folder_columns_last(columns, options);
  Tuplestorestate* stored = store_query(query);
  const auto collect = [&](Collector& collector) { collect_stored(stored, descriptor, collector); };
  fit_mappings(columns.first(in_files), collect);
  const uint64_t rows = options.partition_by == NIL
                            ? write_file(columns, target, options, collect)
                            : write_folders(*target, stored, descriptor, columns, in_files, options);
  tuplestore_end(stored);
  return rows;
}

void start_progress(Oid table, const FileAccess* target) {
  pgstat_progress_start_command(PROGRESS_COMMAND_COPY, table);
  pgstat_progress_update_param(PROGRESS_COPY_COMMAND, PROGRESS_COPY_COMMAND_TO);
  pgstat_progress_update_param(PROGRESS_COPY_TYPE,
                               target != nullptr ? PROGRESS_COPY_TYPE_FILE : PROGRESS_COPY_TYPE_PIPE);
}

// Checks the privileges. Ordinary C++.
FileAccess* open_target(const char* path, Oid server) {
  auto* owner = pg_call([] { return pg::make<std::optional<FileAccess>>(CurrentMemoryContext); });
  FileAccess& target = owner->emplace(Location{path, server});
  target.to_write(path);
  return &target;
}

uint64_t export_table(ParseState* parser, const CopyStmt* statement, FileAccess* target, const CopyOptions& options) {
  const pg::CopyTable table = pg::open_copy_table(parser, statement);
  TupleDesc descriptor = CreateTupleDescCopyConstr(RelationGetDescr(table.relation));
  start_progress(RelationGetRelid(table.relation), target);
  const std::span<ExportColumn> columns = choose_columns(descriptor, table.attnums, options);

  uint64_t rows = 0;
  const char kind = table.relation->rd_rel->relkind;
  if (options.partition_by == NIL && (RELKIND_HAS_TABLE_AM(kind) || kind == RELKIND_PARTITIONED_TABLE)) {
    const auto collect = [&](Collector& collector) { collect_table(table, collector); };
    fit_mappings(columns, collect);
    for (ExportColumn& column : columns) {
      column.nullable = !pg::is_never_null(*TupleDescCompactAttr(descriptor, column.attribute->attnum - 1));
    }
    rows = write_file(columns, target, options, collect);
  } else {
    // A view or a foreign table might give other rows the second time, and nothing enforces its constraints.
    rows = write_query(start_table_query(table.relation, columns), columns, target, options);
  }
  table_close(table.relation, NoLock);
  return rows;
}

uint64_t export_query(ParseState* parser, RawStmt* raw, FileAccess* target, const CopyOptions& options) {
  QueryDesc* query = start_query(raw, parser->p_sourcetext, CURSOR_OPT_PARALLEL_OK);
  TupleDesc descriptor = CreateTupleDescCopy(query->tupDesc);
  start_progress(InvalidOid, target);
  return write_query(query, choose_columns(descriptor, live_attnums(descriptor), options), target, options);
}

}  // namespace

uint64_t copy_to(ParseState* parser, const CopyStmt* statement, RawStmt query, const CopyOptions& options) {
  MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext, "colonnade export", ALLOCSET_DEFAULT_SIZES);
  MemoryContext outer = MemoryContextSwitchTo(memory);
  FileAccess* target = statement->filename != nullptr ? open_target(statement->filename, options.server) : nullptr;
  PushCopiedSnapshot(GetActiveSnapshot());
  UpdateActiveSnapshotCommandId();

  const uint64_t rows = statement->relation != nullptr ? export_table(parser, statement, target, options)
                                                       : export_query(parser, &query, target, options);
  pgstat_progress_end_command();
  PopActiveSnapshot();
  MemoryContextSwitchTo(outer);
  MemoryContextDelete(memory);
  return rows;
}

}  // namespace colonnade::interchange
