// Converts between PostgreSQL's stored numerics, without their length header, and scaled integers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace colonnade::codec {

__extension__ using Int128 = __int128;

// The number unscaled / 10^scale, displayed with `scale` digits after the point.
template <class Integer>
struct Scaled {
  Integer unscaled;
  int scale;
};

// Nothing for NaN, an infinity, a value that doesn't fit, and bytes that PostgreSQL would not write today.
// So write_numeric() always gives the same bytes back.
std::optional<Scaled<int64_t>> numeric_to_int64(std::string_view bytes);
std::optional<Scaled<Int128>> numeric_to_int128(std::string_view bytes);

// Whether it is finite, below 1e256, and shows at most 63 decimals.
bool has_short_header(std::string_view bytes);

inline constexpr size_t kMaxNumericBytes = 32;
inline constexpr int kMaxDisplayScale = 0x3FFF;

// Writes the bytes that PostgreSQL would, and returns their number. `out` has room for kMaxNumericBytes, and `scale`
// is from 0 to kMaxDisplayScale.
size_t write_numeric(int64_t unscaled, int scale, char* out);
size_t write_numeric(Int128 unscaled, int scale, char* out);

}  // namespace colonnade::codec
