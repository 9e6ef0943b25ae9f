// Layout: [offsets, packed]. With the stream's base, this is frame of reference.
#include "codec/integer/bits.h"
#include "codec/integer/layout.h"

namespace colonnade::codec {
namespace {

class BitPacking final : public Layout {
 public:
  constexpr BitPacking()
      : Layout({.id = LayoutId::kBitPacking, .name = "bit packing", .most_gathered = kVectorRows / 12}) {}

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

  // A page at a time, since a view that crosses one is a copy. Eight values start at a whole byte.
  void gather(const StoredOffsets& stored, std::span<const uint16_t> rows, int64_t* out) const override {
    const uint32_t width = stored.width;
    for (auto row = rows.begin(); row != rows.end();) {
      const uint32_t first = *row / 8 * 8;
      const uint32_t start = first / 8 * width;
      const uint32_t groups = std::clamp(stored.data.bytes_in_place(start) / std::max(width, 1U), 1U, kVectorRows);
      const uint32_t end = std::min<uint32_t>(first + 8 * groups, rows.back() + 1);
      const uint8_t* packed = stored.data.view(start, packed_bytes(end - first, width));
      for (; row != rows.end() && *row < end; ++row)
        out[*row] = static_cast<int64_t>(packed_at(packed, width, *row - first));
    }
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
