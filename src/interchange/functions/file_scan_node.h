// Runs the plan node of file_scan.h. A scan that is repeated keeps its rows from then on. Server-style.
#pragma once

#include <cstdint>

#include "pg/server.h"

extern "C" {
#include "nodes/extensible.h"
}

namespace colonnade::interchange {

inline constexpr const char* kFileScanName = "ColonnadeFileScan";

// The members of custom_private. The one of custom_exprs is the path.
enum FileScanPrivate : uint8_t { kFormat, kFunction, kUnusedAttnums };

extern const CustomScanMethods kFileScanMethods;

}  // namespace colonnade::interchange
