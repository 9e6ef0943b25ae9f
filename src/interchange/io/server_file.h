// Files on the server's own disks. All of it is ordinary C++.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "interchange/io/channel.h"

namespace colonnade::interchange {

struct FoundFile {
  std::string path;
  uint64_t size;
};

// The file at this path, or else the files that it matches as a glob, in bytewise order. Never empty.
// Requires the privileges of pg_read_server_files.
std::vector<FoundFile> find_files(const std::string& pattern);
// The same, but empty where find_files() would fail.
std::vector<FoundFile> try_find_files(const std::string& pattern);
std::unique_ptr<Input> open_file(const FoundFile& file);

// Requires the privileges of pg_write_server_files.
void check_may_write_files();
// A file that appears under its name, whole, when it is committed. The caller has checked the privileges.
std::unique_ptr<Output> create_file(const std::string& path);

}  // namespace colonnade::interchange
