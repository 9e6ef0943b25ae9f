#include "pg/options/statement.h"

#include "pg/options/definitions.h"
#include "pg/options/stored.h"

extern "C" {
#include "access/tableam.h"
#include "access/xact.h"
#include "commands/defrem.h"
#include "commands/tablecmds.h"
#include "nodes/makefuncs.h"
#include "utils/lsyscache.h"
}

namespace colonnade::pg {
namespace {

PlannedStmt* copy_of(const PlannedStmt* statement) { return static_cast<PlannedStmt*>(copyObjectImpl(statement)); }

bool has_ours(List* options) {
  foreach_node(DefElem, option, options) {
    if (is_table_option(option)) return true;
  }
  return false;
}

// Removes ours from `options` and returns them, each with a value unless they are being reset.
List* take_ours(List*& options, bool reset) {
  List* ours = NIL;
  foreach_node(DefElem, option, options) {
    if (!is_table_option(option)) continue;
    if (reset && option->arg != nullptr) continue;  // A syntax error, which PostgreSQL reports.
    if (!reset && find_option(ours, option->defname) != nullptr) {
      ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
              errmsg("parameter \"%s\" specified more than once", option->defname));
    }
    if (!reset && option->arg == nullptr) option->arg = reinterpret_cast<Node*>(makeString(pstrdup("true")));
    ours = lappend(ours, option);
  }
  options = list_difference_ptr(options, ours);
  return ours;
}

// The WITH list of a statement that creates a table, or else null.
List** with_list(Node* statement) {
  switch (nodeTag(statement)) {
    case T_CreateStmt: return &castNode(CreateStmt, statement)->options;
    case T_CreateTableAsStmt: return &castNode(CreateTableAsStmt, statement)->into->options;
    case T_ExplainStmt: {
      Node* explained = castNode(Query, castNode(ExplainStmt, statement)->query)->utilityStmt;
      return explained == nullptr ? nullptr : with_list(explained);
    }
    default: return nullptr;
  }
}

bool is_on_options(const AlterTableCmd* command) {
  return command->subtype == AT_SetRelOptions || command->subtype == AT_ResetRelOptions;
}

bool may_touch_options(const AlterTableStmt* alter) {
  if (alter->objtype != OBJECT_TABLE && alter->objtype != OBJECT_MATVIEW) return false;
  foreach_node(AlterTableCmd, command, alter->cmds) {
    if (is_on_options(command) || command->subtype == AT_SetAccessMethod) return true;
  }
  return false;
}

bool takes_options_after(const AlterTableStmt* alter, Oid table) {
  foreach_node(AlterTableCmd, command, alter->cmds) {
    if (command->subtype != AT_SetAccessMethod || get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE) continue;
    return strcmp(command->name != nullptr ? command->name : default_table_access_method, kAccessMethodName) == 0;
  }
  return takes_options(table);
}

AlterTableCmd* command_to_reset(List* options) {
  List* names = NIL;
  foreach_node(DefElem, option, options) names = lappend(names, makeDefElem(option->defname, nullptr, -1));
  AlterTableCmd* command = makeNode(AlterTableCmd);
  command->subtype = AT_ResetRelOptions;
  command->def = reinterpret_cast<Node*>(names);
  return command;
}

// Leaves these subcommands: a RESET that hides our stored options, those on PostgreSQL's options, and the others.
// The first two kinds are then the first to report that they have altered the table, so they can be counted.
void rewrite_alter(AlterTableStmt* alter, OptionWork& work) {
  List* on_options = NIL;
  List* others = NIL;
  foreach_node(AlterTableCmd, command, alter->cmds) {
    if (!is_on_options(command)) {
      others = lappend(others, command);
      continue;
    }
    List* options = castNode(List, command->def);
    // Where ours don't belong, they stay in for PostgreSQL to refuse.
    if (work.takes_options) {
      work.changes = list_concat(work.changes, take_ours(options, command->subtype == AT_ResetRelOptions));
    }
    command->def = reinterpret_cast<Node*>(options);
    if (options != NIL) on_options = lappend(on_options, command);
  }
  if (List* to_hide = list_concat(stored_options(work.altered), work.changes); to_hide != NIL) {
    on_options = lcons(command_to_reset(to_hide), on_options);
    work.subcommands_left = list_length(on_options);
  }
  alter->cmds = list_concat(on_options, others);
}

PlannedStmt* take_out_of_alter(PlannedStmt* statement, OptionWork& work) {
  auto* alter = castNode(AlterTableStmt, statement->utilityStmt);
  if (!may_touch_options(alter) || XactReadOnly || IsInParallelMode()) return statement;

  // The lock and the ownership check with which PostgreSQL is about to begin.
  const Oid table = AlterTableLookupRelation(alter, AlterTableGetLockLevel(alter->cmds));
  if (!OidIsValid(table)) return statement;
  work.altered = table;
  work.takes_options = takes_options_after(alter, table);
  if (!work.takes_options && !takes_options(table)) return statement;

  PlannedStmt* copy = copy_of(statement);
  rewrite_alter(castNode(AlterTableStmt, copy->utilityStmt), work);
  return copy;
}

}  // namespace

PlannedStmt* take_out_options(PlannedStmt* statement, OptionWork& work) {
  Node* node = statement->utilityStmt;
  if (IsA(node, AlterTableStmt)) return take_out_of_alter(statement, work);
  if (IsA(node, RenameStmt)) {
    const auto* rename = castNode(RenameStmt, node);
    if (rename->renameType == OBJECT_COLUMN || rename->renameType == OBJECT_ATTRIBUTE) work.column_rename = rename;
  } else if (List** options = with_list(node); options != nullptr && has_ours(*options)) {
    statement = copy_of(statement);
    work.initial = take_ours(*with_list(statement->utilityStmt), false);
  }
  return statement;
}

bool takes_options(Oid table) {
  const Oid colonnade = get_table_am_oid(kAccessMethodName, true);
  return OidIsValid(colonnade) &&
         (get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE || get_rel_relam(table) == colonnade);
}

}  // namespace colonnade::pg
