#pragma once

#include <unordered_map>

#include "exec/expr/traits.h"

namespace colonnade::exec {

// What the value of an expression depends on.
struct Dependencies {
  static constexpr int kNoColumn = -1;
  static constexpr int kManyColumns = -2;

  int column = kNoColumn;  // Zero-based, in the scan tuple.
  bool on_case_operand = false;
  bool on_subquery = false;
  Hazard hazard = Hazard::kNone;

  // Within one scan, the same columns give the same value.
  bool is_repeatable() const { return !on_case_operand && !on_subquery && hazard != Hazard::kEffects; }
  bool is_constant() const { return column == kNoColumn && is_repeatable(); }
};

// Visits each node once, however many of its ancestors are asked about.
class DependencyFinder {
 public:
  explicit DependencyFinder(const List* subplans) : subplans_(subplans) {}

  Dependencies of(Expr* node);
  void forget() { known_ = {}; }

 private:
  Dependencies find(Node* node);

  const List* subplans_;
  std::unordered_map<const Node*, Dependencies> known_;
};

}  // namespace colonnade::exec
