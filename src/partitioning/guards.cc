// Notices when a policy's trigger comes to be, by whatever statement. Server-style.
#include "partitioning/guards.h"

#include <utility>

#include "partitioning/board.h"
#include "partitioning/workers.h"
#include "pg/boundary.h"
#include "pg/own_functions.h"
#include "pg/restoring.h"

extern "C" {
#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_trigger.h"
#include "commands/dbcommands.h"
#include "commands/defrem.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
}

namespace colonnade::partitioning {
namespace {

object_access_hook_type next_access_hook = nullptr;
ProcessUtility_hook_type next_utility_hook = nullptr;

struct Trigger {
  Oid table = InvalidOid;
  bool is_policy = false;
  bool has_its_name = false;

  static Trigger of(Oid id, Snapshot snapshot) {
    ScanKeyData key;
    ScanKeyInit(&key, Anum_pg_trigger_oid, BTEqualStrategyNumber, F_OIDEQ, id);
    Relation catalog = table_open(TriggerRelationId, AccessShareLock);
    SysScanDesc scan = systable_beginscan(catalog, TriggerOidIndexId, true, snapshot, 1, &key);
    Trigger found;
    if (HeapTuple row = systable_getnext(scan)) {
      const auto* trigger = static_cast<Form_pg_trigger>(static_cast<void*>(GETSTRUCT(row)));
      found = {trigger->tgrelid,
               trigger->tgfoid >= FirstNormalObjectId && trigger->tgfoid == pg::own_function("_policy", {}),
               strcmp(NameStr(trigger->tgname), "colonnade_policy") == 0};
    }
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    return found;
  }
};

// The privilege TRIGGER would let a role drop the table's data, or replace its policy.
void check_trigger(Oid id) {
  const auto [table, is_policy, has_its_name] = Trigger::of(id, SnapshotSelf);
  if ((is_policy || has_its_name || Trigger::of(id, nullptr).is_policy) &&
      !object_ownercheck(RelationRelationId, table, GetUserId()))
    aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, get_rel_name(table));
  if (!is_policy) return;
  // The rest of a dump may still name the partitions.
  if (pg::is_restoring()) hold_off_workers(table);
  request_visit(MyDatabaseId);
}

void on_object_access(ObjectAccessType event, Oid catalog, Oid object, int attnum, void* argument) {
  if (next_access_hook != nullptr) next_access_hook(event, catalog, object, attnum, argument);
  if (event == OAT_POST_CREATE && catalog == TriggerRelationId) check_trigger(object);
}

bool copies_a_database(const CreatedbStmt& statement) {
  foreach_node(DefElem, option, statement.options) {
    if (strcmp(option->defname, "template") == 0 && option->arg != nullptr)
      return strcmp(defGetString(option), "template0") != 0;
  }
  return with_board([](Board& shared) { return shared.template_has_policy; });
}

void process_utility(PlannedStmt* statement, const char* text, bool read_only_tree, ProcessUtilityContext context,
                     ParamListInfo parameters, QueryEnvironment* environment, DestReceiver* receiver,
                     QueryCompletion* completion) {
  Node* command = statement->utilityStmt;
  const bool copies = IsA(command, CreatedbStmt) && copies_a_database(*castNode(CreatedbStmt, command));
  const char* changed = copies                            ? castNode(CreatedbStmt, command)->dbname
                        : IsA(command, AlterDatabaseStmt) ? castNode(AlterDatabaseStmt, command)->dbname
                                                          : nullptr;
  next_utility_hook(statement, text, read_only_tree, context, parameters, environment, receiver, completion);
  if (changed == nullptr) return;
  CommandCounterIncrement();
  request_visit(get_database_oid(changed, false));
}

}  // namespace

void install_policies() {
  register_launcher();
  next_access_hook = std::exchange(object_access_hook, kCallback<on_object_access>);
  next_utility_hook = ProcessUtility_hook != nullptr ? ProcessUtility_hook : standard_ProcessUtility;
  ProcessUtility_hook = kCallback<process_utility>;
}

}  // namespace colonnade::partitioning
