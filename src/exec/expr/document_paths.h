// Which parts of a jsonb column an expression looks at. A path is a List of its keys. Server-style.
//
// A parameter counts as a constant where the statement's are given.
#pragma once

#include <string_view>

#include <optional>

#include "exec/expr/nodes.h"

extern "C" {
#include "nodes/params.h"
}

namespace colonnade::exec {

// An expression whose only variable is a column, and that depends on nothing in that but what is at some paths.
struct PathUse {
  enum class Kind : uint8_t {
    kValue,     // The value at its one path.
    kText,      // The same as text.
    kHasKey,    // Whether the value at `subject` has the last key of its one leaf.
    kContains,  // Whether that value contains `operand`, an object whose own values are at the leaves.
    kOther,
  };

  Kind kind;
  Var* column;
  List* paths;
  List* subject = NIL;  // A path, which may have no keys.
  List* leaves = paths;
  std::string_view operand{};

  bool is_access() const { return kind <= Kind::kText; }
};

std::optional<PathUse> path_use_in(Node* node, ParamListInfo parameters);
// For an access: the same, by the operators that have kernels.
Expr* by_single_keys(const PathUse& access);

// Whether there is a Var of the same column as `column` outside of any use. Otherwise, calls `visit(node, use)` for
// each.
template <class Visit>
bool uses_whole_documents(void* tree, const Var& column, ParamListInfo parameters, Visit visit) {
  struct Walker {
    const Var& column;
    ParamListInfo parameters;
    Visit& visit;

    bool is_it(const Var& other) const { return other.varno == column.varno && other.varattno == column.varattno; }
    static bool walk(Node* node, void* context) {
      Walker& self = *static_cast<Walker*>(context);
      if (node == nullptr || IsA(node, Var)) return node != nullptr && self.is_it(*castNode(Var, node));
      const std::optional<PathUse> use = path_use_in(node, self.parameters);
      if (use && self.is_it(*use->column)) self.visit(node, *use);
      return !use && expression_tree_walker_impl(node, walk, context);
    }
  } walker{column, parameters, visit};
  return Walker::walk(as_node(tree), &walker);
}

// A cast of an access to a type of numbers.
struct NumberCast {
  Expr* operand;
  PathUse access;
  Oid type;
};
std::optional<NumberCast> number_cast_in(Node* node, ParamListInfo parameters);

}  // namespace colonnade::exec
