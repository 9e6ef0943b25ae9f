#include "pg/copy_table.h"

extern "C" {
#include "access/sysattr.h"
#include "access/table.h"
#include "commands/copy.h"
#include "executor/executor.h"
#include "parser/parse_relation.h"
#include "utils/rls.h"
}

namespace colonnade::pg {

CopyTable open_copy_table(ParseState* parser, const CopyStmt* statement) {
  const LOCKMODE lock = statement->is_from ? RowExclusiveLock : AccessShareLock;
  CopyTable table{.relation = table_openrv(statement->relation, lock)};
  table.attnums = CopyGetAttnums(RelationGetDescr(table.relation), table.relation, statement->attlist);
  table.item = addRangeTableEntryForRelation(parser, table.relation, lock, nullptr, false, false);

  RTEPermissionInfo* needed = table.item->p_perminfo;
  needed->requiredPerms = statement->is_from ? ACL_INSERT : ACL_SELECT;
  Bitmapset*& columns = statement->is_from ? needed->insertedCols : needed->selectedCols;
  foreach_int(attnum, table.attnums) columns = bms_add_member(columns, attnum - FirstLowInvalidHeapAttributeNumber);
  ExecCheckPermissions(parser->p_rtable, parser->p_rteperminfos, true);

  table.has_row_security = check_enable_rls(RelationGetRelid(table.relation), InvalidOid, false) == RLS_ENABLED;
  return table;
}

}  // namespace colonnade::pg
