#pragma once

#include "codec/document/format.h"
#include "codec/write/column.h"

namespace colonnade::codec {

// The paths that are worth a segment of their own, judged by a sample. Empty if none is. The keys are the column's
// bytes.
std::vector<PathNode> choose_paths(const Column& documents);

}  // namespace colonnade::codec
