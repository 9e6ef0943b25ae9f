// Kernels do for a vector what one of PostgreSQL's strict functions does for a value.
//
// A kernel never raises an error. It declines a vector or a row that it cannot finish, for an overflow or an unusual
// value, and PostgreSQL's own function then takes the rows one by one. So results and errors are PostgreSQL's.
#pragma once

#include <optional>
#include <span>

#include "vector/vector.h"

namespace colonnade::exec {

struct Call {
  Oid function;
  Oid collation;
  ValueType result_type;
  uint32_t size;
  // Without codes or opaque values, and wide only if the kernel takes that. A row where any is NULL may get any result.
  std::span<const Vector> args;
  const uint8_t* nulls;
  Arena& arena;
  mutable uint8_t* left_rows = nullptr;

  // Declines one row.
  void leave(uint32_t row) const {
    if (left_rows == nullptr) left_rows = arena.filled<uint8_t>(size, 0);
    left_rows[row] = 1;
  }
  const Vector& operator[](size_t index) const { return args[index]; }
  bool is_null(size_t row) const { return nulls != nullptr && nulls[row] != 0; }
};

using Result = std::optional<Vector>;

struct Kernel {
  Result (*run)(const Call& call);
  bool can_fail = true;  // PostgreSQL's function raises an error for some values.
  bool costly = false;   // Looking a result up is cheaper than computing it again.
  bool takes_wide = false;
  bool lengthens = false;  // A result may be longer than any argument.
};

std::optional<Kernel> find_kernel(Oid function);

// One for each file of kernels.
std::optional<Kernel> find_comparison_kernel(Oid function);
std::optional<Kernel> find_integer_kernel(Oid function);
std::optional<Kernel> find_float_kernel(Oid function);
std::optional<Kernel> find_numeric_kernel(Oid function);
std::optional<Kernel> find_datetime_kernel(Oid function);
std::optional<Kernel> find_interval_kernel(Oid function);
std::optional<Kernel> find_text_kernel(Oid function);
std::optional<Kernel> find_like_kernel(Oid function);
std::optional<Kernel> find_regex_kernel(Oid function);
std::optional<Kernel> find_document_kernel(Oid function);
std::optional<Kernel> find_array_kernel(Oid function);
std::optional<Kernel> find_input_kernel(Oid function);

// A vector of `compute(row)`, which gives words, doubles or bytes.
template <class Compute>
Vector generate(const Call& call, Compute compute) {
  using Value = decltype(compute(0U));
  constexpr bool kIsWord = std::is_integral_v<Value>;
  const uint32_t size = call.size;
  auto* __restrict values = call.arena.array<std::conditional_t<kIsWord, int64_t, Value>>(size);
  for (uint32_t row = 0; row < size; ++row) values[row] = compute(row);
  if constexpr (std::is_same_v<Value, bool>) {
    return Vector::of_booleans(values, size);
  } else if constexpr (kIsWord) {
    return Vector::of_words(values, size);
  } else if constexpr (std::is_same_v<Value, double>) {
    return Vector::of_reals(values, size);
  } else {
    return Vector::of_bytes(values, size);
  }
}

// A cast that changes nothing in a vector.
inline Result unchanged(const Call& call) { return call[0]; }

}  // namespace colonnade::exec
