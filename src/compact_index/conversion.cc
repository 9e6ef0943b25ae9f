#include "compact_index/conversion.h"

#include "compact_index/ddl.h"
#include "pg/index_kind.h"
#include "pg/version/index_method.h"

extern "C" {
#include "access/attmap.h"
#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/index.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_opclass.h"
#include "commands/tablecmds.h"
#include "nodes/makefuncs.h"
#include "parser/parse_utilcmd.h"
#include "utils/lsyscache.h"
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
  definition->options =
      definition->isconstraint ? lappend(NIL, makeDefElem(pstrdup(kCompactOption), nullptr, -1)) : NIL;
  definition->accessMethod = pstrdup(pg::kCompactMethodName);
  definition->idxname = spare_name(old_id);
  definition->isconstraint = definition->primary = definition->deferrable = definition->initdeferred = false;
  const Oid twin =
      DefineIndex(table, definition, InvalidOid, InvalidOid, InvalidOid, -1, false, false, true, false, true).objectId;
  CommandCounterIncrement();
  return twin;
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

const char* reason_to_keep(Relation index) {
  if (index->rd_index->indisexclusion) return "It serves an exclusion constraint.";
  if (!index->rd_index->indisvalid) return "It is not valid.";
  if (!pg::kAnyMethodCanBeKey) return "That needs PostgreSQL 18.";
  const Oid method = get_index_am_oid(pg::kCompactMethodName, false);
  for (int key = 0; key < IndexRelationGetNumberOfKeyAttributes(index); ++key) {
    const Oid type = index->rd_opcintype[key];
    const Oid own_class = get_index_column_opclass(RelationGetRelid(index), key + 1);
    const Oid copy = GetDefaultOpClass(type, method);
    if (own_class >= FirstNormalObjectId || own_class != GetDefaultOpClass(type, BTREE_AM_OID) || !OidIsValid(copy))
      return "Only the default operator classes of the built-in types can be compact.";
  }
  return nullptr;
}

void convert_index(Oid index) {
  check_stack_depth();
  const Oid twin = create_twin(index);
  List* children = find_inheritance_children(index, AccessExclusiveLock);
  index_concurrently_swap(twin, index, spare_name(index));
  CommandCounterIncrement();
  foreach_oid(child, children) {
    DeleteInheritsTuple(child, index, false, nullptr);
    StoreSingleInheritance(child, twin, 1);
  }
  if (children != NIL) SetRelationHasSubclass(twin, true);
  depend_on_classes(twin);
  CommandCounterIncrement();
  const ObjectAddress old{RelationRelationId, index, 0};
  performDeletion(&old, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
  CommandCounterIncrement();
  foreach_oid(child, children) convert_index(child);
}

}  // namespace colonnade::compact_index
