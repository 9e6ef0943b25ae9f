#include "nodes/plan/summary.h"

#include "exec/aggregate/aggregate_function.h"
#include "nodes/plan/sendable.h"
#include "pg/own_functions.h"
#include "planner/aggregate_parts.h"

extern "C" {
#include "access/transam.h"
#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/placeholder.h"
#include "optimizer/prep.h"
#include "parser/parse_coerce.h"
#include "utils/fmgroids.h"
}

namespace colonnade::nodes {
namespace {

using exec::bigint_constant;
using exec::call_of;
using exec::type_of;
using planner::Combination;

Expr* cast_to(Oid type, Expr* value) {
  return reinterpret_cast<Expr*>(coerce_to_target_type(nullptr, as_node(value), type_of(value), type, -1,
                                                       COERCION_EXPLICIT, COERCE_EXPLICIT_CAST, -1));
}

class Split {
 public:
  Split(PlannerInfo* root, const RelOptInfo* table)
      : root_(root),
        has_joins_(bms_num_members(get_relids_in_jointree(as_node(root->parse->jointree), false, false)) > 1),
        summary_{.table = table, .has_plain_keys = !has_joins_} {}

  std::optional<Summary> apply() {
    const Query& query = *root_->parse;
    List* outputs = list_of({root_->processed_tlist, query.havingQual});
    if (planner::has_effects(root_, list_of({outputs, query.jointree}))) return std::nullopt;
    const bool is_grouped = query.hasAggs || query.groupClause != NIL || query.groupingSets != NIL;
    List* keys = get_sortgrouplist_exprs(is_grouped ? query.groupClause : query.distinctClause, root_->processed_tlist);
    for (Node* key : items<Node>(keys)) {
      if (is_computed_key(planner::unmarked(key), false))
        computed_keys_ = lappend(computed_keys_, planner::unmarked(key));
    }
    if (!allows(as_node(outputs)) || (has_whole_calls_ && is_left_to_partitions(keys))) return std::nullopt;
    planner::replace_in_outputs(root_, replacements_);
    return summary_;
  }

 private:
  // Nodes can then finish the aggregates by themselves.
  bool is_left_to_partitions(List* keys) const {
    const RelOptInfo& table = *summary_.table;
    return enable_partitionwise_aggregate && !has_joins_ && table.part_scheme != nullptr &&
           std::ranges::all_of(std::span(table.partexprs, table.part_scheme->partnatts),
                               [keys](List* key) { return list_member(keys, linitial(key)); });
  }

  // It would be computed for rows that a join or a FILTER leaves out afterwards.
  bool may_compute_in_scan(void* expression, bool is_filtered) const {
    const auto is_from_elsewhere = [this](Node* node) {
      return IsA(node, Var) && std::cmp_not_equal(castNode(Var, node)->varno, summary_.table->relid);
    };
    return can_stand_in_subquery(expression) && !exec::any_node(expression, is_from_elsewhere) &&
           (!(has_joins_ || is_filtered) || exec::hazard_of(expression, NIL) < exec::Hazard::kErrors);
  }

  // Otherwise its columns are the keys.
  bool is_computed_key(Node* key, bool is_filtered) {
    if (IsA(key, Var) || !contain_var_clause(key)) return false;
    const bool is_computed = may_compute_in_scan(key, is_filtered);
    summary_.has_plain_keys = summary_.has_plain_keys && is_computed;
    return is_computed;
  }

  PlaceHolderVar* new_placeholder(Expr* of_row) const {
    return make_placeholder_expr(root_, of_row, bms_make_singleton(int(summary_.table->relid)));
  }

  Expr* computed_in_scan(Node* key) {
    const Bitmapset* marks = items<Var>(pull_var_clause(key, 0))[0]->varnullingrels;
    return &planner::shared_placeholder(root_, summary_.table->relid, planner::unmarked(key), marks, key_placeholders_)
                ->xpr;
  }

  // Of a key that no node can compute, the scan computes the largest parts that it can.
  void compute_in_scan(Node* key) {
    if (!calls_unsendable_function(key)) {
      if (is_computed_key(planner::unmarked(key), false)) replacements_.push_back({key, computed_in_scan(key)});
      return;
    }
    summary_.has_plain_keys = false;
    Node* period = as_node(formatted_period(key));
    if (period != nullptr && !calls_unsendable_function(period) && is_computed_key(planner::unmarked(period), false)) {
      FuncExpr* formatted = copy_of_node(castNode(FuncExpr, key));
      formatted->funcid = F_TO_CHAR_TIMESTAMP_TEXT;
      linitial(formatted->args) = computed_in_scan(period);
      replacements_.push_back({key, &formatted->xpr});
    } else if (IsA(key, FuncExpr) || IsA(key, OpExpr)) {
      for (Node* part : items<Node>(IsA(key, FuncExpr) ? castNode(FuncExpr, key)->args : castNode(OpExpr, key)->args))
        compute_in_scan(part);
    }
  }

  bool allows(Node* node) {
    if (node == nullptr || IsA(node, PlaceHolderVar)) return true;
    if (IsA(node, Aggref)) return allows_call(castNode(Aggref, node));
    const auto is_it = [node](Node* key) {
      return nodeTag(key) == nodeTag(node) && equal(key, planner::unmarked(node));
    };
    if (std::ranges::any_of(items<Node>(computed_keys_), is_it)) {
      compute_in_scan(node);
      return true;
    }
    const auto refuses = [](Node* part, void* self) { return !static_cast<Split*>(self)->allows(part); };
    return !expression_tree_walker_impl(node, refuses, this);
  }

  bool allows_call(Aggref* call) {
    const auto function = exec::AggregateFunction::of(call);
    if (!function) return false;
    const bool is_extreme = OidIsValid(function->call.sort_operator);
    filter_ = may_compute_in_scan(call->aggfilter, false) ? call->aggfilter : nullptr;
    const Combination combination{call, filter_ == nullptr ? call->aggfilter : nullptr};
    const bool has_parts = call->aggfnoid < FirstGenbkiObjectId && call->aggorder == NIL &&
                           (call->aggdistinct == NIL || is_extreme) &&
                           may_compute_in_scan(call->args, combination.filter != nullptr);
    if (Expr* from_parts = has_parts ? split(combination, *function) : nullptr) {
      summary_.has_plain_keys = summary_.has_plain_keys && combination.filter == nullptr;
      replacements_.push_back({as_node(call), from_parts});
      return true;
    }
    if (!is_extreme && call->aggdistinct == NIL &&
        call->aggfnoid != pg::own_function("approx_count_distinct", {ANYELEMENTOID}))
      return false;
    has_whole_calls_ = true;
    summary_.has_plain_keys = summary_.has_plain_keys && call->aggfilter == nullptr;
    for (const TargetEntry* argument : items<TargetEntry>(call->args)) {
      Node* key = as_node(argument->expr);
      if (is_computed_key(key, call->aggfilter != nullptr)) compute_in_scan(key);
    }
    return true;
  }

  // `of_row` is the aggregate's result for a single row.
  Expr* part(Oid function, Expr* argument, Expr* of_row, Expr* of_no_row = nullptr) {
    const Oid type = type_of(of_row);
    const Oid collation = exprCollation(as_node(of_row));
    Aggref* call = exec::aggregate_call(function, type, argument);
    call->aggfilter = filter_;
    for (int i = 0; i < list_length(summary_.calls); ++i) {
      if (equal(list_nth(summary_.calls, i), call)) return items<Expr>(summary_.placeholders)[i];
    }
    if (filter_ != nullptr) {
      of_row =
          exec::choice_of(filter_, of_row, of_no_row != nullptr ? of_no_row : &makeNullConst(type, -1, collation)->xpr);
      castNode(CaseExpr, of_row)->casecollid = collation;
    }
    // A sum has more digits than its column.
    Node* unlimited = applyRelabelType(as_node(of_row), type, -1, collation, COERCE_IMPLICIT_CAST, -1, false);
    PlaceHolderVar* placeholder = new_placeholder(reinterpret_cast<Expr*>(unlimited));
    summary_.calls = lappend(summary_.calls, call);
    summary_.placeholders = lappend(summary_.placeholders, placeholder);
    return &placeholder->xpr;
  }

  Expr* counts(Expr* value) {
    if (value == nullptr) return part(F_COUNT_, nullptr, bigint_constant(1), bigint_constant(0));
    return part(F_COUNT_ANY, value,
                exec::choice_of(exec::null_test(value, IS_NULL), bigint_constant(0), bigint_constant(1)),
                bigint_constant(0));
  }

  Expr* sums(Expr* value) {
    switch (type_of(value)) {
      case INT2OID: return part(F_SUM_INT2, value, cast_to(INT8OID, value));
      case INT4OID: return part(F_SUM_INT4, value, cast_to(INT8OID, value));
      case INT8OID: return part(F_SUM_INT8, value, cast_to(NUMERICOID, value));
      case NUMERICOID: return part(F_SUM_NUMERIC, value, value);
      case INTERVALOID: return part(F_SUM_INTERVAL, value, value);
      default: return part(F_SUM_FLOAT8, cast_to(FLOAT8OID, value), cast_to(FLOAT8OID, value));
    }
  }

  Expr* spread(const Combination& combination, int flags, Expr* value) {
    if (combination.call->aggtype == NUMERICOID) {
      const bool is_narrow = type_of(value) == INT2OID || type_of(value) == INT4OID;
      Expr* wide = cast_to(is_narrow ? INT8OID : NUMERICOID, value);
      Expr* square = call_of(is_narrow ? F_INT8MUL : F_NUMERIC_MUL, type_of(wide), {wide, wide});
      return combination.spread_of_sums(flags, counts(value), sums(value), sums(square));
    }
    const Oid sketch = pg::own_function("_spread_sketch", {INT8OID, FLOAT8OID, FLOAT8OID});
    if (!planner::may_call(sketch)) return nullptr;
    Expr* real = cast_to(FLOAT8OID, value);
    Expr* variances = part(F_VAR_POP_FLOAT8, real, call_of(F_FLOAT8MI, FLOAT8OID, {real, real}));
    return combination.spread_of_sketches(flags, &makeNullConst(FLOAT8OID, -1, InvalidOid)->xpr,
                                          call_of(sketch, BYTEAOID, {counts(value), sums(value), variances}));
  }

  // Null if it has no parts.
  Expr* split(const Combination& combination, const exec::AggregateFunction& function) {
    const Aggref& call = *combination.call;
    Expr* value = call.args != NIL ? items<TargetEntry>(call.args)[0]->expr : nullptr;
    if (call.aggfnoid == F_COUNT_ || call.aggfnoid == F_COUNT_ANY) return combination.count(counts(value));
    if (value == nullptr) return nullptr;
    if (OidIsValid(function.call.sort_operator)) {
      if (type_of(value) != call.aggtype || exprCollation(as_node(value)) != call.inputcollid) return nullptr;
      return combination.aggregated(call.aggfnoid, call.aggtype, part(call.aggfnoid, value, value));
    }
    if (call.aggfnoid == F_SUM_FLOAT4) return combination.sum(part(F_SUM_FLOAT4, value, value));
    if (planner::is_sum(call.aggfnoid)) return combination.sum(sums(value));
    if (planner::is_average(function.call.final_function)) return combination.average(sums(value), counts(value));
    const std::optional<int> flags = planner::spread_flags(function.call.final_function);
    return flags ? spread(combination, *flags, value) : nullptr;
  }

  PlannerInfo* root_;
  bool has_joins_;
  Summary summary_;
  List* computed_keys_ = NIL;
  List* key_placeholders_ = NIL;
  pg::Array<planner::Replacement> replacements_;
  bool has_whole_calls_ = false;
  Expr* filter_ = nullptr;  // Of the call at hand, if its parts take it.
};

// Its placeholders would keep a join of partitions from going to their node.
bool may_join_by_partitions(const PlannerInfo* root) {
  return enable_partitionwise_join &&
         std::ranges::count_if(items<RangeTblEntry>(root->parse->rtable), [](const RangeTblEntry* entry) {
           return entry->relkind == RELKIND_PARTITIONED_TABLE;
         }) > 1;
}

}  // namespace

std::optional<Summary> split_aggregates(PlannerInfo* root, const RelOptInfo* table) {
  return may_join_by_partitions(root) ? std::nullopt : Split(root, table).apply();
}

}  // namespace colonnade::nodes
