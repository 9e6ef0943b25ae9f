#include "admin/extension_schema.h"

#include <utility>

#include "pg/boundary.h"
#include "pg/restoring.h"

extern "C" {
#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_namespace.h"
#include "commands/extension.h"
#include "tcop/utility.h"
#include "utils/syscache.h"
}

namespace colonnade::admin {
namespace {

// That of the extension, and of its schema.
constexpr const char* kName = "colonnade";

ProcessUtility_hook_type next_utility_hook = nullptr;
object_access_hook_type next_access_hook = nullptr;

bool restores_installed_schema(Node* statement) {
  if (!IsA(statement, CreateSchemaStmt)) return false;
  const auto* create = castNode(CreateSchemaStmt, statement);
  return create->schemaname != nullptr && strcmp(create->schemaname, kName) == 0 && create->schemaElts == NIL &&
         pg::is_restoring() && OidIsValid(get_extension_oid(kName, true));
}

// A dump says IF NOT EXISTS for the extension, so that it may be there already. This says the same for its schema.
void process_utility(PlannedStmt* statement, const char* text, bool read_only_tree, ProcessUtilityContext context,
                     ParamListInfo params, QueryEnvironment* environment, DestReceiver* receiver,
                     QueryCompletion* completion) {
  if (restores_installed_schema(statement->utilityStmt)) {
    statement = static_cast<PlannedStmt*>(copyObjectImpl(statement));
    castNode(CreateSchemaStmt, statement->utilityStmt)->if_not_exists = true;
  }
  next_utility_hook(statement, text, read_only_tree, context, params, environment, receiver, completion);
}

// The schema's owner can add overloads that take the calls meant for our functions, and can drop every colonnade table.
void require_superusers_schema() {
  HeapTuple schema = SearchSysCache1(NAMESPACENAME, CStringGetDatum(kName));
  if (schema == nullptr) elog(ERROR, "cache lookup failed for schema %s", kName);
  const Oid owner = static_cast<Form_pg_namespace>(GETSTRUCT(schema))->nspowner;
  ReleaseSysCache(schema);
  if (superuser_arg(owner)) return;
  ereport(
      ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE), errmsg("schema \"%s\" must belong to a superuser", kName),
      errdetail("Its owner \"%s\" could have other roles run functions of its own.", GetUserNameFromId(owner, false)),
      errhint("Drop or rename the schema. CREATE EXTENSION makes a new one."));
}

void on_object_access(ObjectAccessType event, Oid catalog, Oid object, int attnum, void* argument) {
  if (next_access_hook != nullptr) next_access_hook(event, catalog, object, attnum, argument);
  // A restore only repeats what the administrator had.
  if (event != OAT_POST_CREATE || catalog != ExtensionRelationId || pg::is_restoring()) return;
  CommandCounterIncrement();
  if (object == get_extension_oid(kName, true)) require_superusers_schema();
}

}  // namespace

void install_schema_hooks() {
  next_utility_hook = ProcessUtility_hook != nullptr ? ProcessUtility_hook : standard_ProcessUtility;
  ProcessUtility_hook = kCallback<process_utility>;
  next_access_hook = std::exchange(object_access_hook, kCallback<on_object_access>);
}

}  // namespace colonnade::admin
