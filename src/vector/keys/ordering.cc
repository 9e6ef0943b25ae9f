#include "vector/keys/ordering.h"

#include <cmath>

#include "pg/boundary.h"
#include "vector/scaled.h"

extern "C" {
#include "utils/varlena.h"
}

namespace colonnade {
namespace {

template <class T>
int three_way(T a, T b) {
  return static_cast<int>(a > b) - static_cast<int>(a < b);
}

}  // namespace

int compare_reals(double a, double b) {
  return std::isnan(a) || std::isnan(b) ? three_way(std::isnan(a), std::isnan(b)) : three_way(a, b);
}

int compare_collated(std::string_view a, std::string_view b, Oid collation) {
  return pg_call([&] {
    return three_way(varstr_cmp(a.data(), static_cast<int>(a.size()), b.data(), static_cast<int>(b.size()), collation),
                     0);
  });
}

Ordering::Ordering(Oid op, Oid collation, const ValueType& type) : type_(type), collation_(collation) {
  if (const auto comparison = Comparison::of_operator(op)) domain_ = comparison->domain;
  if (domain_ == Domain::kText && Collation::of(collation).bytewise) domain_ = Domain::kBytes;
  support_.ssup_cxt = CurrentMemoryContext;
  support_.ssup_collation = collation;
  pg_call([&] { PrepareSortSupportFromOrderingOp(op, &support_); });
  descending_ = support_.ssup_reverse;
}

int Ordering::compare_ascending(const Vector& a, size_t a_row, const Vector& b, size_t b_row) {
  if (!domain_ || a.is_opaque(a_row) || b.is_opaque(b_row)) return compare_by_function(a, a_row, b, b_row);
  switch (*domain_) {
    case Domain::kInteger: return three_way(a.words[a_row], b.words[b_row]);
    case Domain::kFloat: return compare_reals(a.reals()[a_row], b.reals()[b_row]);
    case Domain::kBytes: return three_way(a.bytes_at(a_row).compare(b.bytes_at(b_row)), 0);
    case Domain::kText: return compare_collated(a.bytes_at(a_row), b.bytes_at(b_row), collation_);
    case Domain::kPadded:
      return compare_collated(without_padding(a.bytes_at(a_row)), without_padding(b.bytes_at(b_row)), collation_);
    default:
      if (a.form != Form::kScaled || b.form != Form::kScaled) return compare_by_function(a, a_row, b, b_row);
      return three_way(static_cast<__int128>(a.words[a_row]) * kPowersOfTen[b.scale],
                       static_cast<__int128>(b.words[b_row]) * kPowersOfTen[a.scale]);
  }
}

int Ordering::compare_by_function(const Vector& a, size_t a_row, const Vector& b, size_t b_row) {
  datums_.reset();
  const Datum left = to_datum(a, a_row, type_, datums_);
  const Datum right = to_datum(b, b_row, type_, datums_);
  int order = 0;
  pg_call([&] { scratch_.run([&] { order = support_.comparator(left, right, &support_); }); });
  return three_way(order, 0);
}

}  // namespace colonnade
