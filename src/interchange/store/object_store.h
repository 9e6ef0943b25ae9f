#pragma once

#include "interchange/io/file_access.h"

namespace colonnade::interchange {

// S3, or a store like it. It remembers its listings, so it serves one statement. Ordinary C++.
std::shared_ptr<FileSystem> open_store(const StoreSettings& settings);

}  // namespace colonnade::interchange
