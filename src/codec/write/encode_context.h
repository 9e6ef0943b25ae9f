#pragma once

#include <cstdint>
#include <vector>

#include "codec/encode_options.h"
#include "codec/write/column.h"
#include "codec/write/vector_values.h"

namespace colonnade::codec {

// What the encodings share while one segment is written.
struct EncodeContext {
  const Column& column;
  const EncodeOptions& options;
  std::vector<RowRange> sample;
};

}  // namespace colonnade::codec
