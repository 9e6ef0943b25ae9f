// Arrays: sizes, containment and overlap.
#include "exec/kernels/kernel.h"
#include "exec/kernels/stored_array.h"
#include "pg/boundary.h"
#include "vector/keys/comparison.h"

extern "C" {
#include "catalog/pg_type_d.h"
#include "utils/fmgroids.h"
}

namespace colonnade::exec {
namespace {

// Empty unless its elements are equal just where their bytes are.
std::optional<ElementType> bytewise_elements(const Call& call) {
  constexpr auto kTypes = std::to_array<Oid>(
      {BOOLOID, INT2OID, INT4OID, INT8OID, OIDOID, DATEOID, TIMESTAMPOID, TIMESTAMPTZOID, UUIDOID, BYTEAOID});
  uint32_t row = 0;
  while (row + 1 < call.size && call.is_null(row)) ++row;
  const Oid type = call.is_null(row) ? INT4OID : StoredArray::element_type_in(call[0].bytes[row]);
  const bool is_text = (type == TEXTOID || type == VARCHAROID) && Collation::of(call.collation).deterministic;
  return is_text || std::ranges::count(kTypes, type) > 0 ? ElementType::of(type) : std::nullopt;
}

bool has_element(StoredArray array, std::optional<std::string_view> wanted) {
  if (array.size() > kBatchRows) check_interrupts();
  while (wanted && !array.done()) {
    if (const auto element = array.next(); element && same_bytes(*element, *wanted)) return true;
  }
  return false;
}

// Whether all or any of the other argument's elements are in argument `kWhole`.
template <size_t kWhole, bool kAll>
Result has_elements(const Call& call) {
  const std::optional<ElementType> type = bytewise_elements(call);
  if (!type) return std::nullopt;
  return generate(call, [&](uint32_t row) {
    if (call.is_null(row)) return false;
    check_interrupts();
    const StoredArray whole(call[kWhole].bytes[row], *type);
    for (StoredArray part(call[1 - kWhole].bytes[row], *type); !part.done();) {
      if (has_element(whole, part.next()) != kAll) return !kAll;
    }
    return kAll;
  });
}

StoredArray shape_of(const Call& call, uint32_t row) {
  return {call.is_null(row) ? "" : call[0].bytes[row], {kBigintType, 1}};
}

Result cardinality(const Call& call) {
  return generate(call, [&](uint32_t row) { return shape_of(call, row).size(); });
}

Result length(const Call& call) {
  auto* nulls = call.arena.array<uint8_t>(call.size);
  const Vector lengths = generate(call, [&](uint32_t row) {
    const StoredArray array = shape_of(call, row);
    const int64_t dimension = call[1].words[row];
    nulls[row] = dimension < 1 || dimension > array.dimensions() ? 1 : 0;
    return nulls[row] != 0 ? 0 : array.size_of(dimension - 1);
  });
  return with_nulls(lengths, nulls, call.arena);
}

}  // namespace

std::optional<Kernel> find_array_kernel(Oid function) {
  switch (function) {
    case F_ARRAYCONTAINS: return Kernel{.run = has_elements<0, true>, .costly = true};
    case F_ARRAYCONTAINED: return Kernel{.run = has_elements<1, true>, .costly = true};
    case F_ARRAYOVERLAP: return Kernel{.run = has_elements<0, false>, .costly = true};
    case F_CARDINALITY: return Kernel{cardinality, false};
    case F_ARRAY_LENGTH: return Kernel{length, false};
    default: return std::nullopt;
  }
}

}  // namespace colonnade::exec
