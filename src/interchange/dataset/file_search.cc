#include "interchange/dataset/file_search.h"

#include <fnmatch.h>

#include <algorithm>
#include <charconv>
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

bool has_wildcards(std::string_view text) { return text.find_first_of("*?[") != std::string_view::npos; }

bool matches(const std::string& pattern, const std::string& name) {
  const bool asks_for_hidden = pattern.starts_with('.') || pattern.starts_with('_');
  return (asks_for_hidden || !is_hidden(name)) && fnmatch(pattern.c_str(), name.c_str(), FNM_PERIOD) == 0;
}

bool is_folder(FileSystem& system, const std::string& path) {
  const std::optional<PathStatus> status = system.status_of(path);
  return status && status->type == PathStatus::Type::kFolder;
}

bool is_metadata_file(std::string_view name) {
  return name.ends_with(".metadata.json") || name.ends_with(".metadata.json.gz");
}

// Of names such as v3.metadata.json and 00003-uuid.metadata.json.
std::optional<uint64_t> version_in(std::string_view name) {
  name.remove_prefix(name.starts_with('v') ? 1 : 0);
  uint64_t version = 0;
  const auto [end, error] = std::from_chars(name.begin(), name.end(), version);
  return error == std::errc() && is_metadata_file(name) && (*end == '-' || *end == '.') ? std::optional(version)
                                                                                        : std::nullopt;
}

// Such a folder keeps files whose rows have been deleted or replaced, and only its log tells which.
void refuse_logged_table(FileSystem& system, const std::string& folder, std::span<const std::string> names) {
  if (std::ranges::count(names, "metadata") > 0 && find_iceberg_metadata(system, folder)) {
    throw Error{.code = ERRCODE_FEATURE_NOT_SUPPORTED,
                .message = "folder \"" + printable(folder) + "\" is an Iceberg table",
                .hint = "Read it by itself, with colonnade.create_foreign_table_from() or colonnade.read_parquet()."};
  }
  for (const char* sign : {"_delta_log/00000000000000000001.json", "_delta_log/_last_checkpoint", ".hoodie"}) {
    if (!system.status_of(folder + sign)) continue;
    throw Error{.code = ERRCODE_FEATURE_NOT_SUPPORTED,
                .message = "folder \"" + printable(folder) + "\" is a Delta Lake or Hudi table",
                .detail = "Its files may hold rows that the table no longer has.",
                .hint = "Export the table as plain Parquet, or name the files with a glob."};
  }
}

class Search {
 public:
  explicit Search(FileSystem& system) : system_(system) {}

  void add(const std::string& path) {
    const std::optional<PathStatus> status = system_.status_of(path);
    if (!status) throw_missing(path);
    if (status->type == PathStatus::Type::kFolder) return add_folder(path.ends_with('/') ? path : path + '/');
    if (status->type != PathStatus::Type::kFile) {
      throw Error{.code = ERRCODE_WRONG_OBJECT_TYPE, .message = '"' + printable(path) + "\" is not a regular file"};
    }
    files_.try_emplace(path, status->file);
  }

  // `parts` are those of the glob that are left.
  void add_matches(const std::string& folder, std::span<const std::string> parts) {
    if (parts.empty()) return add_folder(folder);
    const std::string& part = parts.front();
    if (part == kAnyDepth) return add_matches_at_any_depth(folder, parts);
    if (!has_wildcards(part) && part.find('\\') == std::string::npos) {
      if (system_.status_of(folder + part)) follow(folder + part, parts.subspan(1));
      return;
    }
    for (const std::string& name : system_.names_in(folder)) {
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
  void follow(const std::string& path, std::span<const std::string> parts) {
    if (parts.empty()) return add(path);
    if (is_folder(system_, path)) add_matches(path + '/', parts);
  }

  void add_folder(const std::string& folder) {
    descend(folder, 0, [&] {
      const std::vector<std::string> names = system_.names_in(folder);
      refuse_logged_table(system_, folder, names);
      for (const std::string& name : names) {
        if (!is_hidden(name)) add(folder + name);
      }
    });
  }

  void add_matches_at_any_depth(const std::string& folder, std::span<const std::string> parts) {
    if (parts.size() == 1) return add_folder(folder);
    descend(folder, parts.size(), [&] {
      add_matches(folder, parts.subspan(1));
      for (const std::string& name : system_.names_in(folder)) {
        if (!is_hidden(name) && is_folder(system_, folder + name)) add_matches(folder + name + '/', parts);
      }
    });
  }

  // Searches a folder once for each part of the glob, and not through a link that leads back into the search.
  template <class Visit>
  void descend(const std::string& folder, size_t parts_left, Visit visit) {
    const std::optional<PathStatus> status = system_.status_of(folder);
    if (!status || !searched_.emplace(folder, parts_left).second) return;
    const auto [entry, is_new] = open_.emplace(status->identity, parts_left);
    if (!is_new) return;
    visit();
    open_.erase(entry);
  }

  FileSystem& system_;
  std::map<std::string, FoundFile> files_;
  std::set<std::pair<std::string, size_t>> searched_;
  std::set<std::pair<std::string, size_t>> open_;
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

// As Hadoop and Spark have it. A folder of a column whose name begins with an underscore holds data.
bool is_hidden(std::string_view name) {
  return name.starts_with('.') || (name.starts_with('_') && name.find('=') == std::string_view::npos) ||
         name.ends_with("_$folder$") || name.ends_with("._COPYING_");
}

// Only a catalog knows which version is current. Without one, that is the latest.
std::optional<std::string> find_iceberg_metadata(FileSystem& system, const std::string& path) {
  if (is_metadata_file(path)) return path;
  const std::string folder = path + (path.ends_with('/') ? "metadata/" : "/metadata/");
  if (path.empty() || !is_folder(system, path) || !is_folder(system, folder)) return std::nullopt;
  std::multimap<uint64_t, std::string, std::greater<>> versions;
  for (const std::string& name : system.names_in(folder)) {
    if (const std::optional<uint64_t> version = version_in(name)) versions.emplace(*version, name);
  }
  if (versions.empty()) return std::nullopt;
  if (versions.count(versions.begin()->first) > 1 || versions.count(0) > 1) {
    throw Error{
        .code = ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
        .message = "Iceberg table \"" + printable(path) + "\" has two metadata files of its first or latest version",
        .hint = "Name the one that its catalog has."};
  }
  return folder + versions.begin()->second;
}

FoundFiles find_files(FileSystem& system, const std::string& pattern) {
  Search search(system);
  std::string root;
  if (pattern.empty()) throw_missing(pattern);
  if (!has_wildcards(pattern) || system.status_of(pattern)) {
    root = !pattern.ends_with('/') && is_folder(system, pattern) ? pattern + '/' : folder_of(pattern);
    search.add(pattern);
  } else {
    root = folder_of(pattern.substr(0, pattern.find_first_of("*?[\\")));
    const std::vector<std::string> parts = parts_of(std::string_view(pattern).substr(root.size()));
    if (system.status_of(root)) search.add_matches(root, parts);
  }
  FoundFiles found{.root = std::move(root), .files = search.files()};
  if (found.files.empty()) throw Error{.code = ERRCODE_UNDEFINED_FILE, .message = "no file matches \"" + pattern + '"'};
  return found;
}

}  // namespace colonnade::interchange
