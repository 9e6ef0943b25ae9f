#pragma once

#include <vector>

#include "vector/vector.h"

namespace colonnade {

// Puts a vector together from pieces that each have the values of some rows, as the branches of a CASE do.
class Assembler {
 public:
  explicit Assembler(const ValueType& type) : type_(type) {}

  // A later piece overrides an earlier one.
  void add(Rows rows, const Vector& values) { pieces_.push_back({rows, values}); }
  // Rows that no piece has are NULL. Leaves the assembler empty.
  Vector finish(uint32_t size, Arena& arena);

 private:
  struct Piece {
    Rows rows;
    Vector values;
  };

  Vector join(uint32_t size, Arena& arena) const;
  const uint8_t* join_flags(const uint8_t* Vector::* member, uint8_t otherwise, uint32_t size, Arena& arena) const;
  Vector join_scaled(const uint8_t* nulls, uint32_t size, Arena& arena) const;

  ValueType type_;
  std::vector<Piece> pieces_;
};

}  // namespace colonnade
