#include "interchange/store/object_store.h"

#include <arrow/io/interfaces.h>
#include <arrow/util/io_util.h>

#include <map>
#include <set>

#include "interchange/data/describe.h"
#include "interchange/store/object_input.h"
#include "interchange/store/requests.h"

namespace colonnade::interchange {
namespace {

// One part is on its way while the next fills. The object appears when the upload is closed.
class ObjectOutput final : public Output {
 public:
  ObjectOutput(std::shared_ptr<Connection> connection, const std::string& path)
      : connection_(std::move(connection)), path_(path) {
    if (path.ends_with('/')) throw Error{ERRCODE_WRONG_OBJECT_TYPE, '"' + printable(path) + "\" is a folder"};
    const auto stream = run_request(
        [client = connection_->client(), key = Connection::key_of(path)] { return open_upload(*client, key); });
    stream_ = connection_->check(stream, "write to", path);
  }

  ~ObjectOutput() override { *given_up_ = true; }

  void write(std::string_view bytes) override {
    constexpr size_t kPartBytes = size_t{16} << 20;
    while (!bytes.empty()) {
      const std::string_view some = bytes.substr(0, kPartBytes - part_.size());
      part_ += some;
      bytes.remove_prefix(some.size());
      if (part_.size() == kPartBytes) send([](arrow::io::OutputStream&) { return arrow::Status::OK(); });
    }
  }

  void commit() override {
    send([](arrow::io::OutputStream& stream) { return stream.Close(); });
    connection_->check(wait_for(sending_), "write to", path_);
  }

 private:
  // libarrow's destructor would complete the upload. So the last owner takes it back first, on a thread that may stall.
  static arrow::Result<std::shared_ptr<arrow::io::OutputStream>> open_upload(arrow::fs::FileSystem& client,
                                                                             const std::string& key) {
    ARROW_ASSIGN_OR_RAISE(auto stream, client.OpenOutputStream(key));
    const auto give_up = [stream](arrow::io::OutputStream* /*same*/) {
      auto* kept = new auto(stream);
      try {
        start_request([kept] {
          if ((*kept)->closed() || (*kept)->Abort().ok()) delete kept;
          return true;
        });
      } catch (const std::exception&) {
        return;  // It stays open, and is never completed.
      }
    };
    return std::shared_ptr<arrow::io::OutputStream>(stream.get(), give_up);
  }

  template <class Then>
  void send(Then then) {
    if (sending_.valid()) connection_->check(wait_for(sending_), "write to", path_);
    sending_ = start_request([stream = stream_, part = std::exchange(part_, {}), then, flag = given_up_]() mutable {
      own_given_up = flag;
      const auto own = std::move(stream);
      const arrow::Status status = own->Write(part);
      return status.ok() && !*flag ? then(*own) : status;
    });
  }

  std::shared_ptr<Connection> connection_;
  std::string path_;
  std::shared_ptr<arrow::io::OutputStream> stream_;
  std::string part_;
  GivenUp given_up_ = std::make_shared<std::atomic<bool>>();
  std::shared_future<arrow::Status> sending_;
};

[[noreturn]] void refuse_name(const std::string& key, const char* reason) {
  throw Error{.code = ERRCODE_INVALID_NAME, .message = "cannot read \"s3://" + printable(key) + '"', .detail = reason};
}

// A folder is listed to any depth at once, in far fewer requests than its parts would take.
class ObjectStore final : public FileSystem {
 public:
  explicit ObjectStore(const StoreSettings& settings) : connection_(Connection::to(settings)) {}

  std::optional<PathStatus> status_of(const std::string& path) override {
    const std::string key = Connection::key_of(path);
    if (!known_.contains(key) && !is_listed(key)) {
      const auto info = run_request([client = connection_->client(), key] { return client->GetFileInfo(key); });
      known_[key] = connection_->check(info, "look for", path);
    }
    const auto found = known_.find(key);
    if (found == known_.end() || found->second.type() == arrow::fs::FileType::NotFound) return std::nullopt;
    const arrow::fs::FileInfo& info = found->second;
    // Some tools mark a folder by an empty object of its name.
    if (info.IsFile() && info.size() == 0 && !is_listed(key + '/')) list(key, path);
    if (!info.IsFile() || (info.size() == 0 && children_.contains(key)))
      return {{PathStatus::Type::kFolder, {path}, key}};
    return path.ends_with('/') ? std::nullopt
                               : std::optional<PathStatus>(
                                     {PathStatus::Type::kFile, {path, uint64_t(info.size()), version_of(info)}, key});
  }

  std::vector<std::string> names_in(const std::string& folder) override {
    const std::string key = Connection::key_of(folder);
    if (!is_listed(key + '/')) list(key, folder);
    const auto found = children_.find(key);
    return found == children_.end() ? std::vector<std::string>()
                                    : std::vector(found->second.begin(), found->second.end());
  }

  std::unique_ptr<Input> open(const FoundFile& file) override { return open_object(connection_, file); }
  std::unique_ptr<Output> create(const std::string& path) override {
    return std::make_unique<ObjectOutput>(connection_, path);
  }

  // An error or a cancel is on its way to the client, so it waits only for as long as there is progress.
  void discard(std::span<const std::string> files) noexcept override try {
    constexpr size_t kThreads = 8;
    constexpr std::chrono::seconds kPatience{2};
    struct Work {
      std::vector<std::string> paths;
      std::atomic<size_t> next;
    };
    const auto work = std::make_shared<Work>(std::vector(files.begin(), files.end()));
    const auto remove_some = [client = connection_->client(), work] {
      size_t removed = 0;
      for (size_t i = 0; (i = work->next++) < work->paths.size();)
        removed += client->DeleteFile(Connection::key_of(work->paths[i])).ok() ? 1 : 0;
      return removed;
    };
    std::vector<std::shared_future<size_t>> threads(std::min(kThreads, files.size()));
    std::ranges::generate(threads, [&] { return start_request(remove_some); });
    for (const auto& thread : threads) {
      for (size_t seen = work->next; thread.wait_for(kPatience) != std::future_status::ready;) {
        if (std::exchange(seen, work->next) == work->next) return;
      }
    }
  } catch (const std::exception&) {
    return;
  }

 private:
  bool is_listed(const std::string& key) const {
    for (size_t slash = 0; (slash = key.find('/', slash + 1)) != std::string::npos;) {
      if (listed_.contains(key.substr(0, slash))) return true;
    }
    return false;
  }

  void list(const std::string& key, const std::string& folder) {
    const auto listing = run_request([client = connection_->client(), key] {
      arrow::fs::FileSelector all;
      all.base_dir = key;
      all.recursive = true;
      return client->GetFileInfo(all);
    });
    // libarrow's own way to allow this would also hide a page that fails.
    const bool is_empty = arrow::internal::ErrnoFromStatus(listing.status()) == ENOENT;
    for (const auto& info :
         is_empty ? std::span<const arrow::fs::FileInfo>() : connection_->check(listing, "list", folder)) {
      check_interrupts();
      if (info.path().find("//") != std::string::npos) refuse_name(info.path(), "It has two slashes in a row.");
      if (info.IsFile() || !known_.contains(info.path())) known_[info.path()] = info;
      children_[info.dir_name()].insert(info.base_name());
    }
    for (auto inner = children_.lower_bound(key + '/'); inner != children_.end() && inner->first.starts_with(key + '/');
         ++inner) {
      if (const arrow::fs::FileInfo& info = known_[inner->first]; info.IsFile() && info.size() > 0)
        refuse_name(inner->first, "It is both a file and a folder.");
    }
    listed_.insert(key);
  }

  std::shared_ptr<Connection> connection_;
  std::map<std::string, arrow::fs::FileInfo> known_;
  std::map<std::string, std::set<std::string>> children_;
  std::set<std::string> listed_;
};

}  // namespace

std::shared_ptr<FileSystem> open_store(const StoreSettings& settings) {
  return std::make_shared<ObjectStore>(settings);
}

}  // namespace colonnade::interchange
