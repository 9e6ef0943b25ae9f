#include "codec/integer/layout.h"

#include <array>

namespace colonnade::codec {

// Each is defined in the file of its name.
extern const Layout* const kConstantLayout;
extern const Layout* const kBitPackingLayout;
extern const Layout* const kRunLengthLayout;
extern const Layout* const kRunMarksLayout;
extern const Layout* const kPatchedLayout;
extern const Layout* const kDeltaLayout;
extern const Layout* const kStairsLayout;

const std::array<const Layout*, kLayoutCount> kLayouts{
    kConstantLayout, kBitPackingLayout, kRunLengthLayout, kRunMarksLayout, kPatchedLayout, kDeltaLayout, kStairsLayout,
};

void Layout::gather(const StoredOffsets& stored, std::span<const uint16_t> rows, int64_t* out) const {
  for (const uint16_t row : rows) out[row] = static_cast<int64_t>(get(stored, row));
}

void Layout::select(const StoredOffsets& stored, uint64_t low, uint64_t high, RowMask& out) const {
  alignas(32) std::array<int64_t, kVectorRows> offsets;
  decode(stored, {}, offsets.data());
  kernels::select_words(offsets.data(), stored.rows, static_cast<int64_t>(low), static_cast<int64_t>(high), out);
}

}  // namespace colonnade::codec
