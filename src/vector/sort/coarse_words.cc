#include "vector/sort/coarse_words.h"

#include <bit>

#include "pg/boundary.h"
#include "vector/scaled.h"

extern "C" {
#include "utils/builtins.h"
}

namespace colonnade {
namespace {

int64_t word_of_real(double value) { return sortable_bits(std::bit_cast<int64_t>(value + 0.0)); }

int64_t word_of_prefix(std::string_view bytes) {
  const auto prefix = from_bytes<uint64_t>(bytes);
  return static_cast<int64_t>(__builtin_bswap64(prefix)) ^ INT64_MIN;
}

// The nearest double, whichever way it is found.
double real_of_numeric(const Vector& numerics, uint32_t row, Arena& arena) {
  constexpr int64_t kExact = int64_t{1} << 53;
  if (numerics.is_null(row)) return 0;
  if (numerics.has_words() && numerics.words[row] > -kExact && numerics.words[row] < kExact)
    return static_cast<double>(numerics.words[row]) / static_cast<double>(kPowersOfTen[numerics.scale]);
  const Datum value = to_datum(numerics, row, kNumericType, arena);
  return pg_call([value] { return DatumGetFloat8(DirectFunctionCall1(numeric_float8_no_overflow, value)); });
}

}  // namespace

const int64_t* coarse_words(const Vector& values, Domain domain, Arena& arena) {
  if (domain == Domain::kInteger) return values.words;
  auto* words = arena.array<int64_t>(values.size);
  for (uint32_t row = 0; row < values.size; ++row) {
    words[row] =
        domain == Domain::kBytes
            ? word_of_prefix(values.bytes_at(row))
            : word_of_real(domain == Domain::kFloat ? values.reals()[row] : real_of_numeric(values, row, arena));
  }
  return words;
}

const int64_t* coarse_words(const Vector& values, const Ordering& ordering, bool nulls_first, Arena& arena) {
  if (!has_coarse_words(ordering.domain()) || values.opaque != nullptr) return nullptr;
  const int64_t* ascending = coarse_words(values, *ordering.domain(), arena);
  if (!ordering.descending() && values.nulls == nullptr) return ascending;
  auto* __restrict words = arena.array<int64_t>(values.size);
  const int64_t flip = ordering.descending() ? -1 : 0;
  for (uint32_t row = 0; row < values.size; ++row) words[row] = ascending[row] ^ flip;
  for (uint32_t row = 0; values.nulls != nullptr && row < values.size; ++row) {
    if (values.nulls[row] != 0) words[row] = nulls_first ? INT64_MIN : INT64_MAX;
  }
  return words;
}

}  // namespace colonnade
