#include "interchange/export/folder_export.h"

#include "interchange/export/append_datum.h"
#include "interchange/export/file_collector.h"
#include "interchange/export/query_source.h"
#include "pg/boundary.h"
#include "pg/memory.h"

extern "C" {
#include "catalog/pg_collation_d.h"
#include "catalog/pg_operator_d.h"
#include "catalog/pg_type_d.h"
#include "common/pg_prng.h"
#include "executor/executor.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/tuplesort.h"
}

namespace colonnade::interchange {
namespace {

constexpr const char* kNullMarker = "__HIVE_DEFAULT_PARTITION__";

// The next four are server-style.
void append_escaped(StringInfo path, const char* text) {
  const bool looks_special = strcmp(text, kNullMarker) == 0 || strcmp(text, "NULL") == 0 || text[0] == '.';
  const std::string_view utf8 = pg_server_to_any(text, int(strlen(text)), PG_UTF8);
  for (size_t i = 0; i < utf8.size(); ++i) {
    const auto byte = static_cast<unsigned char>(utf8[i]);
    const bool is_plain =
        byte < 0x80 && (isalnum(byte) != 0 || strchr("-_.", byte) != nullptr) && (i > 0 || !looks_special);
    is_plain ? appendStringInfoChar(path, char(byte)) : appendStringInfo(path, "%%%02X", byte);
  }
}

text* folder_of(TupleTableSlot* row, std::span<const ExportColumn> keys, std::span<const TypeMapping> mappings) {
  StringInfo path = makeStringInfo();
  for (size_t i = 0; i < keys.size(); ++i) {
    bool is_null = false;
    const Datum value = slot_getattr(row, keys[i].attribute->attnum, &is_null);
    append_escaped(path, keys[i].name);
    appendStringInfoChar(path, '=');
    if (is_null) appendStringInfoString(path, kNullMarker);
    if (!is_null)
      append_escaped(path, mappings[i].type.oid == BOOLOID ? (DatumGetBool(value) ? "true" : "false")
                                                           : portable_text(mappings[i].output, value));
    appendStringInfoChar(path, '/');
  }
  return cstring_to_text(path->data);
}

// With two more columns: the folder, and the row's number, which keeps the order within that.
TupleDesc with_folder(TupleDesc descriptor) {
  TupleDesc longer = CreateTemplateTupleDesc(descriptor->natts + 2);
  for (int attnum = 1; attnum <= descriptor->natts; ++attnum)
    TupleDescCopyEntry(longer, AttrNumber(attnum), descriptor, AttrNumber(attnum));
  TupleDescInitEntry(longer, AttrNumber(descriptor->natts + 1), "folder", TEXTOID, -1, 0);
  TupleDescInitEntry(longer, AttrNumber(descriptor->natts + 2), "number", INT8OID, -1, 0);
  return longer;
}

// An instant is written in UTC, which every reader takes.
Tuplesortstate* sort_by_folder(Tuplestorestate* rows, TupleDesc descriptor, TupleDesc longer,
                               std::span<const ExportColumn> keys) {
  const int count = descriptor->natts;
  std::array columns = {AttrNumber(count + 1), AttrNumber(count + 2)};
  std::array<Oid, 2> operators = {TextLessOperator, Int8LessOperator};
  std::array<Oid, 2> collations = {C_COLLATION_OID, InvalidOid};
  std::array nulls_first = {false, false};
  Tuplesortstate* sort = tuplesort_begin_heap(longer, 2, columns.data(), operators.data(), collations.data(),
                                              nulls_first.data(), work_mem, nullptr, TUPLESORT_NONE);
  pg::Array<TypeMapping> mappings;
  for (const ExportColumn& key : keys) mappings.push_back(text_mapping(key.attribute));
  TupleTableSlot* in = MakeSingleTupleTableSlot(descriptor, &TTSOpsMinimalTuple);
  TupleTableSlot* out = MakeSingleTupleTableSlot(longer, &TTSOpsVirtual);
  const int settings = NewGUCNestLevel();
  set_config_option("timezone", "UTC", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
  MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "colonnade folder", ALLOCSET_DEFAULT_SIZES);
  tuplestore_rescan(rows);
  for (int64 number = 0; tuplestore_gettupleslot(rows, true, false, in); ++number, MemoryContextReset(scratch)) {
    CHECK_FOR_INTERRUPTS();
    MemoryContext outer = MemoryContextSwitchTo(scratch);
    slot_getallattrs(in);
    ExecClearTuple(out);
    std::copy_n(in->tts_values, count, out->tts_values);
    std::fill_n(std::copy_n(in->tts_isnull, count, out->tts_isnull), 2, false);
    out->tts_values[count] = PointerGetDatum(folder_of(in, keys, mappings));
    out->tts_values[count + 1] = Int64GetDatum(number);
    tuplesort_puttupleslot(sort, ExecStoreVirtualTuple(out));
    MemoryContextSwitchTo(outer);
  }
  AtEOXact_GUC(true, settings);
  ExecDropSingleTupleTableSlot(in);
  tuplesort_performsort(sort);
  return sort;
}

bool has_files(FileSystem& system, const std::string& folder) {
  if (!system.status_of(folder)) return false;
  return std::ranges::any_of(system.names_in(folder), [&](const std::string& name) {
    const std::optional<PathStatus> status = system.status_of(folder + name);
    return !status || status->type != PathStatus::Type::kFolder || name.find('=') == std::string::npos ||
           has_files(system, folder + name + '/');
  });
}

struct WrittenFiles {
  explicit WrittenFiles(FileSystem& in) : system(in) {}
  WrittenFiles(const WrittenFiles&) = delete;
  WrittenFiles& operator=(const WrittenFiles&) = delete;
  ~WrittenFiles() { system.discard(paths); }

  FileSystem& system;
  std::vector<std::string> paths;
};

}  // namespace

size_t move_folder_columns_last(std::span<ExportColumn> columns, const CopyOptions& options) {
  size_t others = columns.size();
  foreach_node(String, name, options.partition_by) {
    const auto found = std::ranges::find_if(
        columns.first(others), [&](const ExportColumn& column) { return strcmp(column.name, name->sval) == 0; });
    if (found == columns.begin() + std::ptrdiff_t(others--))
      ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
              errmsg("column \"%s\" of PARTITION_BY is not exported, or is named twice", name->sval));
    std::rotate(found, found + 1, columns.end());
  }
  if (others == 0)
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("PARTITION_BY leaves no column for the files"));
  return others;
}

uint64_t write_folders(FileAccess& access, Tuplestorestate* rows, TupleDesc descriptor,
                       std::span<const ExportColumn> columns, size_t in_files, const CopyOptions& options) {
  const std::string root = access.path() + (access.path().ends_with('/') ? "" : "/");
  WrittenFiles written(access.to_write(root));
  if (has_files(written.system, root)) {
    throw Error{.code = ERRCODE_DUPLICATE_FILE,
                .message = "folder \"" + root + "\" is not empty",
                .hint = "Its files would count as part of the export."};
  }
  written.system.create_folders(root);
  TupleDesc longer = pg_call([&] { return with_folder(descriptor); });
  Tuplesortstate* sort = pg_call([&] { return sort_by_folder(rows, descriptor, longer, columns.subspan(in_files)); });
  TupleTableSlot* row = pg_call([&] { return MakeSingleTupleTableSlot(longer, &TTSOpsMinimalTuple); });
  // Empty at the end. Server-style.
  const auto next_folder = [&]() -> std::string_view {
    CHECK_FOR_INTERRUPTS();
    if (!tuplesort_gettupleslot(sort, true, false, row, nullptr)) return {};
    slot_getallattrs(row);
    const char* name = DatumGetPointer(row->tts_values[descriptor->natts]);
    return {VARDATA_ANY(name), VARSIZE_ANY_EXHDR(name)};
  };
  // A request of an export that was given up may still arrive, and must not touch this one's files.
  const std::string name =
      "data-" + std::to_string(pg_prng_uint32(&pg_global_prng_state)) + '.' + format_option(options.format);
  uint64_t count = 0;
  MemoryContext file_memory =
      pg_call([] { return AllocSetContextCreate(CurrentMemoryContext, "colonnade folder", ALLOCSET_SMALL_SIZES); });
  for (std::string_view next = pg_call(next_folder); !next.empty(); MemoryContextReset(file_memory)) {
    const std::string folder(next);
    std::string path = root + folder;
    written.system.create_folders(path);
    path += name;
    MemoryContext outer = MemoryContextSwitchTo(file_memory);
    FileCollector file(columns.first(in_files), written.system.create(path), options);
    MemoryContextSwitchTo(outer);
    pg_call([&] {
      for (; next == folder; next = next_folder()) collect_row(row, file);
    });
    written.paths.push_back(path);
    count += file.finish();
  }
  pg_call([&] {
    ExecDropSingleTupleTableSlot(row);
    tuplesort_end(sort);
  });
  written.paths.clear();
  return count;
}

}  // namespace colonnade::interchange
