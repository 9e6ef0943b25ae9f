#include "nodes/sample.h"

#include <initializer_list>

extern "C" {
#include "access/sysattr.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
}

namespace colonnade::nodes {
namespace {

constexpr int64 kHashValues = int64{1} << 32;

Expr* call(Oid function, std::initializer_list<void*> arguments) {
  List* list = NIL;
  for (void* argument : arguments) list = lappend(list, argument);
  return &makeFuncExpr(function, get_func_rettype(function), list, InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL)->xpr;
}

Const* constant(Oid type, Datum value) { return makeConst(type, -1, InvalidOid, 8, value, false, FLOAT8PASSBYVAL); }

}  // namespace

RestrictInfo* sampling_condition(PlannerInfo* root, const RelOptInfo* rel, const TableSampleClause* sample) {
  if (sample->tsmhandler != F_BERNOULLI && sample->tsmhandler != F_SYSTEM) {
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("cannot sample a partition on a node in this way"),
            errhint("Use BERNOULLI or SYSTEM."));
  }
  Const* zero = constant(INT8OID, Int64GetDatum(0));
  Expr* seed = sample->repeatable != nullptr ? call(F_HASHFLOAT8EXTENDED, {sample->repeatable, zero})
                                             : call(F_TIMESTAMP_HASH_EXTENDED, {call(F_STATEMENT_TIMESTAMP, {}), zero});
  Var* row = makeVar(static_cast<int>(rel->relid), SelfItemPointerAttributeNumber, TIDOID, -1, InvalidOid, 0);
  Expr* hash =
      call(F_INT8AND, {call(F_HASHTIDEXTENDED, {row, seed}), constant(INT8OID, Int64GetDatum(kHashValues - 1))});
  Expr* limit = call(F_FLOAT48MUL, {linitial(sample->args), constant(FLOAT8OID, Float8GetDatum(kHashValues / 100.0))});
  Node* condition = reinterpret_cast<Node*>(call(F_FLOAT8LT, {call(F_FLOAT8_INT8, {hash}), limit}));
  return make_simple_restrictinfo(root, reinterpret_cast<Expr*>(eval_const_expressions(root, condition)));
}

}  // namespace colonnade::nodes
