#include "interchange/export/table_source.h"

#include "interchange/export/vector_source.h"
#include "pg/table_kind.h"

extern "C" {
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
}

namespace colonnade::interchange {
namespace {

const char* select_from(Relation table, std::span<const ExportColumn> columns) {
  StringInfo sql = makeStringInfo();
  for (const ExportColumn& column : columns) {
    appendStringInfo(sql, "%s %s", sql->len == 0 ? "SELECT" : ",",
                     quote_identifier(NameStr(column.attribute->attname)));
  }
  const char* schema = get_namespace_name_or_temp(RelationGetNamespace(table));
  appendStringInfo(sql, " FROM %s%s", table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE ? "" : "ONLY ",
                   quote_qualified_identifier(schema, RelationGetRelationName(table)));
  return sql->data;
}

}  // namespace

QueryDesc* start_table_query(Relation table, std::span<const ExportColumn> columns) {
  const char* sql = select_from(table, columns);
  // No parallel plan, which would shuffle the rows.
  QueryDesc* query = start_query(linitial_node(RawStmt, pg_parse_query(sql)), sql, 0);
  // Our lock does not keep the schema from being renamed.
  if (linitial_node(RangeTblEntry, query->plannedstmt->rtable)->relid != RelationGetRelid(table)) {
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("table \"%s\" was replaced during the export", RelationGetRelationName(table)));
  }
  return query;
}

void collect_table(const pg::CopyTable& table, Collector& collector) {
  if (pg::is_colonnade(table.relation) && !table.has_row_security && RelationIsScannable(table.relation)) {
    collect_vectors(table.relation, collector);
  } else {
    collect_query(start_table_query(table.relation, collector.columns()), collector);
  }
}

}  // namespace colonnade::interchange
