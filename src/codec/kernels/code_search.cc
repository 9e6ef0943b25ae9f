// Finds codes that belong to sets, a SIMD vector at a time.
#include "codec/kernels.h"
#include "codec/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/kernels/code_search.cc"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include "codec/kernels/lanes.h"

HWY_BEFORE_NAMESPACE();
namespace colonnade::codec::kernels::HWY_NAMESPACE {
namespace {

constexpr hn::CappedTag<uint8_t, 32> kBytes;
using Bytes = hn::Vec<decltype(kBytes)>;

class SetTables {
 public:
  explicit SetTables(const CodeSet& set)
      : lower_(hn::LoadDup128(kBytes, set.bits.data())), upper_(hn::LoadDup128(kBytes, set.bits.data() + 16)) {}

  // The byte of the set that has each code's bit.
  HWY_INLINE Bytes bytes_for(Bytes codes) const {
    const Bytes places = codes & hn::Set(kBytes, 0x8f);
    return hn::TableLookupBytesOr0(lower_, places) | hn::TableLookupBytesOr0(upper_, places ^ hn::Set(kBytes, 0x80));
  }

 private:
  Bytes lower_;
  Bytes upper_;
};

HWY_INLINE Bytes bits_for(Bytes codes) {
  const Bytes powers = hn::Dup128VecFromValues(kBytes, 1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128);
  return hn::TableLookupBytes(powers, hn::ShiftRight<4>(codes));
}

size_t find_codes(const CodePattern& pattern, const uint8_t* codes, size_t count) {
  const SetTables alone(pattern.alone);
  const SetTables first(pattern.first);
  const SetTables second(pattern.second);
  for (size_t at = 0; at < count; at += hn::Lanes(kBytes)) {
    const Bytes own = hn::LoadU(kBytes, codes + at);
    const Bytes next = hn::LoadU(kBytes, codes + at + 1);
    const Bytes paired = hn::IfThenElseZero(hn::TestBit(second.bytes_for(next), bits_for(next)), first.bytes_for(own));
    const intptr_t lane = hn::FindFirstTrue(kBytes, hn::TestBit(paired | alone.bytes_for(own), bits_for(own)));
    if (lane >= 0) return at + lane;
  }
  return count;
}

}  // namespace
}  // namespace colonnade::codec::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace colonnade::codec::kernels {

HWY_EXPORT(find_codes);
size_t find_codes(const CodePattern& pattern, const uint8_t* codes, size_t count) {
  return HWY_DYNAMIC_DISPATCH(find_codes)(pattern, codes, count);
}

}  // namespace colonnade::codec::kernels
#endif
