#include "interchange/io/server_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <optional>
#include <utility>
#include <vector>

#include "interchange/data/describe.h"
#include "interchange/io/descriptor.h"
#include "pg/boundary.h"

extern "C" {
#include "storage/fd.h"
#include "storage/ipc.h"
}

namespace colonnade::interchange {
namespace {

bool is_missing(int error) { return error == ENOENT || error == ENOTDIR; }

[[noreturn]] void throw_unreadable(const char* what, const std::string& path, int error) {
  const bool may_be_the_clients = (is_missing(error) || error == EACCES) && path.find("://") == std::string::npos;
  throw Error{
      .code = is_missing(error) ? ERRCODE_UNDEFINED_FILE
              : error == EACCES ? ERRCODE_INSUFFICIENT_PRIVILEGE
                                : ERRCODE_IO_ERROR,
      .message =
          std::string("could not open ") + what + " \"" + printable(path) + "\" for reading: " + std::strerror(error),
      .hint = may_be_the_clients ? "The path is on the server. For a file on the client, use psql's \\copy." : ""};
}

std::string version_of(const struct stat& status) {
  return std::to_string(status.st_ino) + ' ' + std::to_string(status.st_mtim.tv_sec) + ' ' +
         std::to_string(status.st_mtim.tv_nsec);
}

std::optional<struct stat> quiet_status_of(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return status;
}

class FileInput final : public Input {
 public:
  // Without O_NONBLOCK, opening a named pipe that has taken the file's place would wait for a writer.
  explicit FileInput(const FoundFile& file) : file_(file), descriptor_(file.path, O_RDONLY | O_NONBLOCK, "reading") {
    status_ = current_status();
    if (std::cmp_not_equal(status_.st_size, file.size) ||
        (!file.version.empty() && version_of(status_) != file.version))
      throw_changed(file.path);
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
    const struct stat now = current_status();
    if (now.st_size != status_.st_size || std::memcmp(&now.st_mtim, &status_.st_mtim, sizeof now.st_mtim) != 0)
      throw_changed(file_.path);
    bytes_read_ = std::min(bytes_read_ + done, file_.size);
    return done;
  }

 private:
  struct stat current_status() const {
    struct stat status{};
    if (fstat(descriptor_.get(), &status) != 0) throw_file_error("stat", file_.path);
    return status;
  }

  FoundFile file_;
  Descriptor descriptor_;
  struct stat status_{};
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

  // The disk then works meanwhile, and commit() has little to wait for. Any failure is for that to report.
  void write(std::string_view bytes) override {
    FileOutput::write(bytes);
#ifdef SYNC_FILE_RANGE_WRITE
    constexpr size_t kLeastBytes = size_t{1} << 20;
    unsent_bytes_ += bytes.size();
    if (!enableFsync || unsent_bytes_ < kLeastBytes) return;
    sync_file_range(descriptor_.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
    unsent_bytes_ = 0;
#endif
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

  // A backend that is terminated runs no destructor on its stack.
  static std::vector<std::string>& drafts() {
    static std::vector<std::string>* paths = nullptr;
    if (paths == nullptr) {
      paths = new std::vector<std::string>;
      pg_call([] { on_proc_exit([](int /*code*/, Datum /*unused*/) { server_files().discard(drafts()); }, 0); });
    }
    return *paths;
  }

  std::string final_path_;
  mode_t mode_;
  size_t unsent_bytes_ = 0;
};

std::string without_links(const std::string& path) {
  const std::unique_ptr<char, decltype(&free)> resolved(realpath(path.c_str(), nullptr), free);
  if (resolved == nullptr) throw_file_error("resolve", path);
  return resolved.get();
}

void check_is_absolute(const std::string& path) {
  if (!path.starts_with('/'))
    throw Error{.code = ERRCODE_INVALID_NAME, .message = "relative path not allowed for COPY to file"};
}

std::unique_ptr<Output> create_file(const std::string& path) {
  check_is_absolute(path);
  const std::optional<struct stat> existing = quiet_status_of(path);
  if (existing && !S_ISREG(existing->st_mode)) return std::make_unique<FileOutput>(path, 0);
  // Fail for the name that the user gave, and don't replace a file that we could not have written.
  const std::string required = existing ? path : path.substr(0, path.rfind('/') + 1);
  if (access(required.c_str(), W_OK) != 0) throw_file_error("create", path);
  if (existing) return std::make_unique<AtomicFileOutput>(without_links(path), existing->st_mode & ACCESSPERMS);
  return std::make_unique<AtomicFileOutput>(path, S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH);
}

class ServerFiles final : public FileSystem {
 public:
  std::optional<PathStatus> status_of(const std::string& path) override {
    check_interrupts();
    const std::optional<struct stat> status = quiet_status_of(path.empty() ? "." : path);
    if (!status && is_missing(errno)) return std::nullopt;
    if (!status) throw_unreadable("file", path, errno);
    using enum PathStatus::Type;
    return {{S_ISDIR(status->st_mode)   ? kFolder
             : S_ISREG(status->st_mode) ? kFile
                                        : kOther,
             {path, static_cast<uint64_t>(status->st_size), version_of(*status)},
             std::to_string(status->st_dev) + ' ' + std::to_string(status->st_ino)}};
  }

  std::vector<std::string> names_in(const std::string& folder) override {
    std::vector<std::string> names;
    std::error_code error;
    std::filesystem::directory_iterator entry(folder + '.', error);
    for (; !error && entry != std::filesystem::directory_iterator(); entry.increment(error))
      names.push_back(entry->path().filename());
    if (error) throw_unreadable("folder", folder, error.value());
    return names;
  }

  std::unique_ptr<Input> open(const FoundFile& file) override { return std::make_unique<FileInput>(file); }
  std::unique_ptr<Output> create(const std::string& path) override { return create_file(path); }

  // As open to others as the files in them.
  void create_folders(const std::string& folder) override {
    check_is_absolute(folder);
    for (size_t end = 0; (end = folder.find('/', end + 1)) != std::string::npos;) {
      const std::string path = folder.substr(0, end);
      if (quiet_status_of(path)) continue;
      if (mkdir(path.c_str(), S_IRWXU) != 0 ||
          chmod(path.c_str(), S_IRWXU | S_IRGRP | S_IXGRP | S_IROTH | S_IXOTH) != 0)
        throw_file_error("create", path);
    }
  }

  void discard(std::span<const std::string> files) noexcept override {
    for (const std::string& path : files) unlink(path.c_str());
  }
};

}  // namespace

void throw_missing(const std::string& path) { throw_unreadable("file", path, ENOENT); }

void throw_changed(const std::string& path) {
  throw Error{.code = ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
              .message = "file \"" + printable(path) + "\" changed while the statement ran"};
}

FileSystem& server_files() {
  static ServerFiles files;
  return files;
}

}  // namespace colonnade::interchange
