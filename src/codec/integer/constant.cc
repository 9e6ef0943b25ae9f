// Layout: nothing. Every offset is zero.
#include "codec/integer/bits.h"
#include "codec/integer/layout.h"

namespace colonnade::codec {
namespace {

class Constant final : public Layout {
 public:
  constexpr Constant() : Layout({.id = LayoutId::kConstant, .name = "constant", .most_gathered = kVectorRows / 12}) {}

  std::optional<size_t> estimate(const Offsets& offsets, size_t /*limit*/) const override {
    if (offsets.greatest != 0) return std::nullopt;
    return 0;
  }

  uint32_t encode(const Offsets& /*offsets*/, ByteBuffer& /*out*/) const override { return 0; }

  uint64_t get(const StoredOffsets& /*stored*/, uint32_t /*row*/) const override { return 0; }

  void decode(const StoredOffsets& stored, const kernels::Frame& frame, int64_t* out) const override {
    unpack(stored.data, 0, stored.rows, frame, out);
  }

  void select(const StoredOffsets& /*stored*/, uint64_t low, uint64_t /*high*/, RowMask& out) const override {
    out.words.fill(low == 0 ? UINT64_MAX : 0);
  }
};

constexpr Constant kInstance;

}  // namespace

extern const Layout* const kConstantLayout = &kInstance;

}  // namespace colonnade::codec
