// Expands FSST's codes 64 at a time, where the processor can look bytes up in two registers and close gaps between
// them.
#include <array>
#include <bit>

#include "codec/fsst/symbol_table.h"
#include "codec/kernels.h"

#define HWY_DISABLED_TARGETS (~(HWY_AVX3_DL | HWY_SSE2 | HWY_NEON_WITHOUT_AES | HWY_NEON | HWY_EMU128 | HWY_SCALAR))
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/kernels/symbols.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace colonnade::codec::kernels::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_AVX3_DL
namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::Full512<uint8_t> kBytes;
constexpr size_t kBlock = 64;
using Bytes = hn::Vec512<uint8_t>;

HWY_INLINE Bytes look_up(const uint8_t* table, Bytes codes) {
  const auto indexes = hn::IndicesFromVec(kBytes, codes & hn::Set(kBytes, 127));
  const auto half = [&](const uint8_t* first) HWY_ATTR {
    return hn::TwoTablesLookupLanes(kBytes, hn::LoadU(kBytes, first), hn::LoadU(kBytes, first + kBlock), indexes);
  };
  return hn::IfThenElse(codes > hn::Set(kBytes, 127), half(table + 2 * kBlock), half(table));
}

// A literal may be the very byte that stands for an escape.
HWY_INLINE uint64_t without_literals(uint64_t escapes) {
  for (uint64_t doubled = 0; (doubled = escapes & escapes << 1) != 0;) escapes ^= doubled & -doubled;
  return escapes;
}

// One of the three rounds that turn eight vectors of bytes into eight of words.
template <class Lane>
HWY_INLINE void interleave(std::array<Bytes, 8>& vectors) {
  constexpr hn::Full512<Lane> kLanes;
  constexpr size_t kApart = sizeof(Lane);
  const std::array<Bytes, 8> old = vectors;
#pragma GCC unroll 4
  for (size_t pair = 0; pair < 4; ++pair) {
    const size_t first = pair / kApart * 2 * kApart + pair % kApart;
    const auto a = hn::BitCast(kLanes, old[first]);
    const auto b = hn::BitCast(kLanes, old[first + kApart]);
    vectors[2 * pair] = hn::BitCast(kBytes, hn::InterleaveLower(kLanes, a, b));
    vectors[2 * pair + 1] = hn::BitCast(kBytes, hn::InterleaveUpper(kLanes, a, b));
  }
}

Expanded expand_symbols(const Symbols& symbols, std::span<const uint8_t> codes, uint8_t* out, uint8_t* lengths) {
  // A table for each of a symbol's bytes.
  alignas(kBlock) std::array<std::array<uint8_t, 256>, 8> planes;
  for (size_t code = 0; code < 256; ++code) {
    for (size_t byte = 0; byte < 8; ++byte) planes[byte][code] = symbols.bytes[code] >> 8 * byte;
  }
  // Interleaving stays within 128 bits, which this order of the codes makes up for.
  static constexpr auto kOrder = [] {
    std::array<uint8_t, kBlock> order{};
    for (size_t i = 0; i < kBlock; ++i) order[i] = i % 16 / 2 * 8 + i / 16 * 2 + i % 2;
    return order;
  }();
  const auto order = hn::SetTableIndices(kBytes, kOrder.data());
  const Bytes low_bits = hn::Dup128VecFromValues(kBytes, 0, 1, 3, 7, 15, 31, 63, 127, 255, 0, 0, 0, 0, 0, 0, 0);

  Expanded done;
  while (done.codes + kBlock <= codes.size()) {
    const Bytes block = hn::LoadU(kBytes, codes.data() + done.codes);
    const uint64_t escapes = without_literals(hn::BitsFromMask(kBytes, block == hn::Set(kBytes, fsst::kEscape)));
    const auto is_literal = hn::LoadMaskBits(kBytes, std::bit_cast<std::array<uint8_t, 8>>(escapes << 1).data());
    const Bytes sizes = hn::IfThenElse(is_literal, hn::Set(kBytes, 1), look_up(symbols.lengths, block));
    hn::StoreU(sizes, kBytes, lengths + done.codes);
    alignas(kBlock) std::array<uint8_t, kBlock> kept;
    hn::Store(hn::TableLookupBytes(low_bits, sizes), kBytes, kept.data());

    const Bytes ordered = hn::TableLookupLanes(block, order);
    std::array<Bytes, 8> words;
    words[0] = hn::TableLookupLanes(hn::IfThenElse(is_literal, block, look_up(planes[0].data(), block)), order);
#pragma GCC unroll 7
    for (size_t byte = 1; byte < 8; ++byte) words[byte] = look_up(planes[byte].data(), ordered);
    interleave<uint8_t>(words);
    interleave<uint16_t>(words);
    interleave<uint32_t>(words);
#pragma GCC unroll 8
    for (size_t i = 0; i < 8; ++i) {
      const auto is_kept = hn::LoadMaskBits(kBytes, kept.data() + 8 * i);
      hn::StoreU(hn::Compress(words[i], is_kept), kBytes, out + done.bytes);
      done.bytes += hn::CountTrue(kBytes, is_kept);
    }
    // An escape at the end has written nothing, and begins the next block.
    done.codes += kBlock - (escapes >> (kBlock - 1));
  }
  return done;
}
#else
Expanded expand_symbols(const Symbols& /*symbols*/, std::span<const uint8_t> /*codes*/, uint8_t* /*out*/,
                        uint8_t* /*lengths*/) {
  return {};
}
#endif

}  // namespace
}  // namespace colonnade::codec::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace colonnade::codec::kernels {

HWY_EXPORT(expand_symbols);
Expanded expand_symbols(const Symbols& symbols, std::span<const uint8_t> codes, uint8_t* out, uint8_t* lengths) {
  return HWY_DYNAMIC_DISPATCH(expand_symbols)(symbols, codes, out, lengths);
}

}  // namespace colonnade::codec::kernels
#endif
