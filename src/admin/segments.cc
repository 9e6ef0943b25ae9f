// colonnade.segments() and _paths(), which are behind the views colonnade.columns and colonnade.row_groups.
#include "admin/insert_outcome.h"
#include "admin/result_rows.h"
#include "admin/segment_summary.h"
#include "admin/targets.h"
#include "mvcc/window.h"
#include "pg/boundary.h"
#include "storage/delta_tree.h"
#include "storage/group_reader.h"

extern "C" {
#include "access/table.h"
#include "catalog/pg_type_d.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"
}

namespace colonnade::admin {
namespace {

using storage::GroupEntry;

// Ordinary C++.
Datum encodings_of(codec::ColumnReader& column) {
  std::set<std::string> names;
  add_encodings(column, names);
  return encodings_datum(names);
}

struct ShownColumn {
  int index;
  const char* name;
  Extremes extremes;
};

pg::Array<ShownColumn> readable_columns(Relation table, const ReadRights& rights) {
  pg::Array<ShownColumn> columns;
  for (int index = 0; index < RelationGetNumberOfAttributes(table); ++index) {
    Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(table), index);
    if (attribute->attisdropped || !rights.column(NameStr(attribute->attname))) continue;
    columns.push_back({index, NameStr(attribute->attname), Extremes(attribute->atttypid)});
  }
  return columns;
}

// A group goes on holding values that were deleted or replaced, so only the rows that the caller sees may count.
void find_extremes(Relation table, storage::RowRange rows, pg::Array<ShownColumn>& columns) {
  mvcc::SnapshotJudge judge(table, GetActiveSnapshot());
  mvcc::WindowReader windows(table, judge, mvcc::WindowReader::Detail::kValues);
  while (!rows.empty()) {
    const mvcc::Window& window = windows.read(rows);
    rows.begin = window.rows.end;
    if (window.unlisted_count == 0) continue;
    storage::GroupReader& group = windows.groups().open(table, window.group);
    for (ShownColumn& column : columns) {
      if (codec::ColumnReader* reader = group.column(column.index)) {
        column.extremes.add(*reader, window.vector, window.unlisted, window.unlisted_count);
      }
    }
  }
  windows.release();
  windows.groups().destroy();
}

// A row for each column that the user may read, and one with no name for the group as a whole.
void describe_group(Relation table, const GroupEntry& entry, storage::GroupReader& group, const ReadRights& rights,
                    ResultRows& result) {
  const auto add = [&](const char* column, uint32_t bytes, NullableDatum encodings, std::optional<TextBounds> bounds) {
    result.add({{RelationGetRelid(table), false},
                bigint(int64(entry.key.row())),
                bigint(entry.shape.rows),
                {BoolGetDatum(entry.header.frozen()), false},
                text_or_null(column),
                bigint(bytes),
                encodings,
                text_or_null(bounds ? bounds->least : nullptr),
                text_or_null(bounds ? bounds->greatest : nullptr)});
  };
  group.open(table, entry.shape);
  add(nullptr, entry.shape.bytes + (entry.shape.has(storage::GroupShape::kPatch) ? group.base().bytes : 0), kNull,
      std::nullopt);
  pg::Array<ShownColumn> columns = readable_columns(table, rights);
  find_extremes(table, entry.range(), columns);
  group.open(table, entry.shape);
  for (const ShownColumn& column : columns) {
    if (codec::ColumnReader* reader = group.column(column.index)) {
      add(column.name, group.column_bytes(column.index), {encodings_of(*reader), false}, column.extremes.as_text());
    }
  }
}

// A row for each leaf, and one with no keys for the remainder. A key may be known only from rows that are deleted.
void describe_paths(Relation table, const GroupEntry& entry, storage::GroupReader& group, const ReadRights& rights,
                    ResultRows& result) {
  if (!object_ownercheck(RelationRelationId, RelationGetRelid(table), GetUserId())) return;
  group.open(table, entry.shape);
  for (const ShownColumn& column : readable_columns(table, rights)) {
    const codec::ColumnReader* reader = group.column(column.index);
    if (reader == nullptr || reader->documents() == nullptr) continue;
    pg::Array<Datum> keys;
    const auto add = [&](uint32_t bytes) {
      result.add({text_or_null(column.name),
                  {PointerGetDatum(construct_array_builtin(keys.begin(), int(keys.size()), TEXTOID)), false},
                  bigint(bytes)});
    };
    add(reader->documents()->remainder_region().size());
    const std::span nodes = reader->documents()->nodes();
    std::array<uint32_t, codec::kMostPathKeys> ends{};
    for (uint32_t number = 1; number < nodes.size(); ++number) {
      while (!keys.empty() && ends[keys.size() - 1] == number) keys.truncate(keys.size() - 1);
      ends[keys.size()] = nodes[number].end;
      const std::string_view key = nodes[number].key;
      keys.push_back(PointerGetDatum(cstring_to_text_with_len(key.data(), int(key.size()))));
      if (nodes[number].type != codec::NodeType::kObject) add(nodes[number].values.bytes + nodes[number].states.bytes);
    }
  }
}

template <auto kDescribe>
Datum describe_groups(FunctionCallInfo fcinfo) {
  ResultRows result(fcinfo);
  List* parts = lock_for_reader(PG_GETARG_OID(0));
  const ReadRights rights(PG_GETARG_OID(0));

  MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext, "colonnade segments", ALLOCSET_DEFAULT_SIZES);
  storage::LazyGroupReader groups(CurrentMemoryContext);
  foreach_oid(part, parts) {
    Relation table = table_open(part, NoLock);
    for (const GroupEntry& entry : storage::list_entries(table, storage::end_row(table))) {
      CHECK_FOR_INTERRUPTS();
      if (!entry.is_group() || !is_insert_done(entry.header.get())) continue;
      MemoryContext caller = MemoryContextSwitchTo(memory);
      kDescribe(table, entry, groups.get(), rights, result);
      MemoryContextSwitchTo(caller);
      MemoryContextReset(memory);
    }
    groups.close();
    table_close(table, NoLock);
  }
  PG_RETURN_VOID();
}

}  // namespace
}  // namespace colonnade::admin

COLONNADE_SQL_FUNCTION(colonnade_segments, colonnade::admin::describe_groups<colonnade::admin::describe_group>)
COLONNADE_SQL_FUNCTION(colonnade_paths, colonnade::admin::describe_groups<colonnade::admin::describe_paths>)
