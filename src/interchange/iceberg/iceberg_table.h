#pragma once

#include "interchange/scan/file_list.h"

namespace colonnade::interchange {

// A snapshot's columns and files, each with the delete files that apply to it. Ordinary C++.
FileList read_iceberg(const IcebergRequest& request);

}  // namespace colonnade::interchange
