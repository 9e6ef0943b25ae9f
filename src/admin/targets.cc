#include "admin/targets.h"

#include "access/pending_inserts.h"
#include "pg/table_kind.h"

extern "C" {
#include "access/relation.h"
#include "access/xlog.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_namespace.h"
#include "utils/acl.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
}

namespace colonnade::admin {
namespace {

bool may_maintain(Oid table) {
  return object_ownercheck(RelationRelationId, table, GetUserId()) ||
         pg_class_aclcheck(table, GetUserId(), ACL_MAINTAIN) == ACLCHECK_OK;
}

bool has_readable_pages(Relation table) {
  return !RELATION_IS_OTHER_TEMP(table) && (RelationIsPermanent(table) || !RecoveryInProgress());
}

}  // namespace

List* lock_parts(Oid table, LOCKMODE lock, bool (*wanted)(Relation)) {
  Relation top = try_relation_open(table, lock);
  if (top == nullptr) return NIL;
  const bool partitioned = top->rd_rel->relkind == RELKIND_PARTITIONED_TABLE;
  relation_close(top, NoLock);

  List* parts = NIL;
  List* members = partitioned ? find_all_inheritors(table, lock, nullptr) : lappend_oid(NIL, table);
  foreach_oid(member, members) {
    Relation part = relation_open(member, NoLock);
    if (has_readable_pages(part) && wanted(part)) {
      access::flush_inserts(part);
      parts = lappend_oid(parts, member);
    }
    relation_close(part, NoLock);
  }
  return parts;
}

void require_maintainer(Oid table) {
  if (get_rel_name(table) == nullptr) {
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE), errmsg("relation with OID %u does not exist", table));
  }
  if (!may_maintain(table)) {
    aclcheck_error(ACLCHECK_NOT_OWNER, get_relkind_objtype(get_rel_relkind(table)), get_rel_name(table));
  }
}

// Here and for a reader, rights are checked before the lock, so that a stranger can't take it, and again after the
// wait.
List* lock_for_maintainer(Oid table, LOCKMODE lock) {
  require_maintainer(table);
  List* parts = lock_parts(table, lock, pg::is_colonnade);
  require_maintainer(table);
  if (get_rel_relkind(table) != RELKIND_PARTITIONED_TABLE && !pg::is_colonnade(table)) {
    ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE), errmsg("\"%s\" is not a colonnade table", get_rel_name(table)));
  }
  return parts;
}

List* only_maintainable(List* parts) {
  List* permitted = NIL;
  foreach_oid(part, parts) {
    if (may_maintain(part)) {
      permitted = lappend_oid(permitted, part);
    } else {
      ereport(WARNING, errmsg("permission denied to maintain \"%s\", skipping it", get_rel_name(part)));
    }
  }
  return permitted;
}

List* lock_for_reader(Oid table) {
  if (!ReadRights(table).any_column()) return NIL;
  List* parts = lock_parts(table, AccessShareLock, pg::is_colonnade);
  return ReadRights(table).any_column() ? parts : NIL;
}

ReadRights::ReadRights(Oid table) : table_(table) {
  const Oid user = GetUserId();
  bool is_missing = false;
  if (object_aclcheck_ext(NamespaceRelationId, get_rel_namespace(table), user, ACL_USAGE, &is_missing) != ACLCHECK_OK ||
      check_enable_rls(table, InvalidOid, true) == RLS_ENABLED) {
    return;
  }
  whole_table_ = pg_class_aclcheck_ext(table, user, ACL_SELECT, &is_missing) == ACLCHECK_OK;
  any_column_ =
      whole_table_ || pg_attribute_aclcheck_all_ext(table, user, ACL_SELECT, ACLMASK_ANY, &is_missing) == ACLCHECK_OK;
}

bool ReadRights::column(const char* name) const {
  if (whole_table_ || !any_column_) return whole_table_;
  const AttrNumber attnum = get_attnum(table_, name);
  return attnum > 0 && pg_attribute_aclcheck(table_, attnum, GetUserId(), ACL_SELECT) == ACLCHECK_OK;
}

void run_as(Oid owner, void (*work)(void*), void* state) {
  Oid user = InvalidOid;
  int security = 0;
  GetUserIdAndSecContext(&user, &security);
  SetUserIdAndSecContext(owner, security | SECURITY_RESTRICTED_OPERATION);
  const int level = NewGUCNestLevel();
  RestrictSearchPath();
  work(state);
  AtEOXact_GUC(false, level);
  SetUserIdAndSecContext(user, security);
}

}  // namespace colonnade::admin
