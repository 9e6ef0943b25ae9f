#pragma once

#include "codec/encode_options.h"
#include "codec/write/column.h"

namespace colonnade::codec {

// Appends a segment of documents to `out`. False, with nothing written, if they are better kept whole.
bool write_documents(const Column& documents, const EncodeOptions& options, std::vector<uint8_t>& out);

}  // namespace colonnade::codec
