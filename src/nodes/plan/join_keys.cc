#include "nodes/plan/join_keys.h"

extern "C" {
#include "access/transam.h"
#include "catalog/pg_collation_d.h"
#include "catalog/pg_type_d.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"
}

namespace colonnade::nodes {
namespace {

// The small table is read twice, and its keys are held in one array.
constexpr double kMostRows = 200'000;
constexpr double kMostKeys = 20'000;
constexpr double kMostShareKept = 0.5;

// Null unless it is a column as its table has it, of a type that every node knows.
Var* column_in(const EquivalenceMember& member) {
  Expr* expression = exec::without_relabeling(member.em_expr);
  Var* column = IsA(expression, Var) ? castNode(Var, expression) : nullptr;
  return column != nullptr && !member.em_is_child && column->varnullingrels == nullptr && column->varattno > 0 &&
                 column->vartype < FirstGenbkiObjectId &&
                 (!OidIsValid(column->varcollid) || column->varcollid == DEFAULT_COLLATION_OID)
             ? column
             : nullptr;
}

// Null if they are too many to be worth it.
Expr* keys_of(PlannerInfo* root, const EquivalenceMember& member, double keys_on_node) {
  const Var* column = column_in(member);
  const RangeTblEntry& table = *planner_rt_fetch(column->varno, root);
  const RelOptInfo& rel = *root->simple_rel_array[column->varno];
  if (table.rtekind != RTE_RELATION || table.inh || table.relkind == RELKIND_FOREIGN_TABLE || rel.tuples > kMostRows)
    return nullptr;
  const double share = clauselist_selectivity(root, rel.baserestrictinfo, 0, JOIN_INNER, nullptr);
  const double keys = rel.tuples * share;
  if (keys > kMostKeys || std::min(share, keys / keys_on_node) > kMostShareKept) return nullptr;
  Query* query = reading(root, rel, query_for(list_of({member.em_expr})));
  return query != nullptr ? result_of(root, query, ARRAY_SUBLINK) : nullptr;
}

void add_filter(PlannerInfo* root, RelOptInfo* rel, const EquivalenceClass& equals, const EquivalenceMember& own,
                const EquivalenceMember& other) {
  // Keys of another type would be tried one by one.
  const auto is_integer = [](Oid type) { return type == INT2OID || type == INT4OID || type == INT8OID; };
  if (own.em_datatype != other.em_datatype && !(is_integer(own.em_datatype) && is_integer(other.em_datatype))) return;
  const Oid test = get_opfamily_member(linitial_oid(equals.ec_opfamilies), own.em_datatype, other.em_datatype,
                                       BTEqualStrategyNumber);
  if (!OidIsValid(test) || test >= FirstGenbkiObjectId || !OidIsValid(get_array_type(other.em_datatype)) ||
      (root->qual_security_level > 0 && !get_func_leakproof(get_opcode(test))))
    return;
  Expr* column = rel->top_parent != nullptr ? for_partition(root, rel, own.em_expr) : own.em_expr;
  const double rows = std::max(rel->tuples, 1.0);
  Expr* keys = keys_of(root, other, estimate_num_groups(root, list_of({column}), rows, nullptr, nullptr));
  if (keys == nullptr) return;
  ScalarArrayOpExpr* is_listed = makeNode(ScalarArrayOpExpr);
  is_listed->opno = test;
  is_listed->opfuncid = get_opcode(test);
  is_listed->useOr = true;
  is_listed->inputcollid = equals.ec_collation;
  is_listed->args = list_of({column, keys});
  RestrictInfo* condition = make_restrictinfo(root, &is_listed->xpr, true, false, false, false,
                                              root->qual_security_level, nullptr, nullptr, nullptr);
  // The estimate of the join will count these rows out.
  condition->norm_selec = 1;
  rel->baserestrictinfo = lappend(rel->baserestrictinfo, condition);
}

}  // namespace

// The planner puts no outer or anti join's condition in a class, so a row without a partner is never needed.
void filter_by_join_keys(PlannerInfo* root, RelOptInfo* rel) {
  if (root->parse->commandType != CMD_SELECT || root->rowMarks != NIL) return;
  const int table = int((rel->top_parent != nullptr ? rel->top_parent : rel)->relid);
  for (const EquivalenceClass* equals : items<EquivalenceClass>(root->eq_classes)) {
    if (equals->ec_has_const || equals->ec_broken ||
        (OidIsValid(equals->ec_collation) && equals->ec_collation != DEFAULT_COLLATION_OID))
      continue;
    const auto members = items<EquivalenceMember>(equals->ec_members);
    const auto own = std::ranges::find_if(members, [table](const EquivalenceMember* member) {
      return column_in(*member) != nullptr && column_in(*member)->varno == table;
    });
    if (own == members.end()) continue;
    for (const EquivalenceMember* other : members) {
      if (column_in(*other) != nullptr && column_in(*other)->varno != table)
        add_filter(root, rel, *equals, **own, *other);
    }
  }
}

}  // namespace colonnade::nodes
