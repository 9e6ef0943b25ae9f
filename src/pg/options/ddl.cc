#include "pg/options/ddl.h"

#include <utility>

#include "pg/boundary.h"
#include "pg/options/definitions.h"
#include "pg/options/order_by.h"
#include "pg/options/statement.h"
#include "pg/options/stored.h"
#include "pg/restoring.h"

extern "C" {
#include "access/xact.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_am.h"
#include "commands/defrem.h"
#include "tcop/utility.h"
#include "utils/lsyscache.h"
}

namespace colonnade::pg {
namespace {

ProcessUtility_hook_type next_utility_hook = nullptr;
object_access_hook_type next_access_hook = nullptr;

// That of the innermost utility statement, so that DDL in an event trigger or a function takes nothing of its caller's.
OptionWork* current_work = nullptr;

// `given` are those of `options` that the statement sets.
void check_and_store(Oid table, List* options, List* given) {
  TableOptions checked;
  foreach_node(DefElem, option, options) apply_option(option, table, checked);
  if (find_option(given, kOrderByOption) != nullptr && !is_restoring()) {
    resolve_order(checked.order_by, table);
  } else {
    resolve_sortable_prefix(checked.order_by, table);
  }
  store_options(table, options);
  CommandCounterIncrement();
}

void after_create(Oid table, OptionWork& work) {
  List* options = std::exchange(work.initial, NIL);
  CommandCounterIncrement();
  if (takes_options(table)) {
    check_and_store(table, options, options);
  } else if (is_restoring()) {  // With --no-table-access-method.
    ereport(WARNING, errmsg("ignoring the colonnade options of table \"%s\", which has another access method",
                            get_rel_name(table)));
  } else {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("unrecognized parameter \"%s\"", linitial_node(DefElem, options)->defname),
            errhint("It is an option of tables that are created with USING %s.", kAccessMethodName));
  }
}

// The subcommand's own change to pg_class is not visible yet, so after the first one we still read what it removed.
void after_subcommand(OptionWork& work) {
  if (work.hidden == NIL) work.hidden = stored_options(work.altered);
  if (--work.subcommands_left > 0 || !work.takes_options) return;

  List* options = work.hidden;
  foreach_node(DefElem, change, work.changes) {
    options = list_delete_ptr(options, find_option(options, change->defname));
    if (change->arg != nullptr) options = lappend(options, change);
  }
  CommandCounterIncrement();
  check_and_store(work.altered, options, work.changes);
}

// A value of `bloom_filter` after a column has been renamed or dropped. Null if it doesn't list the column.
char* bloom_filter_after(const char* value, const char* old_name, char* new_name) {
  List* columns = NIL;
  bool was_listed = false;
  foreach_ptr(char, column, bloom_filter_columns(value)) {
    const bool is_it = strcmp(column, old_name) == 0;
    was_listed |= is_it;
    if (char* name = is_it ? new_name : column) columns = lappend(columns, name);
  }
  return was_listed ? bloom_filter_value(columns) : nullptr;
}

// Keeps the options that name columns true to the table. `new_name` is null for a column that is being dropped.
void follow_column(Oid table, const char* old_name, char* new_name) {
  List* options = stored_options(table);
  if (options == NIL || !takes_options(table)) return;
  bool changed = false;
  for (const auto& [name, after] :
       {std::pair(kBloomFilterOption, &bloom_filter_after), {kOrderByOption, &order_after}}) {
    DefElem* option = find_option(options, name);
    char* value = option != nullptr ? after(defGetString(option), old_name, new_name) : nullptr;
    if (value == nullptr) continue;
    option->arg = reinterpret_cast<Node*>(makeString(value));
    if (*value == '\0') options = list_delete_ptr(options, option);
    changed = true;
  }
  if (changed) store_options(table, options);
}

void on_table_event(ObjectAccessType event, Oid table, OptionWork& work) {
  if (event == OAT_POST_CREATE && work.initial != NIL) after_create(table, work);
  if (event == OAT_POST_ALTER && table == work.altered && work.subcommands_left > 0) after_subcommand(work);
}

void on_column_event(ObjectAccessType event, Oid table, int attnum) {
  if (event == OAT_DROP) follow_column(table, get_attname(table, attnum, false), nullptr);
  if (event == OAT_POST_ALTER && current_work != nullptr && current_work->column_rename != nullptr) {
    follow_column(table, current_work->column_rename->subname, current_work->column_rename->newname);
  }
}

void on_object_access(ObjectAccessType event, Oid catalog, Oid object, int attnum, void* argument) {
  if (next_access_hook != nullptr) next_access_hook(event, catalog, object, attnum, argument);
  if (catalog == AccessMethodRelationId && event == OAT_DROP && object == get_am_oid(kAccessMethodName, true)) {
    remove_options_of_partitioned_tables();
  }
  if (catalog != RelationRelationId) return;
  if (attnum > 0) on_column_event(event, object, attnum);
  if (attnum == 0 && current_work != nullptr) on_table_event(event, object, *current_work);
}

void process_utility(PlannedStmt* statement, const char* text, bool read_only_tree, ProcessUtilityContext context,
                     ParamListInfo params, QueryEnvironment* environment, DestReceiver* receiver,
                     QueryCompletion* completion) {
  OptionWork work;
  PlannedStmt* remainder = take_out_options(statement, work);
  OptionWork* outer = std::exchange(current_work, &work);
  PG_TRY();
  next_utility_hook(remainder, text, read_only_tree, context, params, environment, receiver, completion);
  PG_FINALLY();
  current_work = outer;
  PG_END_TRY();
}

}  // namespace

void install_table_options() {
  next_utility_hook = ProcessUtility_hook != nullptr ? ProcessUtility_hook : standard_ProcessUtility;
  ProcessUtility_hook = kCallback<process_utility>;
  next_access_hook = std::exchange(object_access_hook, kCallback<on_object_access>);
}

}  // namespace colonnade::pg
