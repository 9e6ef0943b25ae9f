#include "exec/write/partition_survey.h"

#include "exec/write/row_checks.h"
#include "pg/options/statement.h"
#include "pg/table_kind.h"

extern "C" {
#include "catalog/pg_inherits.h"
#include "commands/defrem.h"
#include "utils/syscache.h"
}

namespace colonnade::exec {

PartitionSurvey::PartitionSurvey(Relation table) : has_colonnade(pg::is_colonnade(table)) {
  if (table->rd_rel->relkind != RELKIND_PARTITIONED_TABLE) return;
  const Oid colonnade = get_table_am_oid(pg::kAccessMethodName, true);
  may_watch_rows = !RowChecks::cover(table);
  foreach_oid(id, find_all_inheritors(RelationGetRelid(table), NoLock, nullptr)) {
    HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(id));
    if (row == nullptr) continue;
    const FormData_pg_class& member = *reinterpret_cast<Form_pg_class>(GETSTRUCT(row));
    has_colonnade = has_colonnade || (member.relkind == RELKIND_RELATION && member.relam == colonnade);
    has_foreign = has_foreign || member.relkind == RELKIND_FOREIGN_TABLE;
    may_watch_rows = may_watch_rows || (id != RelationGetRelid(table) && member.relhastriggers) ||
                     member.relchecks != table->rd_rel->relchecks;
    ReleaseSysCache(row);
  }
}

}  // namespace colonnade::exec
