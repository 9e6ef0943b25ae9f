// The steps of colonnade.move_partition() that SQL can't take.
#include "nodes/collation.h"
#include "nodes/conflicts.h"
#include "nodes/moved_partition.h"
#include "nodes/privileges.h"
#include "nodes/remote.h"
#include "nodes/shape.h"
#include "pg/boundary.h"

extern "C" {
#include "access/htup_details.h"
#include "catalog/indexing.h"
#include "catalog/pg_constraint.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
}

namespace colonnade::nodes {
namespace {

Relation open_owned(Oid table, LOCKMODE lock) {
  if (!object_ownercheck(RelationRelationId, table, GetUserId())) {
    aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, get_rel_name(table));
  }
  return table_open(table, lock);
}

Datum first_conflict(PG_FUNCTION_ARGS) {
  List* conflicts = conflicts_of(PG_GETARG_OID(0));
  if (conflicts == NIL) PG_RETURN_NULL();
  return CStringGetTextDatum(strVal(linitial(conflicts)));
}

Datum check_goes_to_node(PG_FUNCTION_ARGS) {
  for (const CheckShape& check : present_shape(PG_GETARG_OID(0)).checks) {
    if (check.oid == PG_GETARG_OID(1)) PG_RETURN_BOOL(goes_to_node(check));
  }
  PG_RETURN_BOOL(false);
}

Datum has_moved(PG_FUNCTION_ARGS) { PG_RETURN_BOOL(is_moved(PG_GETARG_OID(0))); }

Datum locale_query(FunctionCallInfo /*call*/) { return CStringGetTextDatum(query_for_our_locale()); }

Datum collation_name(PG_FUNCTION_ARGS) { return CStringGetTextDatum(our_collation_in(NameStr(*PG_GETARG_NAME(0)))); }

Datum collation_statement(PG_FUNCTION_ARGS) {
  return CStringGetTextDatum(statement_to_create_our_collation(NameStr(*PG_GETARG_NAME(0))));
}

// A new table inherits its constraints as valid, since it is empty.
void copy_not_valid(Oid from, Oid to) {
  Relation catalog = table_open(ConstraintRelationId, RowExclusiveLock);
  for_catalog_rows(ConstraintRelationId, ConstraintRelidTypidNameIndexId, Anum_pg_constraint_conrelid, from, nullptr,
                   [&](HeapTuple row, TupleDesc /*descriptor*/) {
                     const auto* original = reinterpret_cast<Form_pg_constraint>(GETSTRUCT(row));
                     if (original->convalidated) return;
                     const Oid same = get_relation_constraint_oid(to, NameStr(original->conname), false);
                     HeapTuple copy = SearchSysCacheCopy1(CONSTROID, ObjectIdGetDatum(same));
                     reinterpret_cast<Form_pg_constraint>(GETSTRUCT(copy))->convalidated = false;
                     CatalogTupleUpdate(catalog, &copy->t_self, copy);
                   });
  table_close(catalog, RowExclusiveLock);
  CacheInvalidateRelcacheByRelid(to);
}

// Copies what no statement can from a partition to the table that replaces it.
Datum take_over(PG_FUNCTION_ARGS) {
  Relation from = open_owned(PG_GETARG_OID(0), AccessExclusiveLock);
  Relation to = open_owned(PG_GETARG_OID(1), AccessExclusiveLock);
  const auto is_pair = [](Relation local, Relation moved) {
    return local->rd_rel->relkind == RELKIND_RELATION && moved->rd_rel->relkind == RELKIND_FOREIGN_TABLE;
  };
  if (!((is_pair(from, to) && is_moved(RelationGetRelid(to))) || is_pair(to, from)) ||
      to->rd_createSubid == InvalidSubTransactionId || from->rd_rel->relowner != to->rd_rel->relowner) {
    ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
            errmsg("\"%s\" is not replacing \"%s\"", RelationGetRelationName(to), RelationGetRelationName(from)));
  }
  copy_not_valid(RelationGetRelid(from), RelationGetRelid(to));
  copy_privileges(RelationGetRelid(from), RelationGetRelid(to));
  table_close(to, NoLock);
  table_close(from, NoLock);
  PG_RETURN_VOID();
}

// Marks the node's table as in use, in the transaction that the node commits just before this one. So a copy without
// the mark has never been attached, here or on a standby or clone of this server.
Datum claim_copy(PG_FUNCTION_ARGS) {
  const Oid oid = PG_GETARG_OID(0);
  Relation partition = open_owned(oid, AccessShareLock);
  if (!is_moved(oid)) {
    ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE), errmsg("\"%s\" is not on a node", get_rel_name(oid)));
  }
  const char* table = name_on_node(oid);
  run_block_on_node(
      partition,
      psprintf("IF current_setting('synchronous_commit') = 'off' THEN SET LOCAL synchronous_commit = on; END IF;\n"
               "COMMENT ON TABLE %s IS %s;\n"
               "IF %s::regclass::oid <> '%u' THEN\n"
               "RAISE serialization_failure USING MESSAGE = 'another move has replaced the copy on the node'; END IF;",
               table, claim_for(oid), quote_literal_cstr(table), PG_GETARG_OID(1)));
  table_close(partition, NoLock);
  send_privileges(oid, NIL, privileges_on_node(oid));
  PG_RETURN_VOID();
}

}  // namespace
}  // namespace colonnade::nodes

COLONNADE_SQL_FUNCTION(colonnade_first_conflict, colonnade::nodes::first_conflict)
COLONNADE_SQL_FUNCTION(colonnade_check_goes_to_node, colonnade::nodes::check_goes_to_node)
COLONNADE_SQL_FUNCTION(colonnade_is_moved, colonnade::nodes::has_moved)
COLONNADE_SQL_FUNCTION(colonnade_locale_query, colonnade::nodes::locale_query)
COLONNADE_SQL_FUNCTION(colonnade_collation_name, colonnade::nodes::collation_name)
COLONNADE_SQL_FUNCTION(colonnade_collation_statement, colonnade::nodes::collation_statement)
COLONNADE_SQL_FUNCTION(colonnade_take_over, colonnade::nodes::take_over)
COLONNADE_SQL_FUNCTION(colonnade_claim_copy, colonnade::nodes::claim_copy)
