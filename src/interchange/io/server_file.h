// Files on the server's own disks. All of it is ordinary C++.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "interchange/io/channel.h"

namespace colonnade::interchange {

// A file as it was at one moment.
struct FoundFile {
  std::string path;
  uint64_t size;
  uint64_t inode;
  std::pair<int64_t, int64_t> modified;

  bool operator==(const FoundFile&) const = default;
};

FoundFile found_file(const std::string& path, const struct stat& status);

// Requires the privileges of pg_read_server_files.
void check_may_read_files();
// Fails if the file has changed since it was found. The caller has checked the privileges.
std::unique_ptr<Input> open_file(const FoundFile& file);

// Requires the privileges of pg_write_server_files.
void check_may_write_files();
// A file that appears under its name, whole, when it is committed. The caller has checked the privileges.
std::unique_ptr<Output> create_file(const std::string& path);

}  // namespace colonnade::interchange
