// A row group's bytes: [offset of each segment, and of the end: 4 bytes each][segments].
//
// The hidden segments come first, then one for each column that the table had when the group was written. A hidden
// segment is empty unless its flag is set in GroupShape.
//
// A *patch* has a BaseLink between the offsets and the segments. Where its segment for a column is empty, that of the
// base holds. The base is an older group of the same rows, which is no patch, and which nothing else links.
//
// A group that VACUUM wrote ends with a serial number, after the last segment.
#pragma once

#include <cstdint>

namespace colonnade::storage {

enum HiddenSegment : uint8_t { kRowNumberSegment, kGenerationSegment, kXminSegment, kHiddenSegments };

struct BaseLink {
  uint32_t start;  // A block.
  uint32_t bytes;
};

constexpr uint32_t offsets_bytes(uint32_t columns) { return (kHiddenSegments + columns + 1) * sizeof(uint32_t); }

// A larger value stays as the TOAST code left it.
inline constexpr uint32_t kMaxPlainValueBytes = 8000;

}  // namespace colonnade::storage
