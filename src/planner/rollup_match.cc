#include "planner/rollup_match.h"

#include <cmath>

#include "exec/aggregate/aggregate_function.h"
#include "pg/index_kind.h"
#include "pg/own_functions.h"
#include "pg/table_kind.h"
#include "planner/aggregate_parts.h"
#include "planner/vector/node.h"
#include "rollup/definition.h"

extern "C" {
#include "catalog/index.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/placeholder.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
}

namespace colonnade::planner {
namespace {

using rollup::Definition;
using rollup::PartKind;

// Less than this gain is not worth the other form of the aggregates.
constexpr double kMostShareLeft = 0.8;

// The other form of the aggregates is slower on heap, and can't be sent to a foreign server.
bool has_mostly_own_partitions(Oid parent) {
  int balance = 0;
  foreach_oid(partition, find_all_inheritors(parent, NoLock, nullptr)) {
    const char kind = get_rel_relkind(partition);
    if (kind == RELKIND_FOREIGN_TABLE) return false;
    if (kind == RELKIND_RELATION) balance += pg::is_colonnade(partition) ? 1 : -1;
  }
  return balance >= 0;
}

class Match {
 public:
  Match(PlannerInfo* root, const RelOptInfo* table, Oid index)
      : root_(root),
        definition_(Definition::of(planner_rt_fetch(table->relid, root)->relid, index)),
        use_{table, index} {}

  // It changes nothing in the query.
  bool is_possible() {
    const Query& query = *root_->parse;
    List* policies = planner_rt_fetch(use_.table->relid, root_)->securityQuals;
    List* others = list_of({root_->processed_tlist, query.havingQual, query.jointree});
    if (definition_.keys == NIL || has_effects(root_, list_of({policies, others}))) return false;
    is_in_policy_ = true;
    if (!allows(as_node(policies))) return false;
    is_in_policy_ = false;
    return allows(as_node(others));
  }

  // Fewer keys, and then wider buckets, are likely to make fewer cells.
  double fineness() const {
    double keys = list_length(definition_.keys);
    for (const rollup::Bucketed& bucketed : definition_.bucketed) keys -= std::log2(bucketed.width) / 100;
    return keys;
  }
  const RollupUse& use() const { return use_; }

  void apply() const { replace_in_outputs(root_, replacements_); }

 private:
  template <class T>
  T* in_query(const T* expression) const {
    T* copy = copy_of_node(expression);
    ChangeVarNodes(as_node(copy), 1, int(use_.table->relid), 0);
    return copy;
  }

  // 0 unless it is a column of the table.
  AttrNumber column_in(void* expression) const {
    Node* node = as_node(exec::without_relabeling(static_cast<Expr*>(expression)));
    return IsA(node, Var) && std::cmp_equal(castNode(Var, node)->varno, use_.table->relid)
               ? castNode(Var, node)->varattno
               : 0;
  }

  const rollup::Bucketed* bucketed(AttrNumber column) const {
    const auto* found = std::ranges::find(definition_.bucketed, column, &rollup::Bucketed::column);
    return found == definition_.bucketed.end() ? nullptr : found;
  }

  bool is_key(Node* node) const {
    return std::ranges::any_of(items<Node>(definition_.keys), [&](const Node* key) {
      return nodeTag(key) == nodeTag(node) && equal(in_query(key), unmarked(node));
    });
  }

  bool takes_step(Node* node) {
    const std::optional<rollup::Step> step = rollup::step_of(node);
    const rollup::Bucketed* key = step ? bucketed(column_in(step->column)) : nullptr;
    if (key == nullptr || step->width < key->width || within_subqueries_ > 0) return false;
    // The scan computes it for every cell.
    if (within_choices_ > 0 && exec::hazard_of(step->witness, NIL) >= exec::Hazard::kErrors) return false;
    Node* witness = unmarked(as_node(step->witness));
    if (list_member(use_.steps, witness)) return true;
    use_.steps = lappend(use_.steps, witness);
    use_.witnesses.push_back({key->column - 1, definition_.find(PartKind::kLeast, key->column),
                              definition_.find(PartKind::kGreatest, key->column), step->zones, is_in_policy_});
    return true;
  }

  // Whether it is the same for all rows of a cell, or has been made so.
  bool allows(Node* node) {
    if (node == nullptr || is_key(node) || takes_step(node)) return true;
    if (IsA(node, Var)) return std::cmp_not_equal(castNode(Var, node)->varno, use_.table->relid);
    if (IsA(node, NullTest) && bucketed(column_in(castNode(NullTest, node)->arg)) != nullptr) return true;
    if (IsA(node, Aggref)) return allows_call(castNode(Aggref, node));
    const auto refuses = [](Node* part, void* self) { return !static_cast<Match*>(self)->allows(part); };
    const int is_subquery = IsA(node, SubPlan) ? 1 : 0;
    const int is_choice = IsA(node, CaseExpr) || IsA(node, CoalesceExpr) || IsA(node, BoolExpr) ? 1 : 0;
    within_subqueries_ += is_subquery;
    within_choices_ += is_choice;
    const bool is_allowed = !expression_tree_walker_impl(node, refuses, this);
    within_subqueries_ -= is_subquery;
    within_choices_ -= is_choice;
    return is_allowed;
  }

  bool allows_call(Aggref* call) {
    const auto function = exec::AggregateFunction::of(call);
    if (!function || !allows(as_node(call->aggfilter))) return false;
    call_ = call;
    arguments_ = items<TargetEntry>(call->args);
    const bool is_extreme = OidIsValid(function->call.sort_operator);
    if (Expr* from_parts =
            call->aggorder == NIL && (call->aggdistinct == NIL || is_extreme) ? split(*function) : nullptr) {
      replacements_.push_back({as_node(call), from_parts});
      return true;
    }
    const bool ignores_repeats = is_extreme || call->aggdistinct != NIL ||
                                 is_own("approx_count_distinct", {ANYELEMENTOID}) || is_timed("first") ||
                                 is_timed("last");
    return ignores_repeats && allows(as_node(call->args));
  }

  bool is_own(const char* name, std::initializer_list<Oid> types) const {
    return call_->aggfnoid >= FirstNormalObjectId && call_->aggfnoid == pg::own_function(name, types);
  }
  bool is_timed(const char* name) const {
    return arguments_.size() == 2 && is_own(name, {ANYELEMENTOID, exprType(as_node(arguments_[1]->expr))});
  }

  Expr* placeholder(int part, const Expr* of_row) {
    for (size_t i = 0; i < use_.parts.size(); ++i) {
      PlaceHolderVar* known = items<PlaceHolderVar>(use_.placeholders)[i];
      if (use_.parts[i] == part && equal(known->phexpr, in_query(of_row))) return &known->xpr;
    }
    PlaceHolderVar* added = make_placeholder_expr(root_, in_query(of_row), bms_make_singleton(int(use_.table->relid)));
    use_.placeholders = lappend(use_.placeholders, added);
    use_.parts.push_back(part);
    use_.optional_parts |= part == rollup::CellBatch::kNull ? 0 : definition_.bit_of(part);
    return &added->xpr;
  }
  Expr* part(int place) { return placeholder(place, definition_.parts[place].of_row); }

  Combination combination() const { return {call_, call_->aggfilter}; }

  // The place of the first argument's part, or -1.
  int find(PartKind kind) const {
    const int place = definition_.find(kind, column_in(arguments_[0]->expr));
    return place >= 0 && exprCollation(as_node(definition_.parts[place].argument)) ==
                             exprCollation(as_node(arguments_[0]->expr))
               ? place
               : -1;
  }

  Expr* count() {
    const int own = arguments_.empty() ? -1 : find(PartKind::kCount);
    Expr* filter = call_->aggfilter;
    if (own < 0 && !arguments_.empty()) {
      Expr* is_present = exec::null_test(arguments_[0]->expr, IS_NOT_NULL);
      if (!allows(as_node(is_present))) return nullptr;
      filter = filter == nullptr
                   ? is_present
                   : exec::choice_of(filter, is_present, reinterpret_cast<Expr*>(makeBoolConst(false, false)));
    }
    return Combination{call_, filter}.count(part(own >= 0 ? own : definition_.find(PartKind::kRows, 0)));
  }

  Expr* sum_or_average(Oid final_function) {
    const int sum = find(PartKind::kSum);
    // The part is in double precision, and a sum of `real` rounds at each row.
    if (sum < 0 || call_->aggfnoid == F_SUM_FLOAT4) return nullptr;
    if (is_sum(call_->aggfnoid)) return combination().sum(part(sum));
    return is_average(final_function) ? combination().average(part(sum), part(find(PartKind::kCount))) : nullptr;
  }

  // Of a row that no sketch covers.
  Expr* value_beside(int place) { return placeholder(rollup::CellBatch::kNull, definition_.parts[place].argument); }

  Expr* merged(int place, Oid function, Expr* parameter) {
    if (place < 0 || !may_call(function)) return nullptr;
    Expr* value = value_beside(place);
    return parameter != nullptr ? combination().aggregated(function, call_->aggtype, value, parameter, part(place))
                                : combination().aggregated(function, call_->aggtype, value, part(place));
  }

  Expr* spread(int flags) {
    if (const int squares = find(PartKind::kSquares); squares >= 0)
      return combination().spread_of_sums(flags, part(find(PartKind::kCount)), part(find(PartKind::kSum)),
                                          part(squares));
    const int sketch = find(PartKind::kSpread);
    return sketch >= 0 ? combination().spread_of_sketches(flags, value_beside(sketch), part(sketch)) : nullptr;
  }

  Expr* percentile() {
    const auto is_it = [this](const rollup::Part& part) {
      return part.kind == PartKind::kQuantiles && equal(in_query(part.argument), arguments_[0]->expr);
    };
    const rollup::Part* found = std::ranges::find_if(definition_.parts, is_it);
    if (found == definition_.parts.end() || contain_var_clause(as_node(arguments_[1]->expr))) return nullptr;
    return merged(int(found - definition_.parts.begin()),
                  pg::own_function("_merged_percentile", {FLOAT8OID, FLOAT8OID, BYTEAOID}), arguments_[1]->expr);
  }

  Expr* timed_value(bool is_last) {
    const Aggref* call = call_;
    Expr* value = arguments_[0]->expr;
    Expr* time = arguments_[1]->expr;
    if (definition_.time == nullptr || column_in(time) != definition_.time->varattno) return nullptr;
    const int own = find(is_last ? PartKind::kLast : PartKind::kFirst);
    if (own >= 0 && exprType(as_node(value)) == definition_.parts[own].call->aggtype) {
      value = part(own);
    } else if (!allows(as_node(value))) {
      return nullptr;
    }
    const int end = definition_.find(is_last ? PartKind::kGreatest : PartKind::kLeast, definition_.time->varattno);
    return combination().aggregated(call->aggfnoid, call->aggtype, value, end >= 0 ? part(end) : time);
  }

  // Null if the parts don't give it.
  Expr* split(const exec::AggregateFunction& function) {
    if (call_->aggfnoid == F_COUNT_ || call_->aggfnoid == F_COUNT_ANY) return count();
    if (arguments_.empty()) return nullptr;
    if (is_own("approx_count_distinct", {ANYELEMENTOID})) {
      const int place = find(PartKind::kDistinct);
      if (place < 0 || exprType(as_node(arguments_[0]->expr)) != exprType(as_node(definition_.parts[place].argument)))
        return nullptr;
      return merged(place, pg::own_function("_merged_count_distinct", {ANYELEMENTOID, BYTEAOID}), nullptr);
    }
    if (is_own("approx_percentile", {FLOAT8OID, FLOAT8OID})) return percentile();
    if (is_timed("first") || is_timed("last")) return timed_value(is_timed("last"));
    if (call_->aggfnoid >= FirstGenbkiObjectId) return nullptr;
    for (const int place : {find(PartKind::kLeast), find(PartKind::kGreatest)}) {
      if (place >= 0 && definition_.parts[place].call->aggfnoid == call_->aggfnoid)
        return combination().aggregated(call_->aggfnoid, call_->aggtype, part(place));
    }
    const std::optional<int> flags = spread_flags(function.call.final_function);
    return flags ? spread(*flags) : sum_or_average(function.call.final_function);
  }

  PlannerInfo* root_;
  Definition definition_;
  RollupUse use_;
  bool is_in_policy_ = false;
  int within_subqueries_ = 0;
  int within_choices_ = 0;
  pg::Array<Replacement> replacements_;
  const Aggref* call_ = nullptr;  // The one at hand.
  std::span<TargetEntry* const> arguments_;
};

}  // namespace

bool is_usable_rollup(const IndexOptInfo& index) {
  if (index.relam < FirstNormalObjectId || index.hypothetical || ReindexIsProcessingIndex(index.indexoid)) return false;
  Relation opened = index_open(index.indexoid, NoLock);
  const bool is_rollup = opened->rd_rel->relkind == RELKIND_INDEX
                             ? pg::is_rollup(opened)
                             : index.relam == get_index_am_oid("colonnade_rollup", true);
  const bool is_whole = index.indpred == NIL;
  index_close(opened, NoLock);
  return is_rollup && is_whole;
}

Coverage Coverage::of(Oid table, Oid index, uint64_t optional_parts) {
  const uint32_t fingerprint = Definition::of(table, index).fingerprint;
  Relation opened = index_open(index, NoLock);
  Coverage coverage;
  for (const rollup::Entry& entry : rollup::list_partials(opened)) {
    if (entry.cells == 0 || entry.fingerprint != fingerprint || (optional_parts & ~entry.optional_parts) != 0) continue;
    coverage = {coverage.groups + 1, coverage.rows + entry.rows_in_cells, coverage.cells + entry.cells};
  }
  index_close(opened, NoLock);
  return coverage;
}

// The partitions of a table are not known yet.
std::optional<RollupUse> use_rollup(PlannerInfo* root, const RelOptInfo* table) {
  const RangeTblEntry& entry = *planner_rt_fetch(table->relid, root);
  Match* best = nullptr;
  double least = entry.inh ? INFINITY : kMostShareLeft;
  for (const IndexOptInfo* index : items<IndexOptInfo>(table->indexlist)) {
    if (!is_usable_rollup(*index) || !may_merge_rows(root, *table) ||
        (entry.inh && !has_mostly_own_partitions(entry.relid)))
      continue;
    auto* match = pg::make<Match>(CurrentMemoryContext, root, table, index->indexoid);
    if (!match->is_possible()) continue;
    const double left =
        entry.inh ? match->fineness()
                  : Coverage::of(entry.relid, index->indexoid, match->use().optional_parts).share_of(table->tuples);
    if (left < least) best = match;
    least = std::min(least, left);
  }
  if (best == nullptr) return std::nullopt;
  best->apply();
  return best->use();
}

}  // namespace colonnade::planner
