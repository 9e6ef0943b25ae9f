#pragma once

#include <cstdint>
#include <vector>

#include "codec/bytes.h"
#include "codec/dictionary_reader.h"

namespace colonnade::codec {

// What the vectors of an open segment share, decoded on first use. The memory is kept for the next segment.
struct SegmentCache {
  DictionaryReader dictionary;

  void clear() { dictionary.close(); }
};

}  // namespace colonnade::codec
