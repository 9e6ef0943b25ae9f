// Expands FSST's codes a SIMD vector at a time, with no branch for an escape.
#include <array>
#include <bit>
#include <numeric>

#include "codec/fsst/symbol_table.h"
#include "codec/kernels.h"

#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX3_DL | HWY_AVX2 | HWY_SSE2 | HWY_NEON_WITHOUT_AES | HWY_NEON | HWY_EMU128 | HWY_SCALAR))
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/kernels/symbols.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace colonnade::codec::kernels::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_AVX3_DL || HWY_TARGET == HWY_AVX2
namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<uint8_t> kBytes;
constexpr size_t kBlock = hn::MaxLanes(kBytes);
using Bytes = hn::Vec<decltype(kBytes)>;

struct Literals {
  hn::Mask<decltype(kBytes)> are;
  size_t whole_codes;  // An escape at the end has written nothing, and begins the next block.
};

HWY_INLINE Literals literals_in(Bytes block) {
  uint64_t escapes = hn::BitsFromMask(kBytes, block == hn::Set(kBytes, fsst::kEscape));
  // A literal may be the very byte that stands for an escape.
  for (uint64_t doubled = 0; (doubled = escapes & escapes << 1) != 0;) escapes ^= doubled & -doubled;
  return {hn::LoadMaskBits(kBytes, std::bit_cast<std::array<uint8_t, 8>>(escapes << 1).data()),
          kBlock - (escapes >> (kBlock - 1))};
}
#endif

#if HWY_TARGET == HWY_AVX3_DL
// This processor can look bytes up in two registers, and close the gaps between them.
HWY_INLINE Bytes look_up(const uint8_t* table, Bytes codes) {
  const auto indexes = hn::IndicesFromVec(kBytes, codes & hn::Set(kBytes, 127));
  const auto half = [&](const uint8_t* first) HWY_ATTR {
    return hn::TwoTablesLookupLanes(kBytes, hn::LoadU(kBytes, first), hn::LoadU(kBytes, first + kBlock), indexes);
  };
  return hn::IfThenElse(codes > hn::Set(kBytes, 127), half(table + 2 * kBlock), half(table));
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
    const auto [is_literal, whole_codes] = literals_in(block);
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
    done.codes += whole_codes;
  }
  return done;
}
#elif HWY_TARGET == HWY_AVX2
// The 256 lengths in eight tables of 16 bytes. Those of the upper half of the codes are in the upper four bits.
class LengthTables {
 public:
  explicit LengthTables(const uint8_t* lengths) {
    for (size_t i = 0; i < tables_.size(); ++i) {
      tables_[i] =
          hn::LoadDup128(kBytes, lengths + 16 * i) | hn::ShiftLeft<4>(hn::LoadDup128(kBytes, lengths + 128 + 16 * i));
    }
  }

  HWY_INLINE Bytes of(Bytes codes) const {
    const Bytes low_bits = hn::Set(kBytes, 15);
    const auto pair = [&](size_t first) HWY_ATTR {
      return by_bit<4>(codes, hn::TableLookupBytes(tables_[first], codes & low_bits),
                       hn::TableLookupBytes(tables_[first + 1], codes & low_bits));
    };
    const Bytes both = by_bit<6>(codes, by_bit<5>(codes, pair(0), pair(2)), by_bit<5>(codes, pair(4), pair(6)));
    return by_bit<7>(codes, both & low_bits, hn::ShiftRight<4>(both));
  }

 private:
  template <int kBit>
  static HWY_INLINE Bytes by_bit(Bytes codes, Bytes if_clear, Bytes if_set) {
    constexpr hn::Full256<int8_t> kSigned;
    const auto signs = hn::ShiftLeft<7 - kBit>(hn::BitCast(hn::Full256<uint16_t>(), codes));
    return hn::BitCast(kBytes, hn::IfNegativeThenElse(hn::BitCast(kSigned, signs), hn::BitCast(kSigned, if_set),
                                                      hn::BitCast(kSigned, if_clear)));
  }

  std::array<Bytes, 8> tables_;
};

// A stretch at a time: first all lengths, so that no store then waits for a look-up to learn its address.
Expanded expand_symbols(const Symbols& symbols, std::span<const uint8_t> codes, uint8_t* out, uint8_t* lengths) {
  constexpr size_t kStretch = 1024;
  constexpr hn::Full256<uint16_t> kPlaces;
  const LengthTables length_tables(symbols.lengths);
  std::array<uint64_t, 512> texts;  // The symbols, and then the literals.
  std::iota(std::copy_n(symbols.bytes, 256, texts.begin()), texts.end(), 0);
  std::array<uint16_t, kStretch + kBlock> places;

  Expanded done;
  while (done.codes + kBlock <= codes.size()) {
    uint8_t* const sizes = lengths + done.codes;
    size_t count = 0;
    while (count < kStretch && done.codes + count + kBlock <= codes.size()) {
      const Bytes block = hn::LoadU(kBytes, codes.data() + done.codes + count);
      const auto [is_literal, whole_codes] = literals_in(block);
      const Bytes ones = hn::IfThenElseZero(is_literal, hn::Set(kBytes, 1));
      hn::StoreU(hn::IfThenElse(is_literal, ones, length_tables.of(block)), kBytes, sizes + count);
      hn::StoreU(hn::BitCast(kPlaces, hn::InterleaveWholeLower(kBytes, block, ones)), kPlaces, &places[count]);
      hn::StoreU(hn::BitCast(kPlaces, hn::InterleaveWholeUpper(kBytes, block, ones)), kPlaces,
                 &places[count + kBlock / 2]);
      count += whole_codes;
    }
    uint8_t* text = out + done.bytes;
    size_t i = 0;
    for (; i + 8 <= count; i += 8) {
      const uint64_t ends = load<uint64_t>(sizes + i) * 0x0101010101010101;
#pragma GCC unroll 8
      for (size_t step = 0; step < 8; ++step)
        store(text + static_cast<uint8_t>(ends << 8 >> 8 * step), texts[places[i + step]]);
      text += ends >> 56;
    }
    for (; i < count; text += sizes[i++]) store(text, texts[places[i]]);
    done = {done.codes + count, static_cast<size_t>(text - out)};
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
