#include "planner/rewrite/queries.h"

#include "vector/keys/comparison.h"

extern "C" {
#include "catalog/pg_aggregate_d.h"
#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "parser/parse_oper.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"
}

namespace colonnade::planner {

using exec::as_node;
using exec::items;

Query* make_select() {
  Query* query = makeNode(Query);
  query->commandType = CMD_SELECT;
  query->canSetTag = true;
  query->jointree = makeFromExpr(NIL, nullptr);
  return query;
}

int add_entry(Query& query, RangeTblEntry* entry) {
  query.rtable = lappend(query.rtable, entry);
  return list_length(query.rtable);
}

RangeTblEntry* entry_for(Query* subquery) {
  List* names = NIL;
  for (const TargetEntry* output : items<TargetEntry>(subquery->targetList)) {
    if (!output->resjunk)
      names = lappend(names, makeString(pstrdup(output->resname != nullptr ? output->resname : "column")));
  }
  RangeTblEntry* entry = makeNode(RangeTblEntry);
  entry->rtekind = RTE_SUBQUERY;
  entry->subquery = subquery;
  entry->eref = makeAlias("subquery", names);
  return entry;
}

int add_subquery(Query& query, Query* subquery) { return add_entry(query, entry_for(subquery)); }

Node* reference_to(int entry) {
  RangeTblRef* reference = makeNode(RangeTblRef);
  reference->rtindex = entry;
  return as_node(reference);
}

Query* select_from(Query* subquery) {
  Query* query = make_select();
  query->jointree->fromlist = lappend(NIL, reference_to(add_subquery(*query, subquery)));
  return query;
}

TargetEntry* add_output(Query& query, void* expression, const char* name) {
  TargetEntry* entry = makeTargetEntry(
      static_cast<Expr*>(expression), static_cast<AttrNumber>(list_length(query.targetList) + 1), pstrdup(name), false);
  query.targetList = lappend(query.targetList, entry);
  return entry;
}

void add_group_key(Query& query, Var* column) {
  SortGroupClause* clause = makeNode(SortGroupClause);
  get_sort_group_operators(column->vartype, false, true, false, &clause->sortop, &clause->eqop, nullptr,
                           &clause->hashable);
  TargetEntry* key = add_output(query, column, "key");
  clause->tleSortGroupRef = key->ressortgroupref = key->resno;
  query.groupClause = lappend(query.groupClause, clause);
}

Var* column_of_subquery(const Query& query, int column) {
  return makeVarFromTargetEntry(
      1, items<TargetEntry>(items<RangeTblEntry>(query.rtable)[0]->subquery->targetList)[column]);
}

Expr* bigint_constant(int64 value) {
  return &makeConst(INT8OID, -1, InvalidOid, sizeof value, Int64GetDatum(value), false, true)->xpr;
}

Expr* exists(Query* subquery) {
  SubLink* link = makeNode(SubLink);
  link->subLinkType = EXISTS_SUBLINK;
  link->subselect = as_node(subquery);
  link->location = -1;
  return &link->xpr;
}

}  // namespace colonnade::planner
