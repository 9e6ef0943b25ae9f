#include "nodes/privileges.h"

#include <array>
#include <utility>

#include "nodes/moved_partition.h"
#include "nodes/remote.h"
#include "nodes/shape.h"
#include "nodes/wrapper.h"

extern "C" {
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/pg_foreign_server.h"
#include "catalog/pg_user_mapping.h"
#include "foreign/foreign.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
}

namespace colonnade::nodes {
namespace {

constexpr const char* kOwnership = "OWNER";

// Of the table itself if `attribute` is 0. Null for the default.
Acl* acl_of(Oid table, AttrNumber attribute) {
  const int cache = attribute == 0 ? RELOID : ATTNUM;
  HeapTuple row = SearchSysCacheCopy(cache, ObjectIdGetDatum(table), Int16GetDatum(attribute), 0, 0);
  if (row == nullptr) return nullptr;
  bool is_null = false;
  const Datum acl =
      SysCacheGetAttr(cache, row, attribute == 0 ? Anum_pg_class_relacl : Anum_pg_attribute_attacl, &is_null);
  return is_null ? nullptr : DatumGetAclP(acl);
}

Oid owner_of(Oid table) {
  HeapTuple row = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(table));
  return row != nullptr ? reinterpret_cast<Form_pg_class>(GETSTRUCT(row))->relowner : InvalidOid;
}

void set_acl(Oid table, AttrNumber attribute, Oid owner, Acl* acl) {
  Oid* old_roles = nullptr;
  Oid* new_roles = nullptr;
  const int old_count = aclmembers(acl_of(table, attribute), &old_roles);
  const int new_count = aclmembers(acl, &new_roles);
  if (old_count == 0 && acl == nullptr) return;

  Relation catalog = table_open(attribute == 0 ? RelationRelationId : AttributeRelationId, RowExclusiveLock);
  HeapTuple row =
      SearchSysCacheCopy(attribute == 0 ? RELOID : ATTNUM, ObjectIdGetDatum(table), Int16GetDatum(attribute), 0, 0);
  int column = attribute == 0 ? Anum_pg_class_relacl : Anum_pg_attribute_attacl;
  Datum value = PointerGetDatum(acl);
  bool is_null = acl == nullptr;
  row = heap_modify_tuple_by_cols(row, RelationGetDescr(catalog), 1, &column, &value, &is_null);
  CatalogTupleUpdate(catalog, &row->t_self, row);
  table_close(catalog, RowExclusiveLock);
  updateAclDependencies(RelationRelationId, table, attribute, owner, old_count, old_roles, new_count, new_roles);
}

// The roles that a mapping for PUBLIC may serve: PUBLIC, and each grantee without a mapping of its own.
List* unmapped_grantees(List* tables, Oid server) {
  List* roles = list_make1_oid(ACL_ID_PUBLIC);
  foreach_oid(table, tables) {
    for (AttrNumber attribute = 0; attribute == 0 || get_attname(table, attribute, true) != nullptr; ++attribute) {
      Oid* members = nullptr;
      const int count = aclmembers(acl_of(table, attribute), &members);
      for (const Oid role : std::span(members, count)) {
        const bool is_mapped =
            SearchSysCacheExists2(USERMAPPINGUSERSERVER, ObjectIdGetDatum(role), ObjectIdGetDatum(server));
        if (!is_mapped && !object_ownercheck(RelationRelationId, table, role))
          roles = list_append_unique_oid(roles, role);
      }
    }
  }
  return roles;
}

// A role that may use the server can read its own mapping, or point it at any account. It could then log in to the
// node, which knows no policies.
bool could_evade_policies(Oid table, Oid role, Oid server) {
  HeapTuple row = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(table));
  return row != nullptr && reinterpret_cast<Form_pg_class>(GETSTRUCT(row))->relrowsecurity &&
         !has_bypassrls_privilege(role) && !object_ownercheck(RelationRelationId, table, role) &&
         object_aclcheck(ForeignServerRelationId, server, role, ACL_USAGE) == ACLCHECK_OK;
}

// As GRANT names them.
List* privileges_through(Oid table, Oid role, Oid partition) {
  List* privileges = NIL;
  const auto add = [&](const char* privilege) { privileges = lappend(privileges, pstrdup(privilege)); };
  // postgres_fdw names every column when it inserts.
  if (pg_class_aclcheck(table, role, ACL_INSERT) == ACLCHECK_OK ||
      pg_attribute_aclcheck_all(table, role, ACL_INSERT, ACLMASK_ANY) == ACLCHECK_OK) {
    add("INSERT");
  }
  for (const auto& [mode, name] : {std::pair<AclMode, const char*>(ACL_SELECT, "SELECT"),
                                   {ACL_UPDATE, "UPDATE"},
                                   {ACL_DELETE, "DELETE"},
                                   {ACL_TRUNCATE, "TRUNCATE"}}) {
    if (pg_class_aclcheck(table, role, mode) == ACLCHECK_OK) {
      add(name);
      continue;
    }
    for (AttrNumber attribute = 1; const char* column = get_attname(partition, attribute, true); ++attribute) {
      const AttrNumber same = get_attnum(table, column);
      if (same != InvalidAttrNumber && pg_attribute_aclcheck(table, same, role, mode) == ACLCHECK_OK) {
        add(psprintf("%s (%s)", name, quote_identifier(column_on_node(partition, attribute))));
      }
    }
  }
  return privileges;
}

// A privilege is a list of two String nodes: the account, and what GRANT calls it.
void script_privilege(StringInfo script, Oid partition, const List* privilege, bool is_granted) {
  const char* account = quote_identifier(strVal(linitial(privilege)));
  const char* role = psprintf("to_regrole(%s)::oid", quote_literal_cstr(account));
  const char* table = name_on_node(partition);
  appendStringInfo(
      script,
      "IF %s IS NOT NULL AND NOT EXISTS (SELECT FROM pg_class WHERE (oid, relowner) = (%s::regclass, %s)) THEN\n", role,
      quote_literal_cstr(table), role);
  if (strcmp(strVal(lsecond(privilege)), kOwnership) != 0) {
    appendStringInfo(script, "%s %s ON %s %s %s;\n", is_granted ? "GRANT" : "REVOKE", strVal(lsecond(privilege)), table,
                     is_granted ? "TO" : "FROM", account);
  } else if (is_granted) {
    // Few accounts may give a table away. Reads and writes don't need it.
    appendStringInfo(script, "BEGIN ALTER TABLE %s OWNER TO %s; EXCEPTION WHEN insufficient_privilege THEN END;\n",
                     table, account);
  }
  if (is_granted) {
    const char* schema = schema_on_node(partition);
    appendStringInfo(script,
                     "IF NOT has_schema_privilege(%s, %s, 'USAGE') THEN GRANT USAGE ON SCHEMA %s TO %s; END IF;\n",
                     role, quote_literal_cstr(schema), quote_identifier(schema), account);
  }
  appendStringInfoString(script, "END IF;\n");
}

// A table's owner can point it at any table on the node. So another's mapping, which may have more rights there, is
// used only if the node's comment says that the table was moved for this owner.
Oid grantor_on_node(Relation partition, const char* former_claim, const char* claim) {
  const Oid owner = partition->rd_rel->relowner;
  const Oid keeper = keeper_of(partition);
  if (keeper == owner || superuser_arg(owner)) return keeper;
  const char* query = psprintf("SELECT WHERE obj_description(to_regclass(%s), 'pg_class') IN (%s, %s)",
                               quote_literal_cstr(name_on_node(RelationGetRelid(partition))), former_claim, claim);
  return node_finds_row(partition, keeper, query) ? keeper : owner;
}

}  // namespace

char* claim_for(Oid partition) {
  return quote_literal_cstr(
      psprintf("colonnade: a moved partition of %s", GetUserNameFromId(owner_of(partition), false)));
}

List* privileges_on_node(Oid partition) {
  const Oid server = GetForeignServerIdByRelId(partition);
  List* mapped = NIL;
  for_catalog_rows(UserMappingRelationId, InvalidOid, Anum_pg_user_mapping_umserver, server, nullptr,
                   [&](HeapTuple row, TupleDesc /*descriptor*/) {
                     mapped = lappend_oid(mapped, reinterpret_cast<Form_pg_user_mapping>(GETSTRUCT(row))->umuser);
                   });
  List* tables = with_ancestors(partition);
  List* owed = NIL;
  foreach_oid(user, mapped) {
    char* account = option_value(GetUserMapping(user, server)->options, "user");
    if (account == nullptr) continue;
    List* roles = OidIsValid(user) ? list_make1_oid(user) : unmapped_grantees(tables, server);
    foreach_oid(role, roles) {
      foreach_oid(table, tables) {
        if (OidIsValid(user) && could_evade_policies(table, role, server)) continue;
        List* privileges = privileges_through(table, role, partition);
        foreach_ptr(char, privilege, privileges) {
          owed = list_append_unique(owed, list_make2(makeString(account), makeString(privilege)));
        }
      }
    }
  }
  // So that the owner can alter a partition that a superuser moved. It comes last, since it may end our right to grant.
  foreach_oid(user, mapped) {
    char* account = user == owner_of(partition) ? option_value(GetUserMapping(user, server)->options, "user") : nullptr;
    if (account != nullptr) owed = lappend(owed, list_make2(makeString(account), makeString(pstrdup(kOwnership))));
  }
  return lcons(makeString(claim_for(partition)), owed);
}

void send_privileges(Oid partition, List* before, List* after) {
  StringInfo script = makeStringInfo();
  const char* claim = strVal(linitial(after));
  const char* former_claim = before != NIL ? strVal(linitial(before)) : claim;
  if (strcmp(claim, former_claim) != 0) {
    appendStringInfo(script, "COMMENT ON TABLE %s IS %s;\n", name_on_node(partition), claim);
  }
  after = list_copy_tail(after, 1);
  List* lost = list_difference(list_copy_tail(before, 1), after);
  foreach_node(List, privilege, lost) script_privilege(script, partition, privilege, false);
  // All of them, since revoking a privilege on a table revokes it on the columns too.
  foreach_node(List, privilege, after) script_privilege(script, partition, privilege, true);
  Relation table = table_open(partition, AccessShareLock);
  if (script->len > 0 && is_our_copy(table)) {
    run_block_on_node(table, grantor_on_node(table, former_claim, claim), script->data);
  }
  table_close(table, NoLock);
}

void copy_privileges(Oid from, Oid to) {
  Relation source = table_open(from, AccessShareLock);
  const Oid owner = source->rd_rel->relowner;
  set_acl(to, 0, owner, acl_of(from, 0));
  const AttrNumber last = RelationGetNumberOfAttributes(source);
  for (AttrNumber attribute = FirstLowInvalidHeapAttributeNumber + 1; attribute <= last; ++attribute) {
    const char* column = get_attname(from, attribute, true);
    const AttrNumber same = column != nullptr ? get_attnum(to, column) : InvalidAttrNumber;
    if (same != InvalidAttrNumber) set_acl(to, same, owner, acl_of(from, attribute));
  }
  table_close(source, NoLock);
  CommandCounterIncrement();
}

}  // namespace colonnade::nodes
