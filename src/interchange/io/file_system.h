// The server's disks, or an object store. Ordinary C++, whose own errors are all of the type Error.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "interchange/io/channel.h"

namespace colonnade::interchange {

// A file as it was at one moment.
struct FoundFile {
  std::string path;
  uint64_t size = 0;
  std::string version{};  // Empty if only its size is known.

  auto fields() { return std::tie(path, size, version); }
};

struct PathStatus {
  enum class Type : uint8_t { kFile, kFolder, kOther };

  Type type;
  FoundFile file;
  std::string identity;  // The same for two paths of one folder.
};

// A folder's path ends in a slash, or is empty for the current one.
class FileSystem {
 public:
  virtual ~FileSystem() = default;

  // Empty if it is missing. Any other failure is an error, since passing over it would silently leave files out.
  virtual std::optional<PathStatus> status_of(const std::string& path) = 0;
  virtual std::vector<std::string> names_in(const std::string& folder) = 0;
  // Reading it fails if the file has changed since it was found.
  virtual std::unique_ptr<Input> open(const FoundFile& file) = 0;
  // A file that appears under its name, whole, when it is committed.
  virtual std::unique_ptr<Output> create(const std::string& path) = 0;
  virtual void create_folders(const std::string& /*folder*/) {}
  // As far as it can, and with no error.
  virtual void discard(std::span<const std::string> files) noexcept = 0;
};

[[noreturn]] void throw_missing(const std::string& path);
[[noreturn]] void throw_changed(const std::string& path);

}  // namespace colonnade::interchange
