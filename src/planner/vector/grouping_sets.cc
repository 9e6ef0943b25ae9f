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

}  // namespace

List* sets_of(List* grouping_sets, List* clauses) {
  List* sets = NIL;
  for (const List* references : items<List>(grouping_sets)) {
    List* set = NIL;
    for (int i = 0; i < list_length(references); ++i) {
      set = list_append_unique_int(set, place_of(list_nth_int(references, i), clauses));
    }
    sets = lappend(sets, set);
  }
  if (sets != NIL) return sets;
  List* all = NIL;
  for (int place = 0; place < list_length(clauses); ++place) all = lappend_int(all, place);
  return list_of({all});
}

List* grouping_values(List* calls, const List* set, List* clauses) {
  List* values = NIL;
  for (const GroupingFunc* call : items<GroupingFunc>(calls)) {
    int bits = 0;
    for (int i = 0; i < list_length(call->refs); ++i) {
      // Without grouping sets, a key that is constant has no clause.
      const int place = place_of(list_nth_int(call->refs, i), clauses);
      bits = bits << 1 | (place < list_length(clauses) && !list_member_int(set, place) ? 1 : 0);
    }
    values = lappend_int(values, bits);
  }
  return values;
}

List* with_nullable_keys(PlannerInfo* root, List* columns, const List* key_columns) {
  columns = list_copy(columns);
  for (int i = 0; i < list_length(key_columns); ++i) {
    SortGroupClause* clause = items<SortGroupClause>(root->processed_groupClause)[i];
    changeable_items<Node>(columns)[list_nth_int(key_columns, i)] =
        get_sortgroupclause_expr(clause, root->processed_tlist);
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
