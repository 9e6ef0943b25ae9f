#include "admin/extension_schema.h"

#include <array>
#include <utility>

#include "pg/boundary.h"
#include "pg/restoring.h"

extern "C" {
#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_namespace.h"
#include "commands/extension.h"
#include "tcop/utility.h"
#include "utils/fmgroids.h"
}

namespace colonnade::admin {
namespace {

// That of the extension, and of its schema.
constexpr const char* kName = "colonnade";

ProcessUtility_hook_type next_utility_hook = nullptr;
object_access_hook_type next_access_hook = nullptr;

// A dump gives the schema the owner that it had, and must restore whoever that was.
bool dump_has_set_owner = false;

bool creates_schema(Node* statement) {
  if (!IsA(statement, CreateSchemaStmt)) return false;
  const auto* create = castNode(CreateSchemaStmt, statement);
  return create->schemaname != nullptr && strcmp(create->schemaname, kName) == 0 && create->schemaElts == NIL &&
         !create->if_not_exists;
}

bool gives_schema_away(Node* statement) {
  if (!IsA(statement, AlterOwnerStmt)) return false;
  const auto* alter = castNode(AlterOwnerStmt, statement);
  return alter->objectType == OBJECT_SCHEMA && strcmp(strVal(alter->object), kName) == 0;
}

bool updates_extension(Node* statement) {
  return IsA(statement, AlterExtensionStmt) && strcmp(castNode(AlterExtensionStmt, statement)->extname, kName) == 0;
}

bool is_installed() { return OidIsValid(get_extension_oid(kName, true)); }

void require_superusers(const ObjectAddress& object) {
  const AttrNumber owner_column = get_object_attnum_owner(object.classId);
  if (owner_column == InvalidAttrNumber) return;
  Relation catalog = table_open(object.classId, AccessShareLock);
  HeapTuple row = get_catalog_object_by_oid(catalog, get_object_attnum_oid(object.classId), object.objectId);
  bool is_null = true;
  const Oid owner = row != nullptr ? heap_getattr(row, owner_column, RelationGetDescr(catalog), &is_null) : InvalidOid;
  table_close(catalog, AccessShareLock);
  if (is_null || superuser_arg(owner)) return;
  ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
          errmsg("%s must belong to a superuser", getObjectDescription(&object, false)),
          errdetail("Its owner \"%s\" could take the calls that are meant for the extension's functions.",
                    GetUserNameFromId(owner, false)),
          errhint("Give the schema \"%s\" to a superuser, and take other roles' objects out of it.", kName));
}

// A function can overload one of ours, and a type with the name of one turns its call into a cast.
void require_superusers_contents(Oid schema) {
  std::array<ScanKeyData, 2> keys;
  ScanKeyInit(&keys[0], Anum_pg_depend_refclassid, BTEqualStrategyNumber, F_OIDEQ, NamespaceRelationId);
  ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber, F_OIDEQ, schema);
  Relation pg_depend = table_open(DependRelationId, AccessShareLock);
  SysScanDesc scan = systable_beginscan(pg_depend, DependReferenceIndexId, true, nullptr, keys.size(), keys.data());
  while (HeapTuple row = systable_getnext(scan)) {
    const auto* content = static_cast<Form_pg_depend>(GETSTRUCT(row));
    if (content->deptype == DEPENDENCY_NORMAL && is_objectclass_supported(content->classid)) {
      require_superusers({content->classid, content->objid, 0});
    }
  }
  systable_endscan(scan);
  table_close(pg_depend, AccessShareLock);
}

void process_utility(PlannedStmt* statement, const char* text, bool read_only_tree, ProcessUtilityContext context,
                     ParamListInfo params, QueryEnvironment* environment, DestReceiver* receiver,
                     QueryCompletion* completion) {
  Node* command = statement->utilityStmt;
  const bool restores_schema = (creates_schema(command) || gives_schema_away(command)) && pg::is_restoring();
  // A dump says IF NOT EXISTS for the extension, so that it may be there already. This says the same for its schema.
  if (restores_schema && creates_schema(command) && is_installed()) {
    statement = static_cast<PlannedStmt*>(copyObjectImpl(statement));
    castNode(CreateSchemaStmt, statement->utilityStmt)->if_not_exists = true;
  }
  if (updates_extension(command) && is_installed()) {
    const Oid schema = get_extension_schema(get_extension_oid(kName, false));
    require_superusers({NamespaceRelationId, schema, 0});
    require_superusers_contents(schema);
  }
  next_utility_hook(statement, text, read_only_tree, context, params, environment, receiver, completion);
  dump_has_set_owner |= restores_schema;
}

void on_object_access(ObjectAccessType event, Oid catalog, Oid object, int attnum, void* argument) {
  if (next_access_hook != nullptr) next_access_hook(event, catalog, object, attnum, argument);
  if (event != OAT_POST_CREATE || catalog != ExtensionRelationId) return;
  CommandCounterIncrement();
  if (object != get_extension_oid(kName, true)) return;
  const Oid schema = get_extension_schema(object);
  if (!dump_has_set_owner || !pg::is_restoring()) require_superusers({NamespaceRelationId, schema, 0});
  require_superusers_contents(schema);
}

}  // namespace

void install_schema_hooks() {
  next_utility_hook = ProcessUtility_hook != nullptr ? ProcessUtility_hook : standard_ProcessUtility;
  ProcessUtility_hook = kCallback<process_utility>;
  next_access_hook = std::exchange(object_access_hook, kCallback<on_object_access>);
}

}  // namespace colonnade::admin
