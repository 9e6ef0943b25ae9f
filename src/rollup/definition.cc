#include "rollup/definition.h"

#include <functional>

#include <cmath>

#include "pg/own_functions.h"
#include "rollup/steps.h"

extern "C" {
#include "access/genam.h"
#include "access/table.h"
#include "catalog/pg_namespace_d.h"
#include "catalog/pg_type_d.h"
#include "common/hashfn.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"
}

namespace colonnade::rollup {
namespace {

using exec::aggregate_call;
using exec::as_node;
using exec::items;

Var* column_of(Relation table, AttrNumber attnum) {
  const FormData_pg_attribute& attribute = *TupleDescAttr(RelationGetDescr(table), attnum - 1);
  return makeVar(1, attnum, attribute.atttypid, attribute.atttypmod, attribute.attcollation, 0);
}

Expr* cast_to(Oid type, Var* column) {
  Node* cast = coerce_to_target_type(nullptr, as_node(column), column->vartype, type, -1, COERCION_EXPLICIT,
                                     COERCE_IMPLICIT_CAST, -1);
  if (IsA(cast, RelabelType)) castNode(RelabelType, cast)->resultcollid = column->varcollid;
  return reinterpret_cast<Expr*>(cast);
}

bool is_time(Oid type) { return type == TIMESTAMPOID || type == TIMESTAMPTZOID || type == DATEOID; }

class Parts {
 public:
  explicit Parts(Definition& definition) : definition_(definition) {}

  void add(PartKind kind, const Var* column, Expr* argument, Aggref* call, Expr* of_row) {
    const AttrNumber attnum = column != nullptr ? column->varattno : 0;
    if (definition_.find(kind, attnum) >= 0) return;
    int32 modifier = column != nullptr ? column->vartypmod : -1;
    const Oid type = column != nullptr ? getBaseTypeAndTypmod(column->vartype, &modifier) : InvalidOid;
    const bool is_exact =
        type == INT2OID || type == INT4OID || type == INT8OID || (type == NUMERICOID && modifier >= 0);
    const bool subtracts = kind == PartKind::kRows || kind == PartKind::kCount ||
                           (is_exact && (kind == PartKind::kSum || kind == PartKind::kSquares));
    definition_.parts.push_back({kind, attnum, argument, call, of_row, subtracts});
    for (const Oid fact :
         {Oid(kind), exprType(as_node(of_row)), exprType(as_node(argument)), exprCollation(as_node(argument))})
      definition_.fingerprint = hash_combine(definition_.fingerprint, hash_bytes_uint32(fact));
  }

  void add_extremes(Var* column) {
    const Oid base = getBaseType(column->vartype);
    const Oid type = base == VARCHAROID ? TEXTOID : base;
    Expr* value = cast_to(type, column);
    for (const auto& [kind, name] : {std::pair(PartKind::kLeast, "min"), std::pair(PartKind::kGreatest, "max")}) {
      const Oid function = GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(name),
                                           PointerGetDatum(buildoidvector(&type, 1)), PG_CATALOG_NAMESPACE);
      if (OidIsValid(function) && function < FirstGenbkiObjectId)
        add(kind, column, value, aggregate_call(function, type, value), value);
    }
  }

  void add_measure(Var* column) {
    Expr* value = &column->xpr;
    add(PartKind::kCount, column, value, aggregate_call(F_COUNT_ANY, INT8OID, value),
        exec::choice_of(exec::null_test(value, IS_NULL), exec::integer_constant(0), exec::integer_constant(1)));
    add_extremes(column);
    add_sums(column);
    if (OidIsValid(lookup_type_cache(column->vartype, TYPECACHE_HASH_PROC)->hash_proc))
      add_sketch(PartKind::kDistinct, column, value);
    for (const auto& [kind, name] : {std::pair(PartKind::kFirst, "first"), std::pair(PartKind::kLast, "last")}) {
      if (definition_.time == nullptr) break;
      const Oid time_type = getBaseType(definition_.time->vartype);
      if (const Oid function = pg::own_function(name, {ANYELEMENTOID, time_type}))
        add(kind, column, value, aggregate_call(function, column->vartype, value, cast_to(time_type, definition_.time)),
            value);
    }
  }

 private:
  void add_sketch(PartKind kind, const Var* column, Expr* argument) {
    add(kind, column, argument, nullptr, &makeNullConst(BYTEAOID, -1, InvalidOid)->xpr);
  }

  void add_sum(PartKind kind, Var* column, Oid function, Expr* argument, Expr* of_row) {
    add(kind, column, argument, aggregate_call(function, exprType(as_node(of_row)), argument), of_row);
  }

  void add_sums(Var* column) {
    const Oid type = getBaseType(column->vartype);
    const auto add_plain_sum = [&](Oid function, Oid argument_type, Oid result_type) {
      add_sum(PartKind::kSum, column, function, cast_to(argument_type, column), cast_to(result_type, column));
    };
    switch (type) {
      case INT2OID: add_plain_sum(F_SUM_INT2, type, INT8OID); break;
      case INT4OID: add_plain_sum(F_SUM_INT4, type, INT8OID); break;
      case INT8OID: add_plain_sum(F_SUM_INT8, type, NUMERICOID); break;
      case NUMERICOID: add_plain_sum(F_SUM_NUMERIC, type, type); break;
      case FLOAT4OID:
      case FLOAT8OID: add_plain_sum(F_SUM_FLOAT8, FLOAT8OID, FLOAT8OID); break;
      case INTERVALOID: return add_plain_sum(F_SUM_INTERVAL, type, type);
      default: return;
    }
    if (type == FLOAT4OID || type == FLOAT8OID) {
      add_sketch(PartKind::kSpread, column, cast_to(FLOAT8OID, column));
    } else {
      Expr* square =
          exec::call_of(F_NUMERIC_MUL, NUMERICOID, {cast_to(NUMERICOID, column), cast_to(NUMERICOID, column)});
      add_sum(PartKind::kSquares, column, F_SUM_NUMERIC, square, square);
    }
    add_sketch(PartKind::kQuantiles, column, cast_to(FLOAT8OID, column));
  }

  Definition& definition_;
};

}  // namespace

bool can_be_key(Node* key) {
  return !exec::any_node(key, [](Node* node) { return IsA(node, Var) && castNode(Var, node)->varattno <= 0; }) &&
         exec::is_told_by_equality(exprType(key), exprTypmod(key), exprCollation(key));
}

Definition Definition::of(Relation table, Relation index) {
  if (RelationGetIndexPredicate(index) != NIL) return {};
  Definition definition;
  Parts parts(definition);
  const FormData_pg_index& form = *index->rd_index;
  auto expressions = items<Node>(RelationGetIndexExpressions(index));
  for (const AttrNumber attnum : std::span(form.indkey.values, form.indnkeyatts)) {
    Node* key = attnum != 0 ? as_node(column_of(table, attnum)) : std::exchange(expressions, expressions.subspan(1))[0];
    if (!can_be_key(key)) return {};
    definition.keys = lappend(definition.keys, key);
    for (Var* column : items<Var>(pull_var_clause(key, 0)))
      parts.add(PartKind::kSample, column, &column->xpr, nullptr, &column->xpr);
    if (definition.time == nullptr && attnum != 0 && is_time(getBaseType(exprType(key))))
      definition.time = castNode(Var, key);
    // Only a bucket itself is NULL just where its column is.
    const std::optional<Step> step = step_of(key);
    if (!step || as_node(step->witness) != key || std::isinf(step->width) || !get_typbyval(step->column->vartype) ||
        !exec::is_told_by_equality(step->column->vartype, -1, InvalidOid))
      continue;
    definition.bucketed.push_back({step->column->varattno, step->width});
    parts.add_extremes(step->column);
    if (definition.time == nullptr || is_time(getBaseType(step->column->vartype))) definition.time = step->column;
  }
  parts.add(PartKind::kRows, nullptr, nullptr, aggregate_call(F_COUNT_, INT8OID, nullptr), exec::integer_constant(1));
  for (const AttrNumber attnum : std::span(form.indkey.values, form.indnatts).subspan(form.indnkeyatts))
    parts.add_measure(column_of(table, attnum));
  return definition;
}

Definition Definition::of(Oid table, Oid index) {
  Relation opened_table = table_open(table, NoLock);
  Relation opened_index = index_open(index, AccessShareLock);
  const Definition definition = of(opened_table, opened_index);
  index_close(opened_index, NoLock);
  table_close(opened_table, NoLock);
  return definition;
}

int Definition::find(PartKind kind, AttrNumber column) const {
  const Part* found =
      std::ranges::find_if(parts, [=](const Part& part) { return part.kind == kind && part.column == column; });
  return found == parts.end() ? -1 : int(found - parts.begin());
}

// An index has at most 31 measures.
uint64_t Definition::bit_of(int part) const {
  if (!parts[part].is_optional()) return 0;
  return uint64_t{1} << std::count_if(parts.begin(), &parts[part], std::mem_fn(&Part::is_optional)) % 64;
}

TupleDesc Definition::descriptor() const {
  TupleDesc columns = CreateTemplateTupleDesc(int(parts.size()));
  for (int i = 0; i < columns->natts; ++i)
    TupleDescInitEntry(columns, AttrNumber(i + 1), "part", exprType(as_node(parts[i].of_row)), -1, 0);
  return columns;
}

}  // namespace colonnade::rollup
