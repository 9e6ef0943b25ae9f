#include "nodes/reach.h"

#include <algorithm>

#include "nodes/moved_partition.h"

extern "C" {
#include "catalog/namespace.h"
}

namespace colonnade::nodes {
namespace {

List* moved_within_named(const RangeVar* table) {
  return table != nullptr ? moved_within(RangeVarGetRelid(table, NoLock, true)) : NIL;
}

List* moved_being_attached(Node* statement) {
  if (!has_command(statement, {AT_AttachPartition})) return NIL;
  const auto* command = linitial_node(AlterTableCmd, castNode(AlterTableStmt, statement)->cmds);
  return moved_once_attached(RangeVarGetRelid(castNode(PartitionCmd, command->def)->name, NoLock, true));
}

List* moved_being_granted(const GrantStmt* grant) {
  if (grant->objtype == OBJECT_FOREIGN_SERVER) return all_moved();
  if (grant->objtype != OBJECT_TABLE) return NIL;
  if (grant->targtype != ACL_TARGET_OBJECT) return all_moved();
  List* moved = NIL;
  foreach_node(RangeVar, table, grant->objects) moved = list_concat_unique_oid(moved, moved_within_named(table));
  return moved;
}

}  // namespace

bool has_command(Node* statement, std::initializer_list<AlterTableType> types) {
  if (!IsA(statement, AlterTableStmt)) return false;
  foreach_node(AlterTableCmd, command, castNode(AlterTableStmt, statement)->cmds) {
    if (std::ranges::find(types, command->subtype) != types.end()) return true;
  }
  return false;
}

List* moved_that_may_conflict(Node* statement) {
  switch (nodeTag(statement)) {
    case T_CreatePublicationStmt:
    case T_AlterPublicationStmt:
    case T_CreateSubscriptionStmt:
    case T_AlterSubscriptionStmt: return all_moved();
    case T_CreateTrigStmt: return moved_within_named(castNode(CreateTrigStmt, statement)->relation);
    case T_AlterObjectSchemaStmt: return moved_within_named(castNode(AlterObjectSchemaStmt, statement)->relation);
    default: return moved_being_attached(statement);
  }
}

List* moved_whose_privileges_may_change(Node* statement) {
  switch (nodeTag(statement)) {
    case T_GrantStmt: return moved_being_granted(castNode(GrantStmt, statement));
    case T_RenameStmt: return castNode(RenameStmt, statement)->renameType == OBJECT_ROLE ? all_moved() : NIL;
    case T_AlterOwnerStmt:
      return castNode(AlterOwnerStmt, statement)->objectType == OBJECT_FOREIGN_SERVER ? all_moved() : NIL;
    case T_CreateRoleStmt:
    case T_AlterRoleStmt:
    case T_GrantRoleStmt:
    case T_CreateUserMappingStmt:
    case T_AlterUserMappingStmt:
    case T_DropUserMappingStmt:
    case T_DropOwnedStmt:
    case T_ReassignOwnedStmt: return all_moved();
    default:
      if (!has_command(statement, {AT_ChangeOwner, AT_EnableRowSecurity, AT_DisableRowSecurity})) {
        return moved_being_attached(statement);
      }
      return moved_within_named(castNode(AlterTableStmt, statement)->relation);
  }
}

}  // namespace colonnade::nodes
