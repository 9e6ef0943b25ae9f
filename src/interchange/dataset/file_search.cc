#include "interchange/dataset/file_search.h"

#include <fnmatch.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <span>

#include "interchange/data/describe.h"
#include "pg/boundary.h"

namespace colonnade::interchange {
namespace {

constexpr std::string_view kAnyDepth = "**";

bool is_missing(int error) { return error == ENOENT || error == ENOTDIR; }

[[noreturn]] void throw_unreadable(const char* what, const std::string& path, int error) {
  const bool may_be_the_clients = is_missing(error) || error == EACCES;
  throw Error{
      .code = is_missing(error) ? ERRCODE_UNDEFINED_FILE
              : error == EACCES ? ERRCODE_INSUFFICIENT_PRIVILEGE
                                : ERRCODE_IO_ERROR,
      .message =
          std::string("could not open ") + what + " \"" + printable(path) + "\" for reading: " + std::strerror(error),
      .hint = may_be_the_clients ? "The path is on the server. For a file on the client, use psql's \\copy." : ""};
}

// Any failure but that it is missing is an error, since passing over it would silently leave files out.
std::optional<struct stat> status_of(const std::string& path) {
  check_interrupts();
  struct stat status{};
  if (stat(path.c_str(), &status) == 0) return status;
  if (is_missing(errno)) return std::nullopt;
  throw_unreadable("file", path, errno);
}

bool has_wildcards(std::string_view text) { return text.find_first_of("*?[") != std::string_view::npos; }

// As Hadoop and Spark have it. A folder of a column whose name begins with an underscore holds data.
bool is_hidden(std::string_view name) {
  return name.starts_with('.') || (name.starts_with('_') && name.find('=') == std::string_view::npos) ||
         name.ends_with("_$folder$") || name.ends_with("._COPYING_");
}

bool matches(const std::string& pattern, const std::string& name) {
  const bool asks_for_hidden = pattern.starts_with('.') || pattern.starts_with('_');
  return (asks_for_hidden || !is_hidden(name)) && fnmatch(pattern.c_str(), name.c_str(), FNM_PERIOD) == 0;
}

// A folder's path ends in a slash, or is empty for the current one.
std::vector<std::string> names_in(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code error;
  std::filesystem::directory_iterator entry(folder + '.', error);
  for (; !error && entry != std::filesystem::directory_iterator(); entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  if (error) throw_unreadable("folder", folder, error.value());
  return names;
}

// Such a folder keeps files whose rows have been deleted or replaced, and only its log tells which.
void refuse_logged_table(const std::string& folder) {
  for (const char* sign : {"_delta_log/00000000000000000001.json", "_delta_log/_last_checkpoint", ".hoodie"}) {
    if (!status_of(folder + sign)) continue;
    throw Error{.code = ERRCODE_FEATURE_NOT_SUPPORTED,
                .message = "folder \"" + printable(folder) + "\" is a Delta Lake or Hudi table",
                .detail = "Its files may hold rows that the table no longer has.",
                .hint = "Export the table as plain Parquet, or name the files with a glob."};
  }
}

class Search {
 public:
  void add(const std::string& path) {
    const std::optional<struct stat> status = status_of(path);
    if (!status) throw_unreadable("file", path, ENOENT);
    if (S_ISDIR(status->st_mode)) return add_folder(path.ends_with('/') ? path : path + '/');
    if (!S_ISREG(status->st_mode)) {
      throw Error{.code = ERRCODE_WRONG_OBJECT_TYPE, .message = '"' + printable(path) + "\" is not a regular file"};
    }
    files_.try_emplace(path, found_file(path, *status));
  }

  // `parts` are those of the glob that are left.
  void add_matches(const std::string& folder, std::span<const std::string> parts) {
    if (parts.empty()) return add_folder(folder);
    const std::string& part = parts.front();
    if (part == kAnyDepth) return add_matches_at_any_depth(folder, parts);
    if (!has_wildcards(part) && part.find('\\') == std::string::npos) {
      if (status_of(folder + part)) follow(folder + part, parts.subspan(1));
      return;
    }
    for (const std::string& name : names_in(folder)) {
      if (matches(part, name)) follow(folder + name, parts.subspan(1));
    }
  }

  std::vector<FoundFile> files() const {
    std::vector<FoundFile> sorted;
    sorted.reserve(files_.size());
    for (const auto& [path, file] : files_) sorted.push_back(file);
    return sorted;
  }

 private:
  static bool is_folder(const std::string& path) {
    const std::optional<struct stat> status = status_of(path);
    return status && S_ISDIR(status->st_mode);
  }

  void follow(const std::string& path, std::span<const std::string> parts) {
    if (parts.empty()) return add(path);
    if (is_folder(path)) add_matches(path + '/', parts);
  }

  void add_folder(const std::string& folder) {
    descend(folder, 0, [&] {
      refuse_logged_table(folder);
      for (const std::string& name : names_in(folder)) {
        if (!is_hidden(name)) add(folder + name);
      }
    });
  }

  void add_matches_at_any_depth(const std::string& folder, std::span<const std::string> parts) {
    if (parts.size() == 1) return add_folder(folder);
    descend(folder, parts.size(), [&] {
      add_matches(folder, parts.subspan(1));
      for (const std::string& name : names_in(folder)) {
        if (!is_hidden(name) && is_folder(folder + name)) add_matches(folder + name + '/', parts);
      }
    });
  }

  // Searches a folder once for each part of the glob, and not through a link that leads back into the search.
  template <class Visit>
  void descend(const std::string& folder, size_t parts_left, Visit visit) {
    const std::optional<struct stat> status = status_of(folder + '.');
    if (!status || !searched_.emplace(folder, parts_left).second) return;
    const auto [entry, is_new] = open_.emplace(status->st_dev, status->st_ino, parts_left);
    if (!is_new) return;
    visit();
    open_.erase(entry);
  }

  std::map<std::string, FoundFile> files_;
  std::set<std::pair<std::string, size_t>> searched_;
  std::set<std::tuple<dev_t, ino_t, size_t>> open_;
};

std::vector<std::string> parts_of(std::string_view glob) {
  std::vector<std::string> parts;
  for (const std::filesystem::path& name : std::filesystem::path(glob)) {
    const std::string part = name.empty() ? std::string(kAnyDepth) : name.string();  // After a slash at the end.
    if (part != kAnyDepth && part.find(kAnyDepth) != std::string::npos) {
      throw Error{.code = ERRCODE_INVALID_PARAMETER_VALUE,
                  .message = "** must stand alone between slashes",
                  .hint = "For files at any depth, write folder/**/*.parquet."};
    }
    parts.push_back(part);
  }
  return parts;
}

std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

}  // namespace

FoundFiles find_files(const std::string& pattern) {
  check_may_read_files();
  Search search;
  std::string root;
  struct stat status{};
  const bool exists = stat(pattern.c_str(), &status) == 0;
  if (exists || !has_wildcards(pattern)) {
    root = S_ISDIR(status.st_mode) && !pattern.ends_with('/') ? pattern + '/' : folder_of(pattern);
    search.add(pattern);
  } else {
    root = folder_of(pattern.substr(0, pattern.find_first_of("*?[\\")));
    const std::vector<std::string> parts = parts_of(std::string_view(pattern).substr(root.size()));
    if (status_of(root + '.')) search.add_matches(root, parts);
  }
  FoundFiles found{.root = std::move(root), .files = search.files()};
  if (found.files.empty()) throw Error{.code = ERRCODE_UNDEFINED_FILE, .message = "no file matches \"" + pattern + '"'};
  return found;
}

}  // namespace colonnade::interchange
