// A row group's bytes: [offset of each segment, and of the end: 4 bytes each][segments].
//
// The hidden segments come first, then one for each column that the table had when the group was written. A hidden
// segment is empty unless its flag is set in GroupShape.
#pragma once

#include <cstdint>

namespace colonnade::storage {

enum HiddenSegment : uint8_t { kRowNumberSegment, kGenerationSegment, kXminSegment, kHiddenSegments };

// A larger value stays as the TOAST code left it.
inline constexpr uint32_t kMaxPlainValueBytes = 8000;

}  // namespace colonnade::storage
