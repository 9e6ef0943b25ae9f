// Layout: [offsets, packed]. With the stream's base, this is frame of reference.
#include "codec/integer/bits.h"
#include "codec/integer/layout.h"

namespace colonnade::codec {
namespace {

class BitPacking final : public Layout {
 public:
  constexpr BitPacking() : Layout({.id = LayoutId::kBitPacking, .name = "bit packing"}) {}

  std::optional<size_t> estimate(const Offsets& offsets, size_t /*limit*/) const override {
    return packed_bytes(offsets.values.size(), width_for(offsets.greatest));
  }

  uint32_t encode(const Offsets& offsets, ByteBuffer& out) const override {
    const uint32_t width = width_for(offsets.greatest);
    pack(offsets.values, width, out);
    return width;
  }

  uint64_t get(const StoredOffsets& stored, uint32_t row) const override {
    return packed_at(stored.data, stored.width, row);
  }

  void decode(const StoredOffsets& stored, const kernels::Frame& frame, int64_t* out) const override {
    unpack(stored.data, stored.width, stored.rows, frame, out);
  }

  void select(const StoredOffsets& stored, uint64_t low, uint64_t high, RowMask& out) const override {
    select_packed(stored.data, stored.width, stored.rows, low, high, out);
  }
};

constexpr BitPacking kInstance;

}  // namespace

extern const Layout* const kBitPackingLayout = &kInstance;

}  // namespace colonnade::codec
