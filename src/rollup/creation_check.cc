#include "rollup/creation_check.h"

#include "pg/boundary.h"
#include "pg/restoring.h"
#include "pg/table_kind.h"
#include "rollup/definition.h"

extern "C" {
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "commands/tablecmds.h"
#include "nodes/makefuncs.h"
#include "parser/parse_utilcmd.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
}

namespace colonnade::rollup {
namespace {

ProcessUtility_hook_type next_hook = nullptr;

void check_key(Oid table, const IndexElem& element) {
  Node* key = element.expr;
  if (key == nullptr) {
    Var* column = makeVar(1, get_attnum(table, element.name), InvalidOid, -1, InvalidOid, 0);
    if (column->varattno <= 0) return;  // PostgreSQL will complain.
    get_atttypetypmodcoll(table, column->varattno, &column->vartype, &column->vartypmod, &column->varcollid);
    key = exec::as_node(column);
  }
  if (can_be_key(key)) return;
  ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
          errmsg("this value of type %s cannot be a rollup's key",
                 format_type_with_typemod(exprType(key), exprTypmod(key))),
          errdetail("Two values that count as equal must be the same in every way, and none may use the whole row."),
          errhint("Use integers, times, uuid, text with a deterministic collation, or numeric with a scale."));
}

void check(const IndexStmt& statement, const char* text) {
  const Oid table =
      RangeVarGetRelidExtended(statement.relation, statement.concurrent ? ShareUpdateExclusiveLock : ShareLock, 0,
                               RangeVarCallbackOwnsRelation, nullptr);
  if (!pg::is_colonnade(table) && !get_rel_relispartition(table) &&
      get_rel_relkind(table) != RELKIND_PARTITIONED_TABLE) {
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("only a colonnade table can have a rollup"),
            errdetail("\"%s\" has no row groups to sum up.", get_rel_name(table)));
  }
  if (statement.whereClause != nullptr)
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("a rollup cannot have a WHERE clause"),
            errhint("Make the condition's columns keys."));
  for (const IndexElem* element :
       exec::items<IndexElem>(transformIndexStmt(table, exec::copy_of_node(&statement), text)->indexParams))
    check_key(table, *element);
}

void process_utility(PlannedStmt* statement, const char* text, bool read_only_tree, ProcessUtilityContext context,
                     ParamListInfo parameters, QueryEnvironment* environment, DestReceiver* receiver,
                     QueryCompletion* completion) {
  const IndexStmt* index =
      IsA(statement->utilityStmt, IndexStmt) ? castNode(IndexStmt, statement->utilityStmt) : nullptr;
  if (index != nullptr && !index->transformed && index->accessMethod != nullptr &&
      strcmp(index->accessMethod, "colonnade_rollup") == 0 && !pg::is_restoring())
    check(*index, text);
  next_hook(statement, text, read_only_tree, context, parameters, environment, receiver, completion);
}

}  // namespace

void install_creation_check() {
  next_hook = ProcessUtility_hook != nullptr ? ProcessUtility_hook : standard_ProcessUtility;
  ProcessUtility_hook = kCallback<process_utility>;
}

}  // namespace colonnade::rollup
