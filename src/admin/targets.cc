#include "admin/targets.h"

#include "access/insert_buffers.h"
#include "pg/table_kind.h"

extern "C" {
#include "access/relation.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_inherits.h"
#include "utils/acl.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
}

namespace colonnade::admin {

void require_maintainer(Oid table) {
  if (get_rel_name(table) == nullptr) {
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE), errmsg("relation with OID %u does not exist", table));
  }
  if (object_ownercheck(RelationRelationId, table, GetUserId())) return;
  if (pg_class_aclcheck(table, GetUserId(), ACL_MAINTAIN) == ACLCHECK_OK) return;
  aclcheck_error(ACLCHECK_NOT_OWNER, get_relkind_objtype(get_rel_relkind(table)), get_rel_name(table));
}

List* lock_parts(Oid table, LOCKMODE lock, bool (*wanted)(Relation)) {
  Relation top = try_relation_open(table, lock);
  if (top == nullptr) return NIL;
  const bool partitioned = top->rd_rel->relkind == RELKIND_PARTITIONED_TABLE;
  relation_close(top, NoLock);

  List* parts = NIL;
  List* members = partitioned ? find_all_inheritors(table, lock, nullptr) : lappend_oid(NIL, table);
  foreach_oid(member, members) {
    Relation part = relation_open(member, NoLock);
    if (!RELATION_IS_OTHER_TEMP(part) && wanted(part)) {
      access::flush_inserts(part);
      parts = lappend_oid(parts, member);
    }
    relation_close(part, NoLock);
  }
  return parts;
}

List* lock_colonnade_parts(Oid table, LOCKMODE lock) {
  List* parts = lock_parts(table, lock, pg::is_colonnade);
  const char* name = get_rel_name(table);
  if (name != nullptr && get_rel_relkind(table) != RELKIND_PARTITIONED_TABLE && !pg::is_colonnade(table)) {
    ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE), errmsg("\"%s\" is not a colonnade table", name));
  }
  return parts;
}

ReadRights::ReadRights(Oid table) : table_(table) {
  bool is_missing = false;
  whole_table_ = pg_class_aclcheck_ext(table, GetUserId(), ACL_SELECT, &is_missing) == ACLCHECK_OK;
  any_column_ = whole_table_ ||
                pg_attribute_aclcheck_all_ext(table, GetUserId(), ACL_SELECT, ACLMASK_ANY, &is_missing) == ACLCHECK_OK;
  all_rows_ = check_enable_rls(table, InvalidOid, true) != RLS_ENABLED;
}

bool ReadRights::column(const char* name) const {
  const AttrNumber attnum = get_attnum(table_, name);
  return whole_table_ || (attnum > 0 && pg_attribute_aclcheck(table_, attnum, GetUserId(), ACL_SELECT) == ACLCHECK_OK);
}

void run_as_owner(Relation table, void (*work)(void*), void* state) {
  Oid user = InvalidOid;
  int security = 0;
  GetUserIdAndSecContext(&user, &security);
  SetUserIdAndSecContext(table->rd_rel->relowner, security | SECURITY_RESTRICTED_OPERATION);
  const int level = NewGUCNestLevel();
  RestrictSearchPath();
  work(state);
  AtEOXact_GUC(false, level);
  SetUserIdAndSecContext(user, security);
}

}  // namespace colonnade::admin
