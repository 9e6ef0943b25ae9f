#include "compact_index/ddl.h"

#include <span>

#include "compact_index/conversion.h"
#include "pg/boundary.h"
#include "pg/index_kind.h"
#include "pg/options/stored.h"
#include "pg/table_kind.h"
#include "pg/version/index_method.h"

extern "C" {
#include "access/relation.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "commands/tablecmds.h"
#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
}

namespace colonnade::compact_index {
namespace {

ProcessUtility_hook_type next_utility = nullptr;

void check_server() {
  if (pg::kAnyMethodCanBeKey) return;
  ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("compact indexes need PostgreSQL 18"),
          errdetail("Before that, keys, foreign keys and ON CONFLICT work only with B-trees."));
}

// The keys with the option, in the elements of CREATE TABLE or the commands of ALTER TABLE.
List* keys_with_option(List* nodes) {
  List* found = NIL;
  foreach_ptr(Node, node, nodes) {
    if (IsA(node, AlterTableCmd) && castNode(AlterTableCmd, node)->def != nullptr)
      found = list_concat(found, keys_with_option(lappend(NIL, castNode(AlterTableCmd, node)->def)));
    if (IsA(node, ColumnDef)) found = list_concat(found, keys_with_option(castNode(ColumnDef, node)->constraints));
    const Constraint* key = IsA(node, Constraint) ? castNode(Constraint, node) : nullptr;
    if (key != nullptr && (key->contype == CONSTR_PRIMARY || key->contype == CONSTR_UNIQUE) &&
        pg::find_option(key->options, kCompactOption) != nullptr)
      found = lappend(found, node);
  }
  return found;
}

List* keys_with_option(Node* statement) {
  if (IsA(statement, CreateStmt)) return keys_with_option(castNode(CreateStmt, statement)->tableElts);
  return IsA(statement, AlterTableStmt) ? keys_with_option(castNode(AlterTableStmt, statement)->cmds) : NIL;
}

void choose_method(Constraint* key) {
  DefElem* option = pg::find_option(key->options, kCompactOption);
  if (!defGetBoolean(option)) {
    key->options = list_delete_ptr(key->options, option);
    return;
  }
  check_server();
  if (pg::is_without_overlaps(*key)) {
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("a key WITHOUT OVERLAPS cannot be compact"));
  }
  key->access_method = pstrdup(pg::kCompactMethodName);
}

bool is_compact(Oid index) { return pg::is_compact_method(get_rel_relam(index)); }

// pg_upgrade would then take the file for a B-tree's.
void check_resets(const AlterTableStmt* statement) {
  foreach_node(AlterTableCmd, command, statement->cmds) {
    if (command->subtype != AT_ResetRelOptions ||
        pg::find_option(castNode(List, command->def), kCompactOption) == nullptr)
      continue;
    const Oid index = RangeVarGetRelid(statement->relation, NoLock, true);
    if (OidIsValid(index) && is_compact(index)) refuse_to_unset_compact();
  }
}

void remove_options(Oid index) {
  Relation pg_class = table_open(RelationRelationId, RowExclusiveLock);
  HeapTuple old_row = SearchSysCacheLockedCopy1(RELOID, ObjectIdGetDatum(index));
  const int column = Anum_pg_class_reloptions;
  const Datum nothing = 0;
  const bool is_null = true;
  CatalogTupleUpdate(pg_class, &old_row->t_self,
                     heap_modify_tuple_by_cols(old_row, RelationGetDescr(pg_class), 1, &column, &nothing, &is_null));
  UnlockTuple(pg_class, &old_row->t_self, InplaceUpdateTupleLock);
  table_close(pg_class, RowExclusiveLock);
}

bool uses_one_of(Oid index, Oid table, const List* column_names) {
  HeapTuple row = SearchSysCache1(INDEXRELID, ObjectIdGetDatum(index));
  const auto* form = reinterpret_cast<Form_pg_index>(GETSTRUCT(row));
  bool uses = false;
  for (const int16 column : std::span(form->indkey.values, form->indnatts))
    uses = uses || list_member(column_names, makeString(get_attname(table, column, false)));
  ReleaseSysCache(row);
  return uses;
}

// When a column gets another type or expression, the server makes its keys again from their text, as B-trees, and no
// hook sees that. So they lose the option first. Returns their names, by which they are converted afterwards.
List* release_rebuilt_keys(AlterTableStmt* statement) {
  List* columns = NIL;
  foreach_node(AlterTableCmd, command, statement->cmds) {
    if (command->subtype == AT_AlterColumnType || command->subtype == AT_SetExpression)
      columns = lappend(columns, makeString(command->name));
  }
  const Oid root =
      columns == NIL || XactReadOnly ? InvalidOid : AlterTableLookupRelation(statement, AccessExclusiveLock);
  List* names = NIL;
  foreach_oid(id, OidIsValid(root) ? find_all_inheritors(root, AccessExclusiveLock, nullptr) : NIL) {
    Relation table = relation_open(id, NoLock);
    foreach_oid(index, RelationGetIndexList(table)) {
      if (!is_compact(index) || get_rel_relispartition(index) || !OidIsValid(get_index_constraint(index)) ||
          !uses_one_of(index, id, columns))
        continue;
      remove_options(index);
      names = lappend(names, makeRangeVar(get_namespace_name(RelationGetNamespace(table)), get_rel_name(index), -1));
    }
    relation_close(table, NoLock);
  }
  if (names != NIL) CommandCounterIncrement();
  return names;
}

void process_utility(PlannedStmt* planned, const char* text, bool read_only_tree, ProcessUtilityContext context,
                     ParamListInfo parameters, QueryEnvironment* environment, DestReceiver* receiver,
                     QueryCompletion* completion) {
  if (keys_with_option(planned->utilityStmt) != NIL) {
    planned = static_cast<PlannedStmt*>(copyObjectImpl(planned));
    foreach_node(Constraint, key, keys_with_option(planned->utilityStmt)) choose_method(key);
  }
  Node* statement = planned->utilityStmt;
  if (IsA(statement, IndexStmt) && strcmp(castNode(IndexStmt, statement)->accessMethod, pg::kCompactMethodName) == 0)
    check_server();
  List* rebuilt = NIL;
  if (IsA(statement, AlterTableStmt)) {
    check_resets(castNode(AlterTableStmt, statement));
    rebuilt = release_rebuilt_keys(castNode(AlterTableStmt, statement));
  }
  next_utility(planned, text, read_only_tree, context, parameters, environment, receiver, completion);
  foreach_node(RangeVar, name, rebuilt) {
    CommandCounterIncrement();
    const Oid index = RangeVarGetRelid(name, NoLock, true);
    if (OidIsValid(index) && get_rel_relam(index) == BTREE_AM_OID) convert_index(index);
  }
}

}  // namespace

void check_compactable(Relation table) {
  check_server();
  if (pg::is_colonnade(table)) return;
  ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
          errmsg("table \"%s\" cannot have a compact index", RelationGetRelationName(table)),
          errdetail("It is not a colonnade table, and such an index holds a colonnade table's row numbers."),
          errhint("Use a B-tree, or ALTER TABLE ... SET ACCESS METHOD colonnade."));
}

void refuse_to_unset_compact() {
  ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("a compact index cannot become a B-tree"),
          errhint("Drop the key or the index, and make it again."));
}

void install_ddl() {
  next_utility = ProcessUtility_hook != nullptr ? ProcessUtility_hook : standard_ProcessUtility;
  ProcessUtility_hook = kCallback<process_utility>;
}

}  // namespace colonnade::compact_index
