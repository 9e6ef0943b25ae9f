#pragma once

#include <cstdint>
#include <string_view>

#include "codec/numeric.h"
#include "codec/region.h"

namespace colonnade::codec {

// Writes a stored numeric in PostgreSQL's form. `out` has room for kMaxNumericBytes.
inline std::string_view rebuild_numeric(int64_t unscaled, uint64_t scale, uint8_t* out) {
  require(scale <= kMaxScale, "a numeric has an impossible scale");
  return as_text(out, write_numeric(unscaled, static_cast<int>(scale), reinterpret_cast<char*>(out)));
}

}  // namespace colonnade::codec
