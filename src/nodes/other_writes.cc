#include "nodes/other_writes.h"

extern "C" {
#include "access/table.h"
#include "catalog/pg_trigger.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/rel.h"
}

namespace colonnade::nodes {
namespace {

template <class Test>
bool table_passes(const Query* query, int index, Test test) {
  Relation table = table_open(rt_fetch(index, query->rtable)->relid, NoLock);
  const bool passes = test(table);
  table_close(table, NoLock);
  return passes;
}

// AFTER triggers wait for the end of the statement.
bool has_before_triggers(Relation table) {
  const TriggerDesc* triggers = table->trigdesc;
  for (int index = 0; triggers != nullptr && index < triggers->numtriggers; ++index) {
    if (TRIGGER_FOR_BEFORE(triggers->triggers[index].tgtype)) return true;
  }
  return false;
}

bool may_write_to_node(const Query* query) {
  return query->resultRelation != 0 && table_passes(query, query->resultRelation, [](Relation table) {
           return table->rd_rel->relkind != RELKIND_RELATION || table->rd_rel->relhassubclass ||
                  has_before_triggers(table);
         });
}

bool calls_volatile_function(const PlannerInfo* root) {
  return root != nullptr && contain_volatile_functions_not_nextval(reinterpret_cast<Node*>(root->parse));
}

}  // namespace

bool has_other_writes(PlannerInfo* root, const ModifyTable* plan) {
  const Query* query = root->parse;
  if (table_passes(query, query->resultRelation, has_before_triggers)) return true;
  foreach_int(target, plan->resultRelations) {
    if (table_passes(query, target, has_before_triggers)) return true;
  }

  // Only the outermost query can have a CTE that writes.
  const PlannerInfo* outermost = root->parent_root != nullptr ? root->parent_root : root;
  int writers = may_write_to_node(outermost->parse) ? 1 : 0;
  foreach_node(CommonTableExpr, cte, outermost->parse->cteList) {
    if (may_write_to_node(castNode(Query, cte->ctequery))) ++writers;
  }
  foreach_node(PlannerInfo, subquery, root->glob->subroots) {
    if (calls_volatile_function(subquery)) return true;
  }
  return writers > 1 || calls_volatile_function(outermost);
}

}  // namespace colonnade::nodes
