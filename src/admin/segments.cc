// colonnade.segments(), which is behind the views colonnade.columns and colonnade.row_groups.
#include "admin/result_rows.h"
#include "admin/segment_summary.h"
#include "admin/targets.h"
#include "pg/boundary.h"
#include "storage/delta_tree.h"
#include "storage/group_reader.h"

extern "C" {
#include "access/table.h"
#include "access/xact.h"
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

// A row for each column that the user may read, and one with no name for the group as a whole.
void describe_group(Relation table, const GroupEntry& entry, storage::GroupReader& group, const ReadRights& rights,
                    ResultRows& result) {
  const auto add = [&](const char* column, uint32_t bytes, NullableDatum encodings, std::optional<Bounds> bounds) {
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
  add(nullptr, entry.shape.bytes, kNull, std::nullopt);
  group.open(table, entry.shape);
  for (int index = 0; index < RelationGetNumberOfAttributes(table); ++index) {
    Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(table), index);
    codec::ColumnReader* column = group.column(index);
    if (column == nullptr || attribute->attisdropped || !rights.column(NameStr(attribute->attname))) continue;
    add(NameStr(attribute->attname), group.column_bytes(index), {encodings_of(*column), false},
        bounds_of(*column, attribute->atttypid));
  }
}

// A group that was rolled back, or is not yet committed, holds values that nobody else may ever read.
bool is_committed(const GroupEntry& entry) {
  const TransactionId xmin = HeapTupleHeaderGetRawXmin(entry.header.get());
  return entry.is_group() && (entry.header.frozen() || TransactionIdIsCurrentTransactionId(xmin) ||
                              (TransactionIdIsValid(xmin) && TransactionIdDidCommit(xmin)));
}

Datum segments(FunctionCallInfo fcinfo) {
  ResultRows result(fcinfo);
  const ReadRights rights(PG_GETARG_OID(0));
  if (!rights.any_column() || !rights.all_rows()) PG_RETURN_VOID();

  MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext, "colonnade segments", ALLOCSET_DEFAULT_SIZES);
  storage::LazyGroupReader groups(CurrentMemoryContext);
  foreach_oid(part, lock_colonnade_parts(PG_GETARG_OID(0), AccessShareLock)) {
    Relation table = table_open(part, NoLock);
    for (const GroupEntry& entry : storage::list_entries(table, storage::end_row(table))) {
      CHECK_FOR_INTERRUPTS();
      MemoryContext caller = MemoryContextSwitchTo(memory);
      if (is_committed(entry)) describe_group(table, entry, groups.get(), rights, result);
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

COLONNADE_SQL_FUNCTION(colonnade_segments, colonnade::admin::segments)
