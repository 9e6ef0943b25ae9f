// Lets a table hand a query one row in the place of many, with parts of its aggregates. Server-style.
#pragma once

#include <optional>
#include <span>

#include "exec/expr/nodes.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace colonnade::planner {

// Whether the query's form allows it. The relation is being built.
bool may_merge_rows(PlannerInfo* root, const RelOptInfo& table);

// A copy without the marks that grouping sets put on their columns.
Node* unmarked(Node* expression);

// A placeholder that has the table compute an expression, for a place whose columns are marked with `nulling_rels`.
// Equal expressions share one of those `made`.
PlaceHolderVar* shared_placeholder(PlannerInfo* root, Index table, Node* expression, const Bitmapset* nulling_rels,
                                   List*& made);

struct Replacement {
  const Node* original;  // Known by its address.
  Expr* substitute;
};
// In the select list and in HAVING.
void replace_in_outputs(PlannerInfo* root, std::span<const Replacement> replacements);

bool may_call(Oid function);
bool is_sum(Oid aggregate);
bool is_average(Oid final_function);
// As a SpreadSketch has them, for the final function of a variance or a standard deviation.
std::optional<int> spread_flags(Oid final_function);

// Gives the result of a call from its parts, in the call's type. Sums of integers come wider than their argument, and
// for an average, so do those of `real`.
struct Combination {
  const Aggref* call;
  Expr* filter;

  Expr* aggregated(Oid function, Oid type, Expr* argument, Expr* second = nullptr, Expr* third = nullptr) const;
  Expr* count(Expr* counts) const;
  Expr* sum(Expr* sums) const;
  Expr* average(Expr* sums, Expr* counts) const;
  // These two are null if the user may not call the function that they need.
  Expr* spread_of_sums(int flags, Expr* counts, Expr* sums, Expr* squares) const;
  Expr* spread_of_sketches(int flags, Expr* values, Expr* sketches) const;

 private:
  Expr* total(Expr* part) const;
};

}  // namespace colonnade::planner
