#include "planner/rewrite/domain.h"

#include "planner/rewrite/queries.h"
#include "planner/vector/node.h"

extern "C" {
#include "access/sysattr.h"
#include "catalog/pg_class_d.h"
#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "nodes/multibitmapset.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "parser/parse_relation.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/fmgroids.h"
}

namespace colonnade::planner {
namespace {

bool is_outer_column(Node* node) { return IsA(node, Var) && castNode(Var, node)->varlevelsup == 1; }

bool can_be_read_again(const RangeTblEntry& entry, const Scope& outer) {
  if (entry.rtekind == RTE_RELATION)
    return entry.tablesample == nullptr && entry.securityQuals == NIL && entry.relkind != RELKIND_FOREIGN_TABLE;
  const Scope source = definition_of(entry, outer);
  return source.query != nullptr && !entry.lateral && !entry.security_barrier && !refers_outwards(source.query) &&
         is_repeatable(source) && !is_risky(*source.outer, source.query);
}

// A condition that can't fail doesn't tell -0 from 0, nor 1.0 from 1.00 unless it divides them.
bool equal_values_act_alike(const Var& column, const Query& subquery) {
  if (is_told_by_equality(column.vartype, column.vartypmod, column.varcollid)) return true;
  const auto divides = [](Oid function, void* /*context*/) { return function == F_NUMERIC_DIV; };
  const bool is_number = column.vartype == NUMERICOID || column.vartype == FLOAT4OID || column.vartype == FLOAT8OID;
  return is_number && !refers_outwards(subquery.targetList) && !exec::any_node(subquery.jointree, [&](Node* node) {
           return check_functions_in_node(node, divides, nullptr);
         });
}

// SELECT DISTINCT columns FROM their table, with the outer query's conditions on that alone. It is two levels below
// that query.
Query* make_domain(List* columns, const Scope& outer) {
  const int index = items<Var>(columns)[0]->varno;
  Query* domain = make_select();
  RangeTblEntry* table = copy_of_node(rt_fetch(index, outer.query->rtable));
  if (table->perminfoindex != 0) {
    domain->rteperminfos = list_of({copy_of_node(getRTEPermissionInfo(outer.query->rteperminfos, table))});
    table->perminfoindex = 1;
  }
  domain->jointree->fromlist = list_of({reference_to(add_entry(*domain, table))});
  IncrementVarSublevelsUp_rtable(domain->rtable, 2, 0);

  const auto own_column = [](const Var* column) {
    return makeVar(1, column->varattno, column->vartype, column->vartypmod, column->varcollid, 0);
  };
  for (const Var* column : items<Var>(columns)) add_group_key(*domain, own_column(column));
  const auto is_foreign = [index](Node* node) {
    return IsA(node, SubLink) ||
           (IsA(node, Var) && (castNode(Var, node)->varno != index || castNode(Var, node)->varlevelsup > 0));
  };
  List* conditions = NIL;
  for (Node* condition : items<Node>(conjuncts_of(outer.query->jointree->quals))) {
    if (!exec::any_node(condition, is_foreign) && !is_risky(outer, condition))
      conditions = lappend(conditions, copyObjectImpl(condition));
  }
  exec::any_node(conditions, [&](Node* node) {
    if (IsA(node, Var)) *castNode(Var, node) = *own_column(castNode(Var, node));
    return false;
  });
  if (conditions != NIL) domain->jointree->quals = as_node(make_ands_explicit(conditions));
  return domain;
}

// Puts the domain's columns in the place of the outer row's.
void use_domain(Query& subquery, List* columns, int domain_index, Index levels_up) {
  exec::any_node(list_of({subquery.jointree->quals, subquery.targetList}), [=](Node* node) {
    if (!is_outer_column(node)) return false;
    Var* column = castNode(Var, node);
    const auto place =
        std::ranges::find(items<Var>(columns), column->varattno, &Var::varattno) - items<Var>(columns).begin();
    *column = *makeVar(domain_index, static_cast<AttrNumber>(place + 1), column->vartype, column->vartypmod,
                       column->varcollid, levels_up);
    return false;
  });
}

// An outer row with a NULL finds no row of the domain, which is right only if the subquery would have no rows for it.
bool needs_all_columns(const Query& subquery, List* columns) {
  Query* copy = copy_of_node(&subquery);
  const int index = list_length(copy->rtable) + 1;
  use_domain(*copy, columns, index, 0);
  const List* needed = find_nonnullable_vars(copy->jointree->quals);
  for (int column = 1; column <= list_length(columns); ++column) {
    if (!mbms_is_member(index, column - FirstLowInvalidHeapAttributeNumber, needed)) return false;
  }
  return true;
}

List* equalities_with_outer_row(const Query& domain, int domain_index, List* columns) {
  List* equalities = NIL;
  for (TargetEntry* key : items<TargetEntry>(domain.targetList)) {
    const Oid equals = items<SortGroupClause>(domain.groupClause)[key->resno - 1]->eqop;
    Var* outer = copy_of_node(items<Var>(columns)[key->resno - 1]);
    equalities =
        lappend(equalities, make_opclause(equals, BOOLOID, false, &makeVarFromTargetEntry(domain_index, key)->xpr,
                                          &outer->xpr, InvalidOid, outer->varcollid));
  }
  return equalities;
}

}  // namespace

Query* with_domain(const Query& subquery, const Scope& outer) {
  List* columns = NIL;
  exec::any_node(list_of({subquery.jointree->quals, subquery.targetList}), [&](Node* node) {
    if (is_outer_column(node)) columns = list_append_unique(columns, node);
    return false;
  });
  if (columns == NIL) return nullptr;
  const int table = items<Var>(columns)[0]->varno;
  const auto is_fit = [&](const Var* column) {
    return column->varno == table && column->varattno > 0 && equal_values_act_alike(*column, subquery);
  };
  if (!std::ranges::all_of(items<Var>(columns), is_fit) ||
      !can_be_read_again(*rt_fetch(table, outer.query->rtable), outer) || !needs_all_columns(subquery, columns))
    return nullptr;

  Query* domain = make_domain(columns, outer);
  Query* inner = copy_of_node(&subquery);
  Query* query = subquery.hasAggs ? inner : make_select();
  if (query != inner) {
    // One level further down, it sees the domain where it saw the outer row.
    IncrementVarSublevelsUp(as_node(inner), 1, 1);
    IncrementVarSublevelsUp(inner->jointree->quals, -1, 2);
    query->hasSubLinks = query->hasAggs = true;
    query->jointree->quals = as_node(exists(inner));
    add_output(*query, aggregate_call(F_COUNT_, INT8OID, nullptr));
  }
  const int index = list_length(query->rtable) + 1;
  use_domain(*inner, columns, index, query == inner ? 0 : 1);
  query->jointree->fromlist = lappend(query->jointree->fromlist, reference_to(add_subquery(*query, domain)));
  query->jointree->quals =
      as_node(make_andclause(lappend(equalities_with_outer_row(*domain, index, columns), query->jointree->quals)));
  return query;
}

}  // namespace colonnade::planner
