#pragma once

#include "codec/bytes.h"
#include "codec/encode_options.h"
#include "codec/write/column.h"

namespace colonnade::codec {

// `out` is empty.
void write_segment(const Column& column, const EncodeOptions& options, ByteBuffer& out);

// The same for a dictionary's entries, which get no dictionary of their own.
void write_dictionary_segment(const Column& entries, const EncodeOptions& options, ByteBuffer& out);

}  // namespace colonnade::codec
