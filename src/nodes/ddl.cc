#include "nodes/ddl.h"

#include <string_view>
#include <utility>

#include "nodes/columns.h"
#include "nodes/conflicts.h"
#include "nodes/constraints.h"
#include "nodes/indexes.h"
#include "nodes/moved_partition.h"
#include "nodes/privileges.h"
#include "nodes/reach.h"
#include "nodes/remote.h"
#include "pg/boundary.h"

extern "C" {
#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/index.h"
#include "catalog/namespace.h"
#include "catalog/objectaccess.h"
#include "catalog/partition.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_inherits.h"
#include "tcop/utility.h"
#include "utils/guc.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
}

namespace colonnade::nodes {
namespace {

// A moved partition that a statement may have changed.
struct Touched {
  Oid table;
  bool is_attached;
  bool has_new_bounds;
  bool has_new_exclusions;
  Oid new_index;
  const char* script_to_drop_indexes;  // With the exclusion constraints that have them.
};

// A utility statement that is running.
struct Running {
  Running* outer;
  Node* statement;
  CommandId first_command;
  MemoryContext memory;
  pg::Array<Touched> touched;
  Oid first_new_relation;
};

ProcessUtility_hook_type next_utility_hook = nullptr;
object_access_hook_type next_access_hook = nullptr;
Running* running = nullptr;

// Whether statements only declare again what holds on the nodes. The script of pg_dump does, and must neither need the
// nodes nor change them. It is known by the settings that it opens with, which move_partition's switch uses too.
bool is_restoring() {
  const std::string_view path = namespace_search_path;
  return !check_function_bodies && !row_security && (path.empty() || path == "\"\"");
}

// If an event trigger alters the table again, the statement that fired it sends both changes.
Touched& touch(Oid table) {
  for (const Running* statement = running; statement != nullptr; statement = statement->outer) {
    for (Touched& touched : statement->touched) {
      if (touched.table == table) return touched;
    }
  }
  running->touched.push_back({.table = table, .script_to_drop_indexes = ""});
  return running->touched.back();
}

void on_attach(Oid child, Oid parent) {
  if (get_rel_relkind(parent) != RELKIND_PARTITIONED_TABLE) return;
  List* attached = moved_once_attached(child);
  foreach_oid(table, attached) touch(table).is_attached = touch(table).has_new_bounds =
      touch(table).has_new_exclusions = true;
  const Oid default_partition = get_default_partition_oid(parent);
  List* narrowed = OidIsValid(default_partition) ? moved_within(default_partition) : NIL;
  foreach_oid(table, narrowed) touch(table).has_new_bounds = true;
}

void on_constraint(ObjectAccessType event, Oid oid) {
  for_catalog_rows(ConstraintRelationId, ConstraintOidIndexId, Anum_pg_constraint_oid, oid, SnapshotSelf,
                   [&](HeapTuple row, TupleDesc /*descriptor*/) {
                     const auto* constraint = reinterpret_cast<Form_pg_constraint>(GETSTRUCT(row));
                     if (is_moved(constraint->conrelid)) touch(constraint->conrelid);
                     if (constraint->contype != CONSTRAINT_EXCLUSION || event != OAT_POST_CREATE) return;
                     List* tables = moved_within(constraint->conrelid);
                     foreach_oid(table, tables) touch(table).has_new_exclusions = true;
                   });
}

// An index goes before its constraint, whose definition can't be printed without it. Where a change of a column drops
// or rebuilds a plain index, it does so on the node too.
void on_partitioned_index_drop(Oid index) {
  const Oid constraint = get_index_constraint(index);
  const ObjectType dropped =
      IsA(running->statement, DropStmt) ? castNode(DropStmt, running->statement)->removeType : OBJECT_TABLE;
  if (!OidIsValid(constraint) && (dropped == OBJECT_TABLE || get_rel_relispartition(index))) return;
  List* tables = moved_within(IndexGetRelation(index, false));
  foreach_oid(table, tables) {
    const char*& script = touch(table).script_to_drop_indexes;
    const char* more = OidIsValid(constraint) ? script_to_drop_exclusion(table, constraint)
                                              : script_to_drop_index(table, index, dropped == OBJECT_INDEX);
    script = MemoryContextStrdup(running->memory, psprintf("%s%s", script, more));
  }
}

void on_new_index(Oid index) {
  CommandCounterIncrement();
  if (get_rel_relkind(index) != RELKIND_PARTITIONED_INDEX) return;
  List* tables = moved_within(IndexGetRelation(index, false));
  foreach_oid(table, tables) touch(table).new_index = index;
}

void on_object_access(ObjectAccessType event, Oid catalog, Oid object, int attribute, void* argument) {
  if (next_access_hook != nullptr) next_access_hook(event, catalog, object, attribute, argument);
  if (running == nullptr || IsBinaryUpgrade) return;
  if (event != OAT_POST_CREATE && event != OAT_POST_ALTER && event != OAT_DROP) return;
  // Detaching changes nothing on a node, and is the way out when one is gone for good.
  if (has_command(running->statement, {AT_DetachPartition, AT_DetachPartitionFinalize})) return;

  if (catalog == ConstraintRelationId) {
    on_constraint(event, object);
  } else if (catalog == InheritsRelationId) {
    on_attach(object, static_cast<ObjectAccessPostAlter*>(argument)->auxiliary_id);
  } else if (catalog == RelationRelationId && attribute > 0) {
    if (is_moved(object)) touch(object);
  } else if (catalog == RelationRelationId && event == OAT_DROP) {
    if (get_rel_relkind(object) == RELKIND_PARTITIONED_INDEX) on_partitioned_index_drop(object);
  } else if (catalog == RelationRelationId && event == OAT_POST_CREATE) {
    if (!OidIsValid(running->first_new_relation)) running->first_new_relation = object;
  }
}

const char* script_for_new_indexes(const Touched& touched) {
  if (touched.is_attached) return script_to_create_parents_indexes(touched.table);
  return OidIsValid(touched.new_index) ? script_to_create_index(touched.table, touched.new_index, true) : "";
}

void send_changes(const Touched& touched, const Running& statement) {
  if (!is_moved(touched.table)) return;
  const Shape before = shape_before(touched.table, statement.first_command);
  if (before.columns.empty()) return;
  // The bounds that are cached for a table don't follow those of its ancestors' siblings.
  if (touched.has_new_bounds) CacheInvalidateRelcacheByRelid(touched.table);
  name_columns_on_node(touched.table, before);
  CommandCounterIncrement();

  const Shape after = present_shape(touched.table);
  Relation partition = table_open(touched.table, AccessShareLock);
  // A migration may open as a dump does. A dump has its valid constraints in CREATE TABLE.
  const bool constrains =
      !is_restoring() || (partition->rd_createSubid == InvalidSubTransactionId && adds_valid_constraint(before, after));
  const char* script = script_for_columns(partition, before, after, statement.statement);
  if (constrains) {
    script = psprintf("%s%s%s%s%s%s", touched.script_to_drop_indexes, script_to_loosen(partition, before, after),
                      script, script_to_tighten(partition, before, after),
                      touched.has_new_exclusions ? script_to_add_exclusions(partition) : "",
                      script_for_new_indexes(touched));
  }
  if (*script != '\0' && is_our_copy(partition)) {
    run_on_node(partition, keeper_of(partition), "SET LOCAL standard_conforming_strings = on");
    run_block_on_node(partition, script);
  }
  if (constrains) validate_local_checks(partition, before, after);
  if (constrains && touched.has_new_bounds && is_our_copy(partition)) validate_bounds(partition);
  table_close(partition, NoLock);
}

// The privileges here are the ones that count, so a node that is down must not keep anybody from changing them.
void follow_privileges(Oid table, List* before) {
  if (!is_moved(table)) return;
  List* after = privileges_on_node(table);
  if (list_difference(before, after) == NIL && list_difference(after, before) == NIL) return;
  if (const ErrorData* error = try_node([&] { send_privileges(table, before, after); })) {
    ereport(WARNING, errcode(error->sqlerrcode),
            errmsg("could not change the privileges of partition \"%s\" on its node", get_rel_name(table)),
            errdetail("%s", error->message), errhint("Make the same change on the node."));
  }
}

List* for_each_table(List* tables, List* (*describe)(Oid)) {
  List* descriptions = NIL;
  foreach_oid(table, tables) descriptions = lappend(descriptions, describe(table));
  return descriptions;
}

void process_utility(PlannedStmt* planned, const char* text, bool read_only_tree, ProcessUtilityContext context,
                     ParamListInfo params, QueryEnvironment* environment, DestReceiver* receiver,
                     QueryCompletion* completion) {
  Node* statement = planned->utilityStmt;
  if (context == PROCESS_UTILITY_SUBCOMMAND || IsA(statement, TransactionStmt)) {
    next_utility_hook(planned, text, read_only_tree, context, params, environment, receiver, completion);
    return;
  }
  const bool watches = !is_restoring() && !IsBinaryUpgrade;
  List* may_conflict = watches ? moved_that_may_conflict(statement) : NIL;
  List* may_be_granted = watches ? moved_whose_privileges_may_change(statement) : NIL;
  List* conflicts = for_each_table(may_conflict, conflicts_of);
  List* privileges = for_each_table(may_be_granted, privileges_on_node);

  const bool indexes_partitions = IsA(statement, IndexStmt) && castNode(IndexStmt, statement)->relation->inh;
  Running work{.outer = running,
               .statement = statement,
               .first_command = GetCurrentCommandId(false),
               .memory = CurrentMemoryContext};
  running = &work;
  PG_TRY();
  next_utility_hook(planned, text, read_only_tree, context, params, environment, receiver, completion);
  if (indexes_partitions) on_new_index(work.first_new_relation);
  PG_FINALLY();
  running = work.outer;
  PG_END_TRY();
  if (work.touched.empty() && may_conflict == NIL && may_be_granted == NIL) return;

  CommandCounterIncrement();
  refuse_new_conflicts(may_conflict, conflicts, statement);
  for (const Touched& touched : work.touched) send_changes(touched, work);
  foreach_oid(table, may_be_granted) {
    follow_privileges(table, static_cast<List*>(list_nth(privileges, foreach_current_index(table))));
  }
}

}  // namespace

void install_ddl() {
  next_utility_hook = ProcessUtility_hook != nullptr ? ProcessUtility_hook : standard_ProcessUtility;
  ProcessUtility_hook = kCallback<process_utility>;
  next_access_hook = std::exchange(object_access_hook, kCallback<on_object_access>);
}

}  // namespace colonnade::nodes
