// libarrow can't make a read depend on an object's version. So bytes are used only once a later look at the object has
// found the tag that it had before any were read.
#include "interchange/store/object_input.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/key_value_metadata.h>

#include <list>

#include "interchange/store/requests.h"
#include "interchange_loader/interchange_library.h"

namespace colonnade::interchange {
namespace {

constexpr uint64_t kTailBytes = uint64_t{256} << 10;
// Reading a gap takes less time than another request.
constexpr uint64_t kLargestGap = uint64_t{256} << 10;
constexpr uint64_t kLargestRequest = uint64_t{8} << 20;
constexpr size_t kMostRequests = 8;
constexpr size_t kMostUnexpected = 64;

struct Opened {
  std::shared_ptr<arrow::io::RandomAccessFile> file;
  std::string tag;
  bool is_as_listed = true;
};
using Bytes = arrow::Result<std::shared_ptr<arrow::Buffer>>;

arrow::Result<Opened> look_at(arrow::fs::FileSystem& client, const std::string& key) {
  ARROW_ASSIGN_OR_RAISE(auto file, client.OpenInputFile(key));
  ARROW_ASSIGN_OR_RAISE(const auto metadata, file->ReadMetadata());
  return Opened{file, metadata->Get("ETag").ValueOr("") + ' ' + metadata->Get("VersionId").ValueOr("") + ' ' +
                          metadata->Get("Last-Modified").ValueOr("")};
}

// A listing has an object's time to the millisecond, and its own header only to the second.
arrow::Result<Opened> open_as_listed(arrow::fs::FileSystem& client, const std::string& key, const FoundFile& listed) {
  ARROW_ASSIGN_OR_RAISE(Opened opened, look_at(client, key));
  ARROW_ASSIGN_OR_RAISE(const int64_t size, opened.file->GetSize());
  opened.is_as_listed =
      std::cmp_equal(size, listed.size) && (listed.version.empty() || opened.tag.ends_with(listed.version));
  return opened;
}

class ObjectInput final : public Input {
 public:
  ObjectInput(std::shared_ptr<Connection> connection, const FoundFile& file)
      : connection_(std::move(connection)),
        file_(file),
        key_(Connection::key_of(file.path)),
        opened_(start_request(
            [client = connection_->client(), key = key_, file] { return open_as_listed(*client, key, file); })) {
    const uint64_t tail = std::min(file.size, file.size <= 4 * kTailBytes ? file.size : kTailBytes);
    if (tail > 0) start(pieces_.emplace_back(Piece{{file.size - tail, tail}, kLasting}));
  }

  std::string name() const override { return "file \"" + file_.path + '"'; }
  uint64_t size() override { return file_.size; }
  bool is_remote() const override { return true; }
  size_t version() override {
    return std::hash<std::string>()(connection_->check(wait_for(opened_), "open", file_.path).tag);
  }
  size_t read(uint64_t offset, std::span<char> out) override;
  void expect(std::span<const ByteRange> ranges) override;

 private:
  static constexpr int64_t kLasting = INT64_MAX;
  static constexpr int64_t kUnexpected = -1;

  struct Piece {
    ByteRange range;
    int64_t round;  // The call of expect() that it comes from.
    std::shared_future<Bytes> bytes{};
    bool is_confirmed = false;

    bool has(uint64_t offset) const { return offset >= range.offset && offset - range.offset < range.length; }
    bool has_arrived() const {
      return bytes.valid() && bytes.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    }
  };

  void start(Piece& piece);
  void start_more();
  Piece& piece_with(uint64_t offset, uint64_t length);
  void confirm_arrived();

  std::shared_ptr<Connection> connection_;
  FoundFile file_;
  std::string key_;
  std::shared_future<arrow::Result<Opened>> opened_;
  std::list<Piece> pieces_;
  int64_t round_ = 0;
};

void ObjectInput::start(Piece& piece) {
  bytes_read_ += piece.range.length;
  piece.bytes = start_request([opened = opened_, range = piece.range]() -> Bytes {
    ARROW_RETURN_NOT_OK(opened.get().status());
    return opened.get()->file->ReadAt(int64_t(range.offset), int64_t(range.length), true);
  });
}

void ObjectInput::start_more() {
  size_t running =
      std::ranges::count_if(pieces_, [](const Piece& piece) { return piece.bytes.valid() && !piece.has_arrived(); });
  for (Piece& piece : pieces_) {
    if (!piece.bytes.valid() && running++ < kMostRequests) start(piece);
  }
}

void ObjectInput::expect(std::span<const ByteRange> ranges) {
  ++round_;
  pieces_.remove_if([this](const Piece& piece) { return piece.round < round_ - 1; });
  std::vector<ByteRange> sorted(ranges.begin(), ranges.end());
  std::ranges::sort(sorted, {}, &ByteRange::offset);
  // Two rounds are held at a time.
  uint64_t room = interchange_loader::file_memory_limit() / 16;
  for (size_t next = 0; next < sorted.size();) {
    uint64_t begin = std::min(sorted[next].offset, file_.size);
    uint64_t end = begin;
    for (; next < sorted.size() && sorted[next].offset <= end + kLargestGap; ++next)
      end = std::max(end, sorted[next].offset + std::min(sorted[next].length, file_.size));
    if (end == begin && begin == file_.size) break;
    // Readers look a little past a page for the next one's header.
    end = std::min(end + 1024, pieces_.empty() ? file_.size : pieces_.front().range.offset);
    for (uint64_t length = 0; begin < end && (length = std::min({end - begin, kLargestRequest, room})) > 0;
         begin += length, room -= length)
      pieces_.push_back({{begin, length}, round_});
  }
  start_more();
}

ObjectInput::Piece& ObjectInput::piece_with(uint64_t offset, uint64_t length) {
  if (const auto found = std::ranges::find_if(pieces_, [offset](const Piece& piece) { return piece.has(offset); });
      found != pieces_.end())
    return *found;
  const auto is_unexpected = [](const Piece& piece) { return piece.round == kUnexpected; };
  uint64_t held = 0;
  for (const Piece& piece : pieces_)
    held += is_unexpected(piece) ? std::max<uint64_t>(piece.range.length, kLargestRequest / kMostUnexpected) : 0;
  if (held > 4 * kLargestRequest) pieces_.erase(std::ranges::find_if(pieces_, is_unexpected));
  // A reader that goes on where it was gets more each time.
  const auto before = std::ranges::find_if(pieces_, [offset](const Piece& piece) { return piece.has(offset - 1); });
  length = std::clamp(std::max(length, before != pieces_.end() ? 2 * before->range.length : 0), kTailBytes / 4,
                      kLargestRequest);
  if (before != pieces_.end() && is_unexpected(*before)) pieces_.erase(before);
  return pieces_.emplace_back(Piece{{offset, std::min(length, file_.size - offset)}, kUnexpected});
}

void ObjectInput::confirm_arrived() {
  std::vector<Piece*> arrived;
  for (Piece& piece : pieces_) {
    if (piece.has_arrived()) arrived.push_back(&piece);
  }
  const Opened& before = connection_->check(wait_for(opened_), "open", file_.path);
  const auto now = run_request([client = connection_->client(), key = key_] { return look_at(*client, key); });
  if (!before.is_as_listed || connection_->check(now, "read", file_.path).tag != before.tag) throw_changed(file_.path);
  for (Piece* piece : arrived) piece->is_confirmed = true;
}

size_t ObjectInput::read(uint64_t offset, std::span<char> out) {
  size_t done = 0;
  while (done < out.size() && offset + done < file_.size) {
    Piece& piece = piece_with(offset + done, out.size() - done);
    if (!piece.bytes.valid()) start(piece);
    const Bytes& result = wait_for(piece.bytes);
    if (!piece.is_confirmed) {
      start_more();
      confirm_arrived();
    }
    const std::string_view bytes(*connection_->check(result, "read", file_.path));
    if (bytes.size() != piece.range.length) throw_changed(file_.path);
    done += bytes.copy(&out[done], out.size() - done, offset + done - piece.range.offset);
  }
  return done;
}

}  // namespace

std::unique_ptr<Input> open_object(std::shared_ptr<Connection> connection, const FoundFile& file) {
  return std::make_unique<ObjectInput>(std::move(connection), file);
}

std::string version_of(const arrow::fs::FileInfo& object) {
  const std::time_t seconds =
      std::chrono::duration_cast<std::chrono::seconds>(object.mtime().time_since_epoch()).count();
  std::tm parts{};
  std::string text(sizeof "2000-01-01T00:00:00Z", 0);
  text.resize(std::strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&seconds, &parts)));
  return text;
}

}  // namespace colonnade::interchange
