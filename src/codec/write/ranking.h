#pragma once

#include <vector>

#include "codec/encoding.h"
#include "codec/write/encode_context.h"
#include "codec/write/vector_values.h"

namespace colonnade::codec {

// The encodings that do without a dictionary, in the order in which each vector should try them.
struct Ranking {
  std::vector<const Encoding*> encodings;  // The last takes any values.
  double bytes_per_row = 0;                // Of the first, on the sample.
};

// Encodes the sample with each candidate. `values` is scratch memory.
Ranking rank_encodings(EncodeContext& context, VectorValues& values);

}  // namespace colonnade::codec
