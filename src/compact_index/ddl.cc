#include "compact_index/ddl.h"

#include "compact_index/conversion.h"
#include "compact_index/rebuilt_keys.h"
#include "pg/boundary.h"
#include "pg/index_kind.h"
#include "pg/options/stored.h"
#include "pg/restoring.h"
#include "pg/table_kind.h"
#include "pg/version/index_method.h"

extern "C" {
#include "catalog/index.h"
#include "catalog/namespace.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "tcop/utility.h"
#include "utils/lsyscache.h"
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

// As with pg_restore --no-table-access-method. The table must not lose its keys then.
bool restores_onto_heap(Node* statement) {
  const RangeVar* name = IsA(statement, IndexStmt)        ? castNode(IndexStmt, statement)->relation
                         : IsA(statement, AlterTableStmt) ? castNode(AlterTableStmt, statement)->relation
                                                          : nullptr;
  const Oid table = name != nullptr && pg::is_restoring() ? RangeVarGetRelid(name, NoLock, true) : InvalidOid;
  if (!OidIsValid(table)) return false;
  // The keys of all partitions must match.
  const List* ancestors = get_rel_relispartition(table) ? get_partition_ancestors(table) : NIL;
  const Oid top = ancestors != NIL ? llast_oid(ancestors) : table;
  if (get_rel_relkind(top) != RELKIND_PARTITIONED_TABLE) return !pg::is_colonnade(top);
  bool has_heap = false;
  foreach_oid(member, find_all_inheritors(top, NoLock, nullptr)) {
    if (pg::is_colonnade(member)) return false;
    has_heap = has_heap || get_rel_relkind(member) == RELKIND_RELATION;
  }
  return has_heap;
}

bool creates_compact_index(Node* statement) {
  return IsA(statement, IndexStmt) && strcmp(castNode(IndexStmt, statement)->accessMethod, pg::kCompactMethodName) == 0;
}

void make_btree(IndexStmt* index) {
  index->accessMethod = pstrdup(DEFAULT_INDEX_TYPE);
  index->options = list_delete_ptr(index->options, pg::find_option(index->options, kCompactOption));
}

void choose_method(Constraint* key, bool needs_btree) {
  DefElem* option = pg::find_option(key->options, kCompactOption);
  if (!defGetBoolean(option) || needs_btree) {
    key->options = list_delete_ptr(key->options, option);
    return;
  }
  check_server();
  if (pg::is_without_overlaps(*key)) {
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("a key WITHOUT OVERLAPS cannot be compact"));
  }
  key->access_method = pstrdup(pg::kCompactMethodName);
}

// pg_upgrade would then take the file for a B-tree's.
void check_resets(const AlterTableStmt* statement) {
  foreach_node(AlterTableCmd, command, statement->cmds) {
    if (command->subtype != AT_ResetRelOptions ||
        pg::find_option(castNode(List, command->def), kCompactOption) == nullptr)
      continue;
    const Oid index = RangeVarGetRelid(statement->relation, NoLock, true);
    if (OidIsValid(index) && pg::is_compact_method(get_rel_relam(index))) refuse_to_unset_compact();
  }
}

void process_utility(PlannedStmt* planned, const char* text, bool read_only_tree, ProcessUtilityContext context,
                     ParamListInfo parameters, QueryEnvironment* environment, DestReceiver* receiver,
                     QueryCompletion* completion) {
  Node* statement = planned->utilityStmt;
  if (keys_with_option(statement) != NIL || creates_compact_index(statement)) {
    planned = static_cast<PlannedStmt*>(copyObjectImpl(planned));
    statement = planned->utilityStmt;
    const bool needs_btree = restores_onto_heap(statement);
    foreach_node(Constraint, key, keys_with_option(statement)) choose_method(key, needs_btree);
    if (needs_btree && IsA(statement, IndexStmt)) make_btree(castNode(IndexStmt, statement));
    if (creates_compact_index(statement)) check_server();
  }
  RebuiltKeys rebuilt;
  if (IsA(statement, AlterTableStmt)) {
    check_resets(castNode(AlterTableStmt, statement));
    rebuilt.release(castNode(AlterTableStmt, statement));
  }
  next_utility(planned, text, read_only_tree, context, parameters, environment, receiver, completion);
  rebuilt.restore();
}

}  // namespace

void check_compactable(Relation table) {
  check_server();
  if (pg::is_colonnade(table)) return;
  ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
          errmsg("table \"%s\" cannot have a compact index", RelationGetRelationName(table)),
          errdetail("It is not a colonnade table, and such an index holds a colonnade table's row numbers."),
          errhint("Use a B-tree. colonnade.compact_keys(table, false) turns compact indexes into B-trees."));
}

void check_order(Relation index) {
  if (has_default_order(index)) return;
  ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
          errmsg("index \"%s\" cannot be compact", RelationGetRelationName(index)),
          errdetail_internal("%s", kOnlyDefaultOrder), errhint("Use a B-tree."));
}

void refuse_to_unset_compact() {
  ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("a compact index cannot become a B-tree this way"),
          errhint("Call colonnade.compact_keys(table, false)."));
}

void install_ddl() {
  next_utility = ProcessUtility_hook != nullptr ? ProcessUtility_hook : standard_ProcessUtility;
  ProcessUtility_hook = kCallback<process_utility>;
}

}  // namespace colonnade::compact_index
