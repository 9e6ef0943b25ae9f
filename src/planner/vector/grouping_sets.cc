#include "planner/vector/grouping_sets.h"

#include <algorithm>

#include "planner/vector/node.h"

extern "C" {
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
}

namespace colonnade::planner {
namespace {

int place_of(int reference, List* clauses) {
  const auto all = items<SortGroupClause>(clauses);
  return static_cast<int>(std::ranges::find(all, static_cast<Index>(reference), &SortGroupClause::tleSortGroupRef) -
                          all.begin());
}

std::span<const int> grouping_values(List* calls, std::span<const int> set, List* clauses) {
  pg::Array<int> values;
  for (const GroupingFunc* call : items<GroupingFunc>(calls)) {
    int bits = 0;
    for (int i = 0; i < list_length(call->refs); ++i) {
      // Without grouping sets, a key that is constant has no clause.
      const int place = place_of(list_nth_int(call->refs, i), clauses);
      bits = bits << 1 | (place < list_length(clauses) && std::ranges::count(set, place) == 0 ? 1 : 0);
    }
    values.push_back(bits);
  }
  return {values.begin(), values.end()};
}

}  // namespace

std::span<const exec::AggregatePlan::Set> sets_of(List* grouping_sets, List* clauses, bool is_grouped,
                                                  List* groupings) {
  pg::Array<exec::AggregatePlan::Set> sets;
  for (const List* references : items<List>(grouping_sets)) {
    pg::Array<int> places;
    for (int place = 0; place < list_length(clauses); ++place) {
      if (list_member_int(references, static_cast<int>(items<SortGroupClause>(clauses)[place]->tleSortGroupRef)))
        places.push_back(place);
    }
    sets.push_back({!places.empty(), places, grouping_values(groupings, places, clauses)});
  }
  if (sets.empty()) {
    pg::Array<int> places;
    for (int place = 0; place < list_length(clauses); ++place) places.push_back(place);
    sets.push_back({is_grouped, places, grouping_values(groupings, places, clauses)});
  }
  return {sets.begin(), sets.end()};
}

List* with_nullable_keys(PlannerInfo* root, List* columns, std::span<const exec::AggregatePlan::Key> keys) {
  columns = list_copy(columns);
  for (size_t i = 0; i < keys.size(); ++i) {
    SortGroupClause* clause = items<SortGroupClause>(root->processed_groupClause)[i];
    changeable_items<Node>(columns)[keys[i].column] = get_sortgroupclause_expr(clause, root->processed_tlist);
  }
  return columns;
}

bool can_null_keys(List* keys, List* columns) {
  return std::ranges::all_of(items<Node>(keys), [columns](Node* key) {
    // A key without columns is wrapped in a new placeholder for each of its uses, and those are not equal.
    if (pull_var_clause(key, PVC_RECURSE_PLACEHOLDERS) == NIL) return false;
    const auto is_key = [key](Node* column) { return equal(column, key); };
    return !contain_subplans(key) && std::ranges::count_if(items<Node>(columns), is_key) == 1;
  });
}

}  // namespace colonnade::planner
