#pragma once

#include <optional>

#include "vector/datums.h"
#include "vector/keys/comparison.h"

extern "C" {
#include "utils/sortsupport.h"
}

namespace colonnade {

// Compares values as the `<` or `>` operator of a B-tree sorts them.
class Ordering {
 public:
  Ordering(Oid op, Oid collation, const ValueType& type);

  // Empty where only PostgreSQL's function knows.
  std::optional<Domain> domain() const { return domain_; }
  bool descending() const { return descending_; }
  // Whether the words of a vector that has words, other than codes, sort as signed integers.
  bool follows_words() const { return domain_ == Domain::kInteger || domain_ == Domain::kNumeric; }
  bool is_float() const { return domain_ == Domain::kFloat; }
  bool is_bytewise() const { return domain_ == Domain::kBytes; }

  // Negative if a's row comes first. Neither may be NULL.
  int compare(const Vector& a, size_t a_row, const Vector& b, size_t b_row) {
    const int order = compare_ascending(a, a_row, b, b_row);
    return descending_ ? -order : order;
  }

  // The same, where either may be NULL.
  int compare(const Vector& a, size_t a_row, const Vector& b, size_t b_row, bool nulls_first) {
    if (!a.is_null(a_row) && !b.is_null(b_row)) return compare(a, a_row, b, b_row);
    return (static_cast<int>(a.is_null(a_row)) - static_cast<int>(b.is_null(b_row))) * (nulls_first ? -1 : 1);
  }

 private:
  int compare_ascending(const Vector& a, size_t a_row, const Vector& b, size_t b_row);
  int compare_by_function(const Vector& a, size_t a_row, const Vector& b, size_t b_row);

  ValueType type_;
  std::optional<Domain> domain_;
  Oid collation_;
  bool descending_ = false;
  SortSupportData support_{};
  Arena datums_;
  ScratchContext scratch_;
};

// These give -1, 0 or 1.
int compare_reals(double a, double b);
int compare_collated(std::string_view a, std::string_view b, Oid collation);

inline int64_t bits_of_sortable(int64_t word) { return word ^ (word >> 63 & INT64_MAX); }

// A word that sorts among its like as the double with these bits does in PostgreSQL, but with -0 just below 0.
inline int64_t sortable_bits(int64_t bits) {
  constexpr int64_t kInfinity = 0x7ff0000000000000;
  constexpr int64_t kNan = 0x7ff8000000000000;
  return (bits & INT64_MAX) > kInfinity ? kNan : bits_of_sortable(bits);
}

}  // namespace colonnade
