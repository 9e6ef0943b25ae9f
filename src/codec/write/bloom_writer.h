#pragma once

#include <cstddef>
#include <span>

#include "codec/bytes.h"
#include "codec/encode_options.h"
#include "codec/kernels.h"
#include "codec/write/column.h"
#include "codec/write/dictionary.h"

namespace colonnade::codec {

// Appends a bloom filter to the segment in `out`, if the options ask for one or leave it open and it would pay.
// `dictionary` may be null. `bounds` are those of the vectors that have any.
void write_bloom_filter(const Column& column, const Dictionary* dictionary, std::span<const kernels::Range> bounds,
                        const EncodeOptions& options, ByteBuffer& out);

}  // namespace colonnade::codec
