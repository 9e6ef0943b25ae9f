// Reading PostgreSQL's expression trees.
#pragma once

#include <span>
#include <vector>

#include "pg/server.h"

extern "C" {
#include "nodes/nodeFuncs.h"
#include "nodes/pg_list.h"
#include "nodes/primnodes.h"
}

namespace colonnade::exec {

// The pointers of a list that doesn't change meanwhile.
template <class T>
std::span<T* const> items(const List* list) {
  static_assert(sizeof(ListCell) == sizeof(T*));
  if (list == NIL) return {};
  return {reinterpret_cast<T* const*>(list->elements), static_cast<size_t>(list->length)};
}

inline Node* as_node(void* pointer) { return static_cast<Node*>(pointer); }

// These three are server-style.
template <class T>
T* copy_of_node(const T* node) {
  return static_cast<T*>(copyObjectImpl(node));
}
Expr* null_test(Expr* operand, NullTestType type);
// CASE WHEN condition THEN result ELSE otherwise END.
Expr* choice_of(Expr* condition, Expr* result, Expr* otherwise);

// Whether `test(node)` holds anywhere in an expression or a list of them. Server-style.
template <class Test>
bool any_node(void* tree, Test test) {
  struct Walker {
    static bool visit(Node* node, void* context) {
      if (node == nullptr) return false;
      return (*static_cast<Test*>(context))(node) ||
             (!IsA(node, Var) && expression_tree_walker_impl(node, visit, context));
    }
  };
  return Walker::visit(as_node(tree), &test);
}

// Whether it may depend on one of these parameters of the executor. Server-style.
bool uses_parameters(void* tree, const Bitmapset* parameters);

// A Var for each attribute that the tree uses, in the order of their numbers.
std::vector<Var*> variables_of(void* tree);
// Their zero-based numbers, but for system columns.
std::vector<int> columns_of(void* tree);

// The numbers from 0 up to `count`.
std::vector<int> first_columns(int count);

Oid type_of(Expr* node);
// A call that needs no collation. Server-style.
Expr* call_of(Oid function, Oid type, std::initializer_list<Expr*> arguments);
// These three are server-style too. The arguments end at the first that is null.
Aggref* aggregate_call(Oid function, Oid type, Expr* argument, Expr* second = nullptr, Expr* third = nullptr);
Expr* integer_constant(int32 value);
Expr* bigint_constant(int64 value);
// Whether equal values of a type are the same in every way.
bool is_told_by_equality(Oid type, int32 modifier, Oid collation);
// Null unless it is a literal. Before planning, one may still be inside its cast.
const Const* literal_in(void* expression);
// Skips casts that do nothing.
Expr* without_relabeling(Expr* node);

}  // namespace colonnade::exec
