#include "interchange/io/server_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <vector>

#include "interchange/io/descriptor.h"
#include "pg/boundary.h"

extern "C" {
#include "catalog/pg_authid_d.h"
#include "storage/fd.h"
#include "utils/acl.h"
}

namespace colonnade::interchange {
namespace {

void require_role(Oid role, const char* role_name, const char* action) {
  if (pg_call([&] { return has_privs_of_role(GetUserId(), role); })) return;
  throw Error{.code = ERRCODE_INSUFFICIENT_PRIVILEGE,
              .message = std::string("permission denied to ") + action + " a file on the server",
              .detail = std::string("Only roles with privileges of the \"") + role_name + "\" role may do that.",
              .hint = "Anyone can use COPY with STDIN or STDOUT, as psql's \\copy does."};
}

std::optional<struct stat> status_of(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return status;
}

class FileInput final : public Input {
 public:
  // Without O_NONBLOCK, opening a named pipe that has taken the file's place would wait for a writer.
  explicit FileInput(const FoundFile& file) : file_(file), descriptor_(file.path, O_RDONLY | O_NONBLOCK, "reading") {
    struct stat status{};
    if (fstat(descriptor_.get(), &status) != 0) throw_file_error("stat", file.path);
    if (found_file(file.path, status) == file) return;
    throw Error{.code = ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                .message = "file \"" + file.path + "\" changed while the statement ran"};
  }

  std::string name() const override { return "file \"" + file_.path + '"'; }
  uint64_t size() override { return file_.size; }

  size_t read(uint64_t offset, std::span<char> out) override {
    size_t done = 0;
    while (done < out.size()) {
      check_interrupts();
      const ssize_t count = pread(descriptor_.get(), &out[done], out.size() - done, static_cast<off_t>(offset + done));
      if (count == 0) break;
      if (count < 0 && errno != EINTR) throw_file_error("read", file_.path);
      done += std::max<ssize_t>(count, 0);
    }
    bytes_read_ = std::min(bytes_read_ + done, file_.size);
    return done;
  }

 private:
  FoundFile file_;
  Descriptor descriptor_;
};

// Writes straight to its path, as a device or a named pipe needs.
class FileOutput : public Output {
 public:
  FileOutput(const std::string& path, int flags) : path_(path), descriptor_(path, O_WRONLY | flags, "writing") {}

  void write(std::string_view bytes) override {
    while (!bytes.empty()) {
      check_interrupts();
      const ssize_t count = ::write(descriptor_.get(), bytes.data(), bytes.size());
      if (count < 0 && errno != EINTR) throw_file_error("write to", path_);
      bytes.remove_prefix(std::max<ssize_t>(count, 0));
    }
  }

  void commit() override {}

 protected:
  std::string path_;
  Descriptor descriptor_;
};

// Writes a draft beside the file, and renames it.
class AtomicFileOutput final : public FileOutput {
 public:
  AtomicFileOutput(const std::string& path, mode_t mode)
      : FileOutput(draft_path(path), O_CREAT | O_EXCL), final_path_(path), mode_(mode) {
    drafts().push_back(path_);
  }

  ~AtomicFileOutput() override {
    if (std::erase(drafts(), path_) > 0) unlink(path_.c_str());
  }

  void commit() override {
    if (fchmod(descriptor_.get(), mode_) != 0) throw_file_error("set the permissions of", path_);
    if (pg_fsync(descriptor_.get()) != 0) throw_file_error("fsync", path_);
    if (rename(path_.c_str(), final_path_.c_str()) != 0) throw_file_error("replace", final_path_);
    std::erase(drafts(), path_);
  }

 private:
  // Hidden, so that readers of the whole directory pass over it.
  static std::string draft_path(const std::string& path) {
    static uint64_t serial = 0;
    return path.substr(0, path.rfind('/')) + "/.colonnade-" + std::to_string(MyProcPid) + '-' +
           std::to_string(MyStartTimestamp + serial++) + ".tmp";
  }

  // A backend that is terminated runs no destructor on its stack, but it does run this one.
  struct Drafts : std::vector<std::string> {
    ~Drafts() {
      for (const std::string& path : *this) unlink(path.c_str());
    }
  };
  static std::vector<std::string>& drafts() {
    static Drafts paths;
    return paths;
  }

  std::string final_path_;
  mode_t mode_;
};

std::string without_links(const std::string& path) {
  const std::unique_ptr<char, decltype(&free)> resolved(realpath(path.c_str(), nullptr), free);
  if (resolved == nullptr) throw_file_error("resolve", path);
  return resolved.get();
}

}  // namespace

FoundFile found_file(const std::string& path, const struct stat& status) {
  return {.path = path,
          .size = static_cast<uint64_t>(status.st_size),
          .inode = status.st_ino,
          .modified = std::pair(status.st_mtim.tv_sec, status.st_mtim.tv_nsec)};
}

void check_may_read_files() { require_role(ROLE_PG_READ_SERVER_FILES, "pg_read_server_files", "read"); }

std::unique_ptr<Input> open_file(const FoundFile& file) { return std::make_unique<FileInput>(file); }

void check_may_write_files() { require_role(ROLE_PG_WRITE_SERVER_FILES, "pg_write_server_files", "write"); }

std::unique_ptr<Output> create_file(const std::string& path) {
  if (!path.starts_with('/')) {
    throw Error{.code = ERRCODE_INVALID_NAME, .message = "relative path not allowed for COPY to file"};
  }
  const std::optional<struct stat> existing = status_of(path);
  if (existing && !S_ISREG(existing->st_mode)) return std::make_unique<FileOutput>(path, 0);
  // Fail for the name that the user gave, and don't replace a file that we could not have written.
  const std::string required = existing ? path : path.substr(0, path.rfind('/') + 1);
  if (access(required.c_str(), W_OK) != 0) throw_file_error("create", path);
  if (existing) return std::make_unique<AtomicFileOutput>(without_links(path), existing->st_mode & ACCESSPERMS);
  return std::make_unique<AtomicFileOutput>(path, S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH);
}

}  // namespace colonnade::interchange
