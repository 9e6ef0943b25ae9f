#pragma once

#include <memory>

#include "codec/bytes.h"
#include "codec/encode_options.h"
#include "codec/fsst/compressor.h"
#include "codec/write/column.h"

namespace colonnade::codec {

// What the encodings share while one segment is written.
struct EncodeContext {
  const Column& column;
  const EncodeOptions& options;
  std::unique_ptr<fsst::Compressor> compressor;
  // Scratch memory for one vector.
  ByteBuffer text;
  ByteBuffer compressed;
};

}  // namespace colonnade::codec
