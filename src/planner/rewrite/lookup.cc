#include "planner/rewrite/lookup.h"
#include "pg/own_functions.h"

#include "pg/boundary.h"
#include "planner/aggregate_parts.h"
#include "planner/rewrite/queries.h"
#include "planner/vector/node.h"

extern "C" {
#include "catalog/namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
}

namespace colonnade::planner {
namespace {

Datum refuse_rows(FunctionCallInfo /*call*/) {
  ereport(ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
          errmsg("more than one row returned by a subquery used as an expression"));
}

Oid function_that_refuses() { return pg::own_function("refuse_rows", {INT8OID}); }

Expr* row_count() { return &aggregate_call(F_COUNT_, INT8OID, nullptr)->xpr; }

}  // namespace

// CASE WHEN count(*) < 2 OR colonnade.refuse_rows(count(*)) THEN any_value(column) END
bool aggregate_only_row(Query& subquery) {
  Expr*& column = items<TargetEntry>(subquery.targetList)[0]->expr;
  const Oid type = exprType(as_node(column));
  const Oid collation = exprCollation(as_node(column));
  const Oid refuse = function_that_refuses();
  if (!may_call(refuse) || get_typtype(type) == TYPTYPE_PSEUDO) return false;

  Expr* has_one = make_orclause(list_of({exec::call_of(F_INT8LT, BOOLOID, {row_count(), bigint_constant(2)}),
                                         exec::call_of(refuse, BOOLOID, {row_count()})}));
  Expr* choice = exec::choice_of(has_one, &aggregate_call(F_ANY_VALUE, type, column)->xpr,
                                 &makeNullConst(type, -1, collation)->xpr);
  column = &makeRelabelType(choice, type, exprTypmod(as_node(column)), collation, COERCE_IMPLICIT_CAST)->xpr;
  subquery.hasAggs = true;
  return true;
}

}  // namespace colonnade::planner

COLONNADE_SQL_FUNCTION(colonnade_refuse_rows, colonnade::planner::refuse_rows)
