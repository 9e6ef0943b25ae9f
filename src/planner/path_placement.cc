#include "planner/path_placement.h"

#include "exec/expr/document_paths.h"
#include "pg/table_kind.h"
#include "planner/aggregate_parts.h"
#include "planner/vector/node.h"

extern "C" {
#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "storage/bufmgr.h"
#include "utils/lsyscache.h"
}

namespace colonnade::planner {
namespace {

// The newest partition stands for all, so that planning doesn't open the others.
Oid last_leaf_of(Oid table) {
  List* children = find_inheritance_children(table, NoLock);
  return children != NIL ? last_leaf_of(llast_oid(children)) : table;
}

// Those are cheap to carry along, and dear to look into.
bool has_mostly_toasted_values(Oid id) {
  Relation table = try_table_open(id, AccessShareLock);
  if (table == nullptr) return false;
  bool is_so = false;
  if (OidIsValid(table->rd_rel->reltoastrelid)) {
    Relation toast = table_open(table->rd_rel->reltoastrelid, AccessShareLock);
    is_so = RelationGetNumberOfBlocks(toast) > RelationGetNumberOfBlocks(table);
    table_close(toast, AccessShareLock);
  }
  table_close(table, AccessShareLock);
  return is_so;
}

class Placement {
 public:
  Placement(PlannerInfo* root, const RelOptInfo& rel, const Var& column) : root_(root), rel_(rel), column_(column) {}

  void apply() {
    Query& query = *root_->parse;
    for (int number = 0; const RangeTblEntry* entry : items<RangeTblEntry>(query.rtable)) {
      // The planner takes what a branch of UNION ALL needs from its own copy.
      if (++number; root_->append_rel_array != nullptr && root_->append_rel_array[number] != nullptr) continue;
      for (RangeTblFunction* function : items<RangeTblFunction>(entry->functions))
        places_.push_back(&function->funcexpr);
    }
    for (TargetEntry* output : items<TargetEntry>(root_->processed_tlist))
      places_.push_back(reinterpret_cast<Node**>(&output->expr));
    places_.push_back(&query.havingQual);
    add_join_conditions(as_node(query.jointree));
    bool is_used = false;
    for (Node** place : places_) {
      if (exec::uses_whole_documents(*place, column_, nullptr,
                                     [&](Node* /*node*/, const exec::PathUse& /*use*/) { is_used = true; }))
        return;
    }
    const RangeTblEntry& table = *planner_rt_fetch(rel_.relid, root_);
    if (!is_used || goes_on_from_group_key() ||
        has_mostly_toasted_values(table.inh ? last_leaf_of(table.relid) : table.relid))
      return;
    for (Node** place : places_) *place = replaced(*place, this);
  }

 private:
  // Such a use must be computed after the grouping, which may make the key NULL.
  bool goes_on_from_group_key() const {
    auto* keys = reinterpret_cast<List*>(
        unmarked(as_node(get_sortgrouplist_exprs(root_->parse->groupClause, root_->processed_tlist))));
    return keys != NIL &&
           exec::any_node(
               unmarked(as_node(list_of({root_->processed_tlist, root_->parse->havingQual}))), [keys](Node* use) {
                 return exec::path_use_in(use, nullptr) &&
                        exec::any_node(use, [keys, use](Node* part) { return part != use && list_member(keys, part); });
               });
  }

  // A partition may have an index for one, of which nothing is known yet.
  void add_join_conditions(Node* from) {
    if (IsA(from, RangeTblRef) || planner_rt_fetch(rel_.relid, root_)->inh) return;
    check_stack_depth();
    const JoinExpr* join = IsA(from, JoinExpr) ? castNode(JoinExpr, from) : nullptr;
    for (Node* part :
         items<Node>(join != nullptr ? list_of({join->larg, join->rarg}) : castNode(FromExpr, from)->fromlist))
      add_join_conditions(part);
    const auto is_from_above = [this](Node* node) {
      return IsA(node, Var) &&
             (castNode(Var, node)->varno != column_.varno || castNode(Var, node)->varnullingrels != nullptr);
    };
    Node* conditions = join != nullptr ? join->quals : castNode(FromExpr, from)->quals;
    for (Node* const& condition : items<Node>(castNode(List, conditions))) {
      if (exec::any_node(condition, is_from_above)) places_.push_back(const_cast<Node**>(&condition));
    }
  }

  // The planner finds these by comparing expressions.
  bool is_known_to_table(Node* expression) const {
    List* known = NIL;
    for (const IndexOptInfo* index : items<IndexOptInfo>(rel_.indexlist)) known = list_concat(known, index->indexprs);
    for (const StatisticExtInfo* statistics : items<StatisticExtInfo>(rel_.statlist))
      known = list_concat(known, statistics->exprs);
    return exec::any_node(known, [expression](Node* node) { return equal(node, expression); });
  }

  // Each is NULL for a NULL document, so it may be computed below an outer join. Functions of JSON paths can fail.
  Node* placeholder_for(Node* node) {
    const std::optional<exec::PathUse> use = exec::path_use_in(node, nullptr);
    if (!use || use->column->varno != column_.varno || use->column->varattno != column_.varattno ||
        !(use->is_access() || IsA(node, OpExpr)))
      return nullptr;
    Node* below = copy_of_node(node);
    exec::path_use_in(below, nullptr).value_or(*use).column->varnullingrels = nullptr;
    if (is_known_to_table(below)) return node;
    return as_node(shared_placeholder(root_, column_.varno, below, use->column->varnullingrels, placeholders_));
  }

  // The planner has pointers to the calls of aggregates and window functions, so those stay in place. A placeholder of
  // its own has copies elsewhere.
  static Node* replaced(Node* node, void* context) {
    if (node == nullptr || IsA(node, PlaceHolderVar) || IsA(node, SubPlan) || IsA(node, AlternativeSubPlan))
      return node;
    if (Node* placeholder = static_cast<Placement*>(context)->placeholder_for(node)) return placeholder;
    Node* copy = expression_tree_mutator_impl(node, replaced, context);
    if (IsA(node, Aggref)) return as_node(&(*castNode(Aggref, node) = *castNode(Aggref, copy)));
    if (IsA(node, WindowFunc)) return as_node(&(*castNode(WindowFunc, node) = *castNode(WindowFunc, copy)));
    return copy;
  }

  PlannerInfo* root_;
  const RelOptInfo& rel_;
  const Var& column_;
  pg::Array<Node**> places_;
  List* placeholders_ = NIL;
};

}  // namespace

List* document_columns_of(PlannerInfo* root, const RelOptInfo& rel) {
  const RangeTblEntry& entry = *planner_rt_fetch(rel.relid, root);
  Relation table = table_open(entry.relid, NoLock);
  List* columns = NIL;
  for (int index = 0; index < RelationGetNumberOfAttributes(table); ++index) {
    const FormData_pg_attribute& column = *TupleDescAttr(RelationGetDescr(table), index);
    if (column.atttypid == JSONBOID ||
        (column.attlen == -1 && column.atttypid >= FirstNormalObjectId && getBaseType(column.atttypid) == JSONBOID))
      columns = lappend(columns, makeVar(int(rel.relid), column.attnum, column.atttypid, -1, InvalidOid, 0));
  }
  const bool is_ours =
      columns != NIL && (entry.inh ? pg::is_colonnade(last_leaf_of(entry.relid)) : pg::is_colonnade(table));
  table_close(table, NoLock);
  return is_ours ? columns : NIL;
}

void place_paths(PlannerInfo* root, const RelOptInfo& rel, const Var& column) {
  const Query& query = *root->parse;
  const List* from = query.jointree->fromlist;
  const bool has_join = list_length(from) != 1 || !IsA(linitial(from), RangeTblRef);
  if ((has_join || query.hasWindowFuncs) && (query.commandType == CMD_SELECT || query.commandType == CMD_INSERT) &&
      root->rowMarks == NIL)
    Placement(root, rel, column).apply();
}

}  // namespace colonnade::planner
