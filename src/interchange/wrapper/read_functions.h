// read_parquet() and read_arrow().
#pragma once

#include "interchange/scan/file_list.h"

extern "C" {
#include "nodes/parsenodes.h"
}

namespace colonnade::interchange {

// Empty unless the entry is one call of these. Server-style.
std::optional<Format> format_read_by(const RangeTblEntry* entry);

// For the call's arguments: a path, and perhaps a server. Empty if the path is NULL. Ordinary C++.
std::optional<ScanTarget> target_of_call(std::span<const NullableDatum> arguments, Format format);

}  // namespace colonnade::interchange
