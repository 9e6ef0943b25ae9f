// PostgreSQL copies a custom plan, and sends it to workers, only as a list of nodes. These turn a struct into such a
// list and back. Its `fields()` ties its members, each of which is a number of up to 32 bits, a pointer to a node, a
// span of any of these, or another such struct. Server-style.
#pragma once

#include <span>
#include <tuple>
#include <type_traits>

#include "exec/expr/nodes.h"
#include "pg/memory.h"

extern "C" {
#include "nodes/value.h"
}

namespace colonnade::planner {

template <class T>
void* to_node(T value) {
  List* list = NIL;
  if constexpr (std::is_pointer_v<T>) {
    return value;
  } else if constexpr (std::is_scalar_v<T>) {
    static_assert(sizeof(T) <= sizeof(int) && !std::is_floating_point_v<T>);
    return makeInteger(static_cast<int>(value));
  } else if constexpr (requires { value.fields(); }) {
    std::apply([&](auto&... fields) { ((list = lappend(list, to_node(fields))), ...); }, value.fields());
  } else {
    for (const auto& member : value) list = lappend(list, to_node(member));
  }
  return list;
}

template <class T>
T from_node(void* node) {
  if constexpr (std::is_pointer_v<T>) {
    return static_cast<T>(node);
  } else if constexpr (std::is_scalar_v<T>) {
    return static_cast<T>(intVal(node));
  } else if constexpr (requires(T value) { value.fields(); }) {
    T value{};
    int place = 0;
    const auto read = [&]<class Field>(Field& field) {
      field = from_node<Field>(list_nth(static_cast<List*>(node), place++));
    };
    std::apply([&](auto&... fields) { (read(fields), ...); }, value.fields());
    return value;
  } else {
    pg::Array<typename T::value_type> members;
    for (void* member : exec::items<void>(static_cast<List*>(node)))
      members.push_back(from_node<typename T::value_type>(member));
    return {members.begin(), members.end()};
  }
}

// For custom_private.
template <class T>
List* pack(const T& details) {
  return static_cast<List*>(to_node(details));
}

// Of a CustomPath or a CustomScan.
template <class T, class Custom>
T details_of(const Custom& custom) {
  return from_node<T>(custom.custom_private);
}

}  // namespace colonnade::planner
