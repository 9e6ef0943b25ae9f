// Which files a path stands for. Ordinary C++, and its own errors are all of the type Error.
#pragma once

#include <string>
#include <vector>

#include "interchange/io/server_file.h"

namespace colonnade::interchange {

struct FoundFiles {
  std::string root;              // The folder that the path spells out. Every file's path begins with it.
  std::vector<FoundFile> files;  // In bytewise order, and never none.
};

// The file at this path, the files at any depth in this folder, or else those of all that it matches as a glob.
// Hidden files and markers are passed over. Requires the privileges of pg_read_server_files.
FoundFiles find_files(const std::string& pattern);

}  // namespace colonnade::interchange
