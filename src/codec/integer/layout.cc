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

std::span<const Layout* const> layouts() {
  static const std::array registry{
      kConstantLayout, kBitPackingLayout, kRunLengthLayout, kRunMarksLayout, kPatchedLayout, kDeltaLayout,
  };
  return registry;
}

void Layout::select(const StoredOffsets& stored, uint64_t low, uint64_t high, RowMask& out) const {
  constexpr uint64_t kToSigned = uint64_t{1} << 63;
  std::array<int64_t, kVectorRows> words;
  decode(stored, kToSigned, words.data());
  kernels::select_words(words.data(), stored.rows, static_cast<int64_t>(low + kToSigned),
                        static_cast<int64_t>(high + kToSigned), out);
}

}  // namespace colonnade::codec
