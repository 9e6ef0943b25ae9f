// A layout stores up to a vector of offsets: what is left of some integers once their stream has taken out a base,
// a common factor and a slope.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "codec/bytes.h"
#include "codec/encode_options.h"
#include "codec/kernels.h"
#include "codec/region.h"

namespace colonnade::codec {

struct Offsets {
  std::span<const uint64_t> values;  // At least one, in room for a vector. The least is zero.
  uint64_t greatest;
  RowMask run_starts;
  uint32_t runs;
};

struct StoredOffsets {
  Region data;
  uint32_t rows;
  uint32_t width;  // What encode() returned.
};

class Layout {
 public:
  struct Traits {
    LayoutId id;
    std::string_view name;
    // What slower decoding is worth, in bytes for a whole vector. A layout with a handicap must save this
    // much over bit packing, and an eighth of its own size.
    uint32_t handicap = 0;
    bool slow_to_encode = false;  // Left out by Effort::kFast.
    bool slow_to_get = false;     // Left out where a read needs several values.
    uint32_t most_gathered = 6;   // For more rows, decoding them all is quicker than gather().
  };

  constexpr explicit Layout(const Traits& traits) : traits_(traits) {}
  const Traits& traits() const { return traits_; }

  // The size in bytes. Nothing if the layout can't hold these offsets, or a glance says that it would exceed `limit`.
  virtual std::optional<size_t> estimate(const Offsets& offsets, size_t limit) const = 0;
  // Returns a width, which the stream's header keeps.
  virtual uint32_t encode(const Offsets& offsets, ByteBuffer& out) const = 0;

  virtual uint64_t get(const StoredOffsets& stored, uint32_t row) const = 0;
  // Row i goes to out[i]. The rows ascend. The default gets each.
  virtual void gather(const StoredOffsets& stored, std::span<const uint16_t> rows, int64_t* out) const;
  // Puts each through the frame. `out` has room for kVectorRows.
  virtual void decode(const StoredOffsets& stored, const kernels::Frame& frame, int64_t* out) const = 0;
  // Sets the rows whose offset is in [low, high], and leaves bits past the last row unspecified. The default decodes.
  virtual void select(const StoredOffsets& stored, uint64_t low, uint64_t high, RowMask& out) const;

 protected:
  ~Layout() = default;

 private:
  Traits traits_;
};

// The registry, in the order of the ids.
inline constexpr size_t kLayoutCount = 7;
extern const std::array<const Layout*, kLayoutCount> kLayouts;

}  // namespace colonnade::codec
