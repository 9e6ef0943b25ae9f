#pragma once

#include <optional>

#include "vector/datums.h"
#include "vector/keys/comparison.h"

namespace colonnade {

// Hashes and compares keys as an equality operator does. Equal values hash alike in every form and in every process.
// NULL equals NULL. Vectors must have nothing opaque.
class Equality {
 public:
  // The operator must be hashable, and here also have the same hash function, or the same words, on both sides.
  static bool supports(Oid op, Oid input_type);

  Equality(Oid op, Oid collation, const ValueType& type);
  // Of values that are equal only if their words or bytes are.
  explicit Equality(const ValueType& type);

  const ValueType& type() const { return type_; }
  bool compares_words() const { return domain_ == Domain::kInteger || domain_ == Domain::kIdentity; }

  // Mixes each value into its row's hash.
  void hash(const Vector& keys, uint32_t* hashes, Arena& arena);
  // Flags the rows where the vectors differ, and leaves the other flags as they are.
  void flag_differences(const Vector& a, const Vector& b, uint8_t* differs, Arena& arena);

 private:
  void flag_by_function(const Vector& a, const Vector& b, uint8_t* differs, Arena& arena);

  ValueType type_;
  std::optional<Domain> domain_;  // Empty where only PostgreSQL's functions know.
  Oid collation_ = InvalidOid;
  FmgrInfo hash_function_{};
  FmgrInfo equal_function_{};
  ScratchContext scratch_;
};

}  // namespace colonnade
