// Who may reach which files. Ordinary C++.
#pragma once

#include "interchange/io/file_system.h"
#include "pg/server.h"

namespace colonnade::interchange {

inline constexpr const char* kWrapperName = "colonnade_files";
// The extension's own server, for files on disk.
inline constexpr const char* kLocalServerName = "colonnade_local";

struct Location {
  std::string path;
  Oid server = InvalidOid;
  Oid user = GetUserId();  // Who needs USAGE on the server, and a mapping.
  Oid local_user = user;   // Who needs the right to the server's files.

  bool operator==(const Location&) const = default;
};

struct StoreSettings {
  std::string endpoint;
  std::string region = "us-east-1";
  bool uses_machine_credentials = false;
  std::string access_key_id;
  std::string secret_access_key;
  std::string session_token;

  bool operator==(const StoreSettings&) const = default;
};

inline bool is_remote(std::string_view path) { return path.starts_with("s3://"); }
// These two are server-style. A null name stands for no server.
Oid find_server(const char* name);
void check_may_read_local_files(Oid user);

class FileAccess {
 public:
  explicit FileAccess(Location location) : location_(std::move(location)) {}

  const Location& location() const { return location_; }
  const std::string& path() const { return location_.path; }
  // These check the privileges for that path, whatever the location's own is.
  FileSystem& to_read(const std::string& path);
  FileSystem& to_write(const std::string& path);
  std::unique_ptr<Input> open(const FoundFile& file) { return to_read(file.path).open(file); }

 private:
  FileSystem& store(const std::string& path);

  Location location_;
  bool may_read_local_files_ = false;
  std::shared_ptr<FileSystem> store_;
};

}  // namespace colonnade::interchange
