// Which files a path stands for. Ordinary C++, and its own errors are all of the type Error.
#pragma once

#include <string>
#include <vector>

#include "interchange/io/file_system.h"

namespace colonnade::interchange {

struct FoundFiles {
  std::string root;              // The folder that the path spells out. Every file's path begins with it.
  std::vector<FoundFile> files;  // In bytewise order, and never none.
};

// The file at this path, the files at any depth in this folder, or else those of all that it matches as a glob.
// Hidden files and markers are passed over.
FoundFiles find_files(FileSystem& system, const std::string& pattern);

// The metadata file of the Iceberg table that the path stands for, if it does.
std::optional<std::string> find_iceberg_metadata(FileSystem& system, const std::string& path);

bool is_hidden(std::string_view name);

}  // namespace colonnade::interchange
