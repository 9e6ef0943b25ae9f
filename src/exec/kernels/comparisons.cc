#include "exec/kernels/comparisons.h"

#include "exec/kernels/calendar.h"
#include "exec/kernels/kernel.h"
#include "exec/kernels/wide_numerics.h"
#include "vector/keys/ordering.h"
#include "vector/scaled.h"
#include "vector/simd.h"

extern "C" {
#include "utils/fmgroids.h"
}

namespace colonnade::exec {
namespace {

template <Domain kDomain, Sign kSign>
Result words(const Call& call) {
  return compare_words({kDomain, kSign}, call[0], call[1], call.arena);
}

template <Sign kSign>
Result numerics(const Call& call) {
  Vector a = call[0];
  Vector b = call[1];
  if (!align_scales(a, b, call.arena)) return compare_wide(kSign, call);
  return compare_words({Domain::kInteger, kSign}, a, b, call.arena);
}

Vector trimmed(const Call& call, const Vector& texts) {
  return generate(call, [&](uint32_t row) { return without_padding(texts.bytes[row]); });
}

Result compare_bytes(const Call& call, Comparison comparison) {
  const auto [domain, sign] = comparison;
  const Collation collation = domain == Domain::kBytes ? Collation{true, true} : Collation::of(call.collation);
  if (!collation.deterministic) return std::nullopt;
  const std::string_view* a = (domain == Domain::kPadded ? trimmed(call, call[0]) : call[0]).bytes;
  const std::string_view* b = (domain == Domain::kPadded ? trimmed(call, call[1]) : call[1]).bytes;
  if (is_equality(sign)) {
    return generate(call,
                    [a, b, equal = sign == Sign::kEqual](uint32_t row) { return same_bytes(a[row], b[row]) == equal; });
  }
  return generate(call, [&](uint32_t row) {
    if (call.is_null(row)) return false;
    return holds(sign, collation.bytewise ? a[row].compare(b[row]) : compare_collated(a[row], b[row], call.collation));
  });
}

template <Domain kDomain, Sign kSign>
Result bytes(const Call& call) {
  return compare_bytes(call, {kDomain, kSign});
}

template <Sign kSign>
Kernel kernel_for(Domain domain) {
  switch (domain) {
    case Domain::kFloat: return {words<Domain::kFloat, kSign>, false};
    case Domain::kNumeric: return {.run = numerics<kSign>, .can_fail = false, .takes_wide = true};
    case Domain::kBytes: return {bytes<Domain::kBytes, kSign>, false, true};
    case Domain::kText: return {bytes<Domain::kText, kSign>, false, true};
    case Domain::kPadded: return {bytes<Domain::kPadded, kSign>, false, true};
    default: return {words<Domain::kInteger, kSign>, false};
  }
}

Result date_with_timestamp(const Call& call) {
  const auto comparison = DateComparison::of_function(call.function);
  if (!comparison) return std::nullopt;
  const size_t date = comparison->date_first ? 0 : 1;
  const Result midnights = dates_as_timestamps(call[date], call.arena);
  if (!midnights) return std::nullopt;
  const Sign sign = comparison->date_first ? comparison->sign : mirrored(comparison->sign);
  return compare_words({Domain::kInteger, sign}, *midnights, call[1 - date], call.arena);
}

}  // namespace

Vector compare_words(Comparison comparison, const Vector& a, const Vector& b, Arena& arena) {
  if (comparison.sign == Sign::kGreater || comparison.sign == Sign::kGreaterOrEqual) {
    return compare_words({comparison.domain, mirrored(comparison.sign)}, b, a, arena);
  }
  static_assert(static_cast<int>(Sign::kLessOrEqual) == static_cast<int>(simd::Test::kLessOrEqual));
  const auto test = static_cast<simd::Test>(comparison.sign);
  auto* results = arena.array<int64_t>(a.size);
  if (comparison.domain == Domain::kFloat) {
    simd::compare(test, a.reals(), b.reals(), a.size, results);
  } else {
    simd::compare(test, a.words, b.words, a.size, results);
  }
  return Vector::of_booleans(results, a.size);
}

std::optional<DateComparison> DateComparison::of_function(Oid function) {
  switch (function) {
    case F_DATE_EQ_TIMESTAMP: return {{Sign::kEqual, true}};
    case F_DATE_NE_TIMESTAMP: return {{Sign::kNotEqual, true}};
    case F_DATE_LT_TIMESTAMP: return {{Sign::kLess, true}};
    case F_DATE_LE_TIMESTAMP: return {{Sign::kLessOrEqual, true}};
    case F_DATE_GT_TIMESTAMP: return {{Sign::kGreater, true}};
    case F_DATE_GE_TIMESTAMP: return {{Sign::kGreaterOrEqual, true}};
    case F_TIMESTAMP_EQ_DATE: return {{Sign::kEqual, false}};
    case F_TIMESTAMP_NE_DATE: return {{Sign::kNotEqual, false}};
    case F_TIMESTAMP_LT_DATE: return {{Sign::kLess, false}};
    case F_TIMESTAMP_LE_DATE: return {{Sign::kLessOrEqual, false}};
    case F_TIMESTAMP_GT_DATE: return {{Sign::kGreater, false}};
    case F_TIMESTAMP_GE_DATE: return {{Sign::kGreaterOrEqual, false}};
    default: return std::nullopt;
  }
}

std::optional<Kernel> find_comparison_kernel(Oid function) {
  if (DateComparison::of_function(function)) return Kernel{date_with_timestamp, false};
  const auto comparison = Comparison::of_function(function);
  if (!comparison) return std::nullopt;
  switch (comparison->sign) {
    case Sign::kEqual: return kernel_for<Sign::kEqual>(comparison->domain);
    case Sign::kNotEqual: return kernel_for<Sign::kNotEqual>(comparison->domain);
    case Sign::kLess: return kernel_for<Sign::kLess>(comparison->domain);
    case Sign::kLessOrEqual: return kernel_for<Sign::kLessOrEqual>(comparison->domain);
    case Sign::kGreater: return kernel_for<Sign::kGreater>(comparison->domain);
    default: return kernel_for<Sign::kGreaterOrEqual>(comparison->domain);
  }
}

}  // namespace colonnade::exec
