// Moves one table of an inner join into a subquery, with the conditions that are about it alone. The subquery has each
// column in the table's own place, so no reference to one need change.
#pragma once

#include "planner/rewrite/scope.h"

namespace colonnade::planner {

class TableBelow {
 public:
  // The numbers of the entries that could be moved.
  static List* candidates(const Scope& scope);

  TableBelow(const Scope& scope, int table) : scope_(scope), query_(*scope.query), table_(table) {}

 protected:
  int column_count() const { return list_length(entry()->eref->colnames); }
  // Those that stay in the query.
  List* shared_conditions() const;
  Node* flattened(void* tree) const;
  bool is_about_table(void* tree) const;
  // Whether one row can stand for all that have an equal value.
  bool can_be_key(Var* column) const;
  // A copy for the subquery.
  Node* moved(void* tree) const;

  // In between, the caller gives `below_` its outputs.
  void start_subquery();
  void finish_subquery();

  const Scope& scope_;
  Query& query_;
  int table_;
  Query* below_ = nullptr;

 private:
  RangeTblEntry*& entry() const {
    return reinterpret_cast<RangeTblEntry*&>(list_nth_cell(query_.rtable, table_ - 1)->ptr_value);
  }
};

}  // namespace colonnade::planner
