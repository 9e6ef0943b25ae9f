#include "nodes/row_checks.h"

#include "nodes/moved_partition.h"

extern "C" {
#include "executor/executor.h"
#include "utils/acl.h"
#include "utils/rls.h"
}

namespace colonnade::nodes {
namespace {

void check_policies_and_constraints(EState* estate, ResultRelInfo* target, TupleTableSlot* row) {
  // A statement has only the kind that applies to it. An UPDATE inserts a row that leaves a local partition.
  for (const WCOKind kind : {WCO_RLS_INSERT_CHECK, WCO_RLS_UPDATE_CHECK}) {
    if (target->ri_WithCheckOptions != NIL) ExecWithCheckOptions(kind, target, row, estate);
  }
  if (RelationGetDescr(target->ri_RelationDesc)->constr != nullptr) ExecConstraints(target, row, estate);
}

// Calls check() if the target is a moved partition, and frees what finding that out allocates.
template <class Check>
void if_moved(EState* estate, const ResultRelInfo* target, Check check) {
  MemoryContext outer = MemoryContextSwitchTo(GetPerTupleMemoryContext(estate));
  const bool moved = is_moved(RelationGetRelid(target->ri_RelationDesc));
  MemoryContextSwitchTo(outer);
  if (moved) check();
}

bool may_read_all(const ResultRelInfo* target) {
  const Oid table = RelationGetRelid(target->ri_RelationDesc);
  return pg_class_aclcheck(table, GetUserId(), ACL_SELECT) == ACLCHECK_OK &&
         check_enable_rls(table, InvalidOid, true) != RLS_ENABLED;
}

void hide_row_details(void* /*argument*/) {
  if (ERRCODE_TO_CATEGORY(geterrcode()) == ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION) {
    errdetail("The row is on a node, and is shown only to a role that may read the whole table.");
  }
}

}  // namespace

ErrorContextCallback guard_for_row_details(EState* estate, const ResultRelInfo* target) {
  ErrorContextCallback guard{.previous = error_context_stack, .callback = [](void*) {}};
  const ResultRelInfo* root = target->ri_RootResultRelInfo;
  if (!may_read_all(target) && (root == nullptr || !may_read_all(root))) {
    if_moved(estate, target, [&] { guard.callback = hide_row_details; });
  }
  return guard;
}

void check_new_rows(EState* estate, ResultRelInfo* target, std::span<TupleTableSlot*> rows) {
  if_moved(estate, target, [&] {
    const bool is_routed_unchanged = target->ri_RootResultRelInfo != nullptr &&
                                     (target->ri_TrigDesc == nullptr || !target->ri_TrigDesc->trig_insert_before_row);
    for (TupleTableSlot* row : rows) {
      row->tts_tableOid = RelationGetRelid(target->ri_RelationDesc);
      check_policies_and_constraints(estate, target, row);
      if (!is_routed_unchanged) ExecPartitionCheck(target, row, estate, true);
    }
  });
}

void check_updated_row(EState* estate, ResultRelInfo* target, TupleTableSlot* row) {
  if_moved(estate, target, [&] {
    if (!ExecPartitionCheck(target, row, estate, false)) {
      ereport(ERROR, errcode(ERRCODE_CHECK_VIOLATION),
              errmsg("new row for relation \"%s\" violates partition constraint",
                     RelationGetRelationName(target->ri_RelationDesc)),
              errdetail("An UPDATE can't take a row out of a partition that is on a node."),
              errhint("Delete the row, and insert it with its new key."), errtable(target->ri_RelationDesc));
    }
    check_policies_and_constraints(estate, target, row);
  });
}

}  // namespace colonnade::nodes
