#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>
#include <cmath>

#include "pg/boundary.h"
#include "vector/keys/equality.h"
#include "vector/scaled.h"
#include "vector/simd.h"

extern "C" {
#include "utils/lsyscache.h"
}

namespace colonnade {
namespace {

constexpr uint64_t kNullFingerprint = 0x6a09e667f3bcc908;

void mix_words(const Vector& keys, uint32_t* hashes, Arena& arena) {
  if (keys.nulls == nullptr) return simd::mix(keys.words, keys.size, hashes);
  auto* with_nulls = arena.array<int64_t>(keys.size);
  simd::replace_flagged(keys.words, keys.nulls, kNullFingerprint, keys.size, with_nulls);
  simd::mix(with_nulls, keys.size, hashes);
}

template <class Fingerprint>
void mix_all(const Vector& keys, uint32_t* hashes, Arena& arena, Fingerprint fingerprint) {
  const uint32_t size = keys.size;
  auto* __restrict words = arena.array<int64_t>(size);
  for (uint32_t row = 0; row < size; ++row) words[row] = keys.is_null(row) ? kNullFingerprint : fingerprint(row);
  simd::mix(words, size, hashes);
}

template <class Fingerprint>
void mix_bytes(const Vector& keys, uint32_t* hashes, Arena& arena, Fingerprint fingerprint) {
  if (keys.form != Form::kCodes || keys.bounds.max >= keys.size / 2) {
    return mix_all(keys, hashes, arena, [&](uint32_t row) {
      keys.prefetch_ahead_of(row);
      return fingerprint(keys.bytes_at(row));
    });
  }
  auto* by_code = arena.array<uint64_t>(keys.bounds.max + 1);
  std::transform(keys.bytes, keys.bytes + keys.bounds.max + 1, by_code, fingerprint);
  mix_all(keys, hashes, arena, [by_code, codes = keys.words](uint32_t row) { return by_code[codes[row]]; });
}

template <class Equal>
void flag_unless(const Vector& a, const Vector& b, uint8_t* __restrict differs, Equal equal) {
  const uint32_t size = a.size;
  if (a.nulls == nullptr && b.nulls == nullptr) {
    for (uint32_t row = 0; row < size; ++row) differs[row] |= equal(row) ? 0 : 1;
  } else {
    for (uint32_t row = 0; row < size; ++row) {
      differs[row] |= a.is_null(row) == b.is_null(row) && (a.is_null(row) || equal(row)) ? 0 : 1;
    }
  }
}

// The same bits for 0 and -0, and for every NaN.
uint64_t canonical_bits(double value) { return std::isnan(value) ? UINT64_MAX : std::bit_cast<uint64_t>(value + 0.0); }

uint64_t hash_bytes(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::optional<Domain> known_domain(Oid op, Oid collation) {
  const auto comparison = Comparison::of_operator(op);
  if (!comparison) return std::nullopt;
  const bool collated = comparison->domain == Domain::kText || comparison->domain == Domain::kPadded;
  if (collated && !Collation::of(collation).deterministic) return std::nullopt;
  return comparison->domain;
}

}  // namespace

bool Equality::supports(Oid op, Oid input_type) {
  if (const auto comparison = Comparison::of_operator(op)) return comparison->sign == Sign::kEqual;
  return pg_call([&] {
    Oid left = InvalidOid;
    Oid right = InvalidOid;
    op_input_types(op, &left, &right);
    return left == right && op_hashjoinable(op, input_type) && op_strict(op) &&
           get_op_hash_functions(op, &left, &right);
  });
}

Equality::Equality(Oid op, Oid collation, const ValueType& type)
    : type_(type), domain_(known_domain(op, collation)), collation_(collation) {
  if (domain_ && domain_ != Domain::kNumeric) return;
  pg_call([&] {
    Oid hash_function = InvalidOid;
    if (!get_op_hash_functions(op, &hash_function, nullptr)) elog(ERROR, "operator %u has no hash function", op);
    fmgr_info(hash_function, &hash_function_);
    fmgr_info(get_opcode(op), &equal_function_);
  });
}

Equality::Equality(const ValueType& type)
    : type_(type), domain_(type.by_value() ? Domain::kIdentity : Domain::kBytes) {}

void Equality::hash(const Vector& keys, uint32_t* hashes, Arena& arena) {
  if (!domain_) {
    const Datum* datums = to_datums(keys, type_, arena);
    const auto call = [&](uint32_t row) {
      return DatumGetUInt32(FunctionCall1Coll(&hash_function_, collation_, datums[row]));
    };
    pg_call([&] { scratch_.run([&] { mix_all(keys, hashes, arena, call); }); });
    return;
  }
  switch (*domain_) {
    case Domain::kInteger:
    case Domain::kIdentity: return mix_words(keys, hashes, arena);
    case Domain::kFloat:
      return mix_all(keys, hashes, arena, [&](uint32_t row) { return canonical_bits(keys.reals()[row]); });
    case Domain::kNumeric:
      return mix_all(keys, hashes, arena, [&](uint32_t row) { return numeric_fingerprint(keys, row); });
    case Domain::kPadded:
      return mix_bytes(keys, hashes, arena, [](std::string_view text) { return hash_bytes(without_padding(text)); });
    default: return mix_bytes(keys, hashes, arena, [](std::string_view bytes) { return hash_bytes(bytes); });
  }
}

void Equality::flag_differences(const Vector& a, const Vector& b, uint8_t* differs, Arena& arena) {
  const auto flag_words = [differs](const Vector& x, const Vector& y) {
    flag_unless(x, y, differs, [left = x.words, right = y.words](uint32_t row) { return left[row] == right[row]; });
  };
  if (!domain_) return flag_by_function(a, b, differs, arena);
  switch (*domain_) {
    case Domain::kInteger:
    case Domain::kIdentity: return flag_words(a, b);
    case Domain::kFloat:
      return flag_unless(a, b, differs, [&](uint32_t row) {
        return canonical_bits(a.reals()[row]) == canonical_bits(b.reals()[row]);
      });
    case Domain::kNumeric: {
      Vector x = a;
      Vector y = b;
      return align_scales(x, y, arena) ? flag_words(x, y) : flag_by_function(a, b, differs, arena);
    }
    case Domain::kPadded:
      return flag_unless(a, b, differs, [&](uint32_t row) {
        a.prefetch_ahead_of(row);
        return same_bytes(without_padding(a.bytes_at(row)), without_padding(b.bytes_at(row)));
      });
    default:
      return flag_unless(a, b, differs, [&](uint32_t row) {
        a.prefetch_ahead_of(row);
        return same_bytes(a.bytes_at(row), b.bytes_at(row));
      });
  }
}

void Equality::flag_by_function(const Vector& a, const Vector& b, uint8_t* differs, Arena& arena) {
  const Datum* left = to_datums(a, type_, arena);
  const Datum* right = to_datums(b, type_, arena);
  const auto call = [&](uint32_t row) {
    return DatumGetBool(FunctionCall2Coll(&equal_function_, collation_, left[row], right[row]));
  };
  pg_call([&] { scratch_.run([&] { flag_unless(a, b, differs, call); }); });
}

}  // namespace colonnade
