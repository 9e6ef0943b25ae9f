#include "planner/rewrite/table_below.h"

#include "planner/rewrite/queries.h"
#include "planner/vector/node.h"

extern "C" {
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_relation.h"
#include "rewrite/rewriteManip.h"
}

namespace colonnade::planner {
namespace {

// A row must have room for more.
constexpr int kMostColumns = 1000;

template <class Visit>
void for_each_condition(Node* from, Visit visit) {
  check_stack_depth();
  if (IsA(from, RangeTblRef)) return;
  JoinExpr* join = IsA(from, JoinExpr) ? castNode(JoinExpr, from) : nullptr;
  for (Node* child : items<Node>(join ? list_of({join->larg, join->rarg}) : castNode(FromExpr, from)->fromlist))
    for_each_condition(child, visit);
  visit(join != nullptr ? join->quals : castNode(FromExpr, from)->quals);
}

bool has_only_inner_joins(const Query& query) {
  return std::ranges::none_of(items<RangeTblEntry>(query.rtable), [](const RangeTblEntry* entry) {
    return entry->lateral || (entry->rtekind == RTE_JOIN && entry->jointype != JOIN_INNER);
  });
}

}  // namespace

List* TableBelow::candidates(const Scope& scope) {
  Query& query = *scope.query;
  const auto is_source = [](const RangeTblEntry* entry) { return entry->inFromCl && entry->rtekind != RTE_JOIN; };
  if (query.commandType != CMD_SELECT || query.hasSubLinks ||
      std::ranges::count_if(items<RangeTblEntry>(query.rtable), is_source) < 2 || !may_read_our_tables(scope) ||
      !has_only_inner_joins(query) || refers_outwards(&query) || is_risky(scope, query.jointree) ||
      contain_volatile_functions(as_node(&query)))
    return NIL;
  List* tables = NIL;
  for (int table = 1; table <= list_length(query.rtable); ++table) {
    const RangeTblEntry& entry = *items<RangeTblEntry>(query.rtable)[table - 1];
    // Another server would go by its own types and collations.
    if (entry.rtekind == RTE_RELATION && !is_on_another_server(entry) && entry.inFromCl && entry.securityQuals == NIL &&
        entry.tablesample == nullptr && list_length(entry.eref->colnames) <= kMostColumns)
      tables = lappend_int(tables, table);
  }
  return tables;
}

List* TableBelow::shared_conditions() const {
  List* shared = NIL;
  for_each_condition(as_node(query_.jointree), [&](Node*& condition) {
    for (Node* part : items<Node>(conjuncts_of(condition))) {
      if (!is_about_table(part)) shared = lappend(shared, part);
    }
  });
  return shared;
}

Node* TableBelow::flattened(void* tree) const { return flatten_join_alias_vars(nullptr, &query_, as_node(tree)); }

bool TableBelow::is_about_table(void* tree) const {
  return !exec::any_node(flattened(tree),
                         [&](Node* node) { return IsA(node, Var) && castNode(Var, node)->varno != table_; });
}

bool TableBelow::can_be_key(Var* column) const {
  return column->varattno > 0 && !is_risky(scope_, column) &&
         is_told_by_equality(column->vartype, column->vartypmod, column->varcollid);
}

Node* TableBelow::moved(void* tree) const {
  Node* copy = copy_of_node(flattened(tree));
  ChangeVarNodes(copy, table_, 1, 0);
  return copy;
}

void TableBelow::start_subquery() {
  below_ = make_select();
  below_->rteperminfos = list_of({copy_of_node(getRTEPermissionInfo(query_.rteperminfos, entry()))});
  entry()->perminfoindex = 1;
  below_->jointree->fromlist = list_of({reference_to(add_entry(*below_, entry()))});
  List* own = NIL;
  for_each_condition(as_node(query_.jointree), [&](Node*& condition) {
    List* others = NIL;
    for (Node* part : items<Node>(conjuncts_of(condition)))
      is_about_table(part) ? own = lappend(own, moved(part)) : others = lappend(others, part);
    condition = as_node(make_ands_explicit(others));
  });
  below_->jointree->quals = as_node(make_ands_explicit(own));
}

void TableBelow::finish_subquery() { entry() = entry_for(below_); }

}  // namespace colonnade::planner
