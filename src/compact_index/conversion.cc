#include "compact_index/conversion.h"

#include "compact_index/ddl.h"
#include "pg/index_kind.h"
#include "pg/version/index_method.h"

extern "C" {
#include "access/attmap.h"
#include "access/genam.h"
#include "access/relation.h"
#include "access/sysattr.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/index.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_opclass.h"
#include "commands/tablecmds.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_utilcmd.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
}

namespace colonnade::compact_index {
namespace {

IndexStmt* definition_of(Relation index) {
  Relation table = table_open(index->rd_index->indrelid, NoLock);
  const AttrMap* same_columns = build_attrmap_by_name(RelationGetDescr(table), RelationGetDescr(table), false);
  RangeVar* name =
      makeRangeVar(get_namespace_name(RelationGetNamespace(table)), pstrdup(RelationGetRelationName(table)), -1);
  name->inh = false;
  table_close(table, NoLock);
  return generateClonedIndexStmt(name, index, same_columns, nullptr);
}

char* spare_name(Oid index) {
  return ChooseRelationName(get_rel_name(index), nullptr, "spare", get_rel_namespace(index), false);
}

// For this table alone, and with no constraint.
Oid create_twin(Oid old_id) {
  Relation old = index_open(old_id, AccessExclusiveLock);
  CheckTableNotInUse(old, "ALTER INDEX");
  const Oid table = old->rd_index->indrelid;
  IndexStmt* definition = definition_of(old);
  if (!OidIsValid(old->rd_rel->reltablespace)) definition->reset_default_tblspc = true;
  index_close(old, NoLock);
  const bool becomes_compact = strcmp(definition->accessMethod, pg::kCompactMethodName) != 0;
  const bool needs_option = becomes_compact && definition->isconstraint;
  definition->options = needs_option ? lappend(NIL, makeDefElem(pstrdup(kCompactOption), nullptr, -1)) : NIL;
  definition->accessMethod = pstrdup(becomes_compact ? pg::kCompactMethodName : DEFAULT_INDEX_TYPE);
  definition->idxname = spare_name(old_id);
  definition->isconstraint = definition->primary = definition->deferrable = definition->initdeferred = false;
  const Oid twin =
      DefineIndex(table, definition, InvalidOid, InvalidOid, InvalidOid, -1, false, false, true, false, true).objectId;
  CommandCounterIncrement();
  return twin;
}

void copy_statistics_targets(Oid from, Oid to) {
  List* commands = NIL;
  for (AttrNumber column = 1; HeapTuple row = SearchSysCacheAttNum(from, column); ++column) {
    bool is_null = false;
    const Datum target = SysCacheGetAttr(ATTNUM, row, Anum_pg_attribute_attstattarget, &is_null);
    ReleaseSysCache(row);
    if (is_null) continue;
    auto* command = makeNode(AlterTableCmd);
    command->subtype = AT_SetStatistics;
    command->num = column;
    command->def = reinterpret_cast<Node*>(makeInteger(DatumGetInt16(target)));
    commands = lappend(commands, command);
  }
  if (commands != NIL) AlterTableInternal(to, commands, false);
}

// The swap gives each index the other's dependencies.
void depend_on_classes(Oid id) {
  Relation index = index_open(id, NoLock);
  const ObjectAddress self{RelationRelationId, id, 0};
  for (int key = 1; key <= IndexRelationGetNumberOfKeyAttributes(index); ++key) {
    const ObjectAddress operator_class{OperatorClassRelationId, get_index_column_opclass(id, key), 0};
    recordDependencyOn(&self, &operator_class, DEPENDENCY_NORMAL);
  }
  index_close(index, NoLock);
}

}  // namespace

bool has_default_order(Relation index) {
  Relation table = relation_open(index->rd_index->indrelid, NoLock);
  const List* expressions = RelationGetIndexExpressions(index);
  const bool is_btree = index->rd_rel->relam == BTREE_AM_OID;
  bool is_default = true;
  for (int key = 0, next_expression = 0; is_default && key < IndexRelationGetNumberOfKeyAttributes(index); ++key) {
    const int column = index->rd_index->indkey.values[key];
    const Oid type = column > 0 ? TupleDescAttr(RelationGetDescr(table), column - 1)->atttypid
                                : exprType(static_cast<Node*>(list_nth(expressions, next_expression++)));
    const Oid wanted = GetDefaultOpClass(type, BTREE_AM_OID);
    is_default = OidIsValid(wanted) && wanted < FirstNormalObjectId &&
                 (is_btree ? wanted == get_index_column_opclass(RelationGetRelid(index), key + 1)
                           : get_opclass_input_type(wanted) == index->rd_opcintype[key]);
  }
  relation_close(table, NoLock);
  return is_default;
}

const char* reason_to_keep(Relation index) {
  if (index->rd_index->indisexclusion) return "It serves an exclusion constraint.";
  if (!index->rd_index->indisvalid) return "It is not valid.";
  if (!pg::kAnyMethodCanBeKey) return "That needs PostgreSQL 18.";
  Bitmapset* columns = nullptr;
  pull_varattnos(
      reinterpret_cast<Node*>(list_concat(RelationGetIndexExpressions(index), RelationGetIndexPredicate(index))), 1,
      &columns);
  if (bms_is_member(-FirstLowInvalidHeapAttributeNumber, columns)) return "It refers to the whole row.";
  return has_default_order(index) ? nullptr : kOnlyDefaultOrder;
}

void convert_index(Oid index) {
  check_stack_depth();
  const Oid twin = create_twin(index);
  copy_statistics_targets(index, twin);
  CommandCounterIncrement();
  List* children = find_inheritance_children(index, AccessExclusiveLock);
  index_concurrently_swap(twin, index, spare_name(index));
  CommandCounterIncrement();
  foreach_oid(child, children) {
    DeleteInheritsTuple(child, index, false, nullptr);
    StoreSingleInheritance(child, twin, 1);
  }
  if (children != NIL) SetRelationHasSubclass(twin, true);
  deleteDependencyRecordsForClass(RelationRelationId, twin, OperatorClassRelationId, DEPENDENCY_NORMAL);
  depend_on_classes(twin);
  CommandCounterIncrement();
  const ObjectAddress old{RelationRelationId, index, 0};
  performDeletion(&old, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
  CommandCounterIncrement();
  foreach_oid(child, children) convert_index(child);
}

}  // namespace colonnade::compact_index
