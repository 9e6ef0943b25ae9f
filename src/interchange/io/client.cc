#include "interchange/io/client.h"

#include <algorithm>
#include <stdexcept>

#include "pg/boundary.h"

extern "C" {
#include "commands/progress.h"
#include "commands/tablespace.h"
#include "libpq/libpq.h"
#include "libpq/pqformat.h"
#include "libpq/protocol.h"
#include "storage/fd.h"
#include "tcop/tcopprot.h"
#include "utils/backend_progress.h"
#include "utils/wait_event.h"
}

namespace colonnade::interchange {
namespace {

void announce_binary_copy(char message_type, int columns) {
  constexpr int kBinary = 1;
  if (whereToSendOutput != DestRemote) {
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("STDIN and STDOUT need a client in this format"));
  }
  StringInfoData message;
  pq_beginmessage(&message, message_type);
  pq_sendbyte(&message, kBinary);
  pq_sendint16(&message, columns);
  for (int i = 0; i < columns; ++i) pq_sendint16(&message, kBinary);
  pq_endmessage(&message);
  pq_flush();
}

// Returns the message's type. A cancel in the middle of a message would lose our place in the protocol.
int receive_message(StringInfo body) {
  HOLD_CANCEL_INTERRUPTS();
  pq_startmsgread();
  const int type = pq_getbyte();
  if (type == EOF ||
      pq_getmessage(body, type == PqMsg_CopyData ? PQ_LARGE_MESSAGE_LIMIT : PQ_SMALL_MESSAGE_LIMIT) != 0) {
    ereport(ERROR, errcode(ERRCODE_CONNECTION_FAILURE), errmsg("the client's connection ended during COPY"));
  }
  RESUME_CANCEL_INTERRUPTS();
  CHECK_FOR_INTERRUPTS();
  return type;
}

// False when the client has sent everything.
bool receive_data(StringInfo body) {
  for (;;) {
    const int type = receive_message(body);
    if (type == PqMsg_CopyData || type == PqMsg_CopyDone) return type == PqMsg_CopyData;
    if (type == PqMsg_CopyFail) {
      ereport(ERROR, errcode(ERRCODE_QUERY_CANCELED), errmsg("COPY from stdin failed: %s", pq_getmsgstring(body)));
    }
    // A client may send these two before it learns that its statement was a COPY.
    if (type != PqMsg_Flush && type != PqMsg_Sync) {
      ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION), errmsg("unexpected message type 0x%02X during COPY", type));
    }
  }
}

// The server deletes it at an abort.
class TemporaryFile {
 public:
  bool is_open() const { return file_ >= 0; }
  uint64_t size() const { return size_; }

  void open() {
    PrepareTempTablespaces();
    file_ = OpenTemporaryFile(false);
  }

  void append(std::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t count = FileWrite(file_, bytes.data(), bytes.size(), off_t(size_), WAIT_EVENT_BUFFILE_WRITE);
      if (count <= 0) ereport(ERROR, errcode_for_file_access(), errmsg("could not write to a temporary file: %m"));
      bytes.remove_prefix(count);
      size_ += count;
    }
  }

  size_t read(uint64_t offset, std::span<char> out) const {
    size_t done = 0;
    while (done < out.size() && offset + done < size_) {
      const ssize_t count =
          FileRead(file_, &out[done], out.size() - done, off_t(offset + done), WAIT_EVENT_BUFFILE_READ);
      if (count <= 0) ereport(ERROR, errcode_for_file_access(), errmsg("could not read a temporary file: %m"));
      done += count;
    }
    return done;
  }

  void close() {
    if (is_open()) FileClose(file_);
    file_ = -1;
  }

 private:
  File file_ = -1;
  uint64_t size_ = 0;
};

class ClientInput final : public Input {
 public:
  ClientInput() : message_(pg_call(makeStringInfo)), head_(kHeadSize, 0) { head_.resize(take(head_)); }

  std::string name() const override { return "the input"; }

  size_t read(uint64_t offset, std::span<char> out) override {
    if (spool_.is_open()) return pg_call([&] { return spool_.read(offset, out); });
    const size_t repeated = offset < head_.size() ? head_.copy(out.data(), out.size(), offset) : 0;
    if (repeated == out.size()) return repeated;
    if (offset + repeated != taken_) throw std::logic_error("the client's input is read out of order");
    return repeated + take(out.subspan(repeated));
  }

  uint64_t size() override {
    if (!spool_.is_open()) pg_call([&] { spool(); });
    return spool_.size();
  }

  void close() override {
    pg_call([&] { spool_.close(); });
  }

 private:
  // What is left of the last message, or of the next. Empty at the end. Server-style.
  std::string_view pending() {
    while (!ended_ && message_->cursor == message_->len) {
      ended_ = !receive_data(message_);
      bytes_read_ += message_->len;
      pgstat_progress_update_param(PROGRESS_COPY_BYTES_PROCESSED, static_cast<int64>(bytes_read_));
    }
    return ended_ ? std::string_view() : std::string_view(message_->data, message_->len).substr(message_->cursor);
  }

  size_t take(std::span<char> out) {
    size_t done = 0;
    while (done < out.size() && !ended_) {
      const size_t count = pg_call([&] { return pending(); }).copy(&out[done], out.size() - done);
      message_->cursor += static_cast<int>(count);
      done += count;
    }
    taken_ += done;
    return done;
  }

  // Server-style.
  void spool() {
    spool_.open();
    spool_.append(head_);
    for (std::string_view bytes = pending(); !bytes.empty(); bytes = pending()) {
      spool_.append(bytes);
      message_->cursor = message_->len;
    }
  }

  StringInfo message_;
  bool ended_ = false;
  uint64_t taken_ = 0;
  std::string head_;
  TemporaryFile spool_;
};

class ClientOutput final : public Output {
 public:
  void write(std::string_view bytes) override {
    constexpr size_t kMessageSize = size_t{256} * 1024;
    for (size_t done = 0; done < bytes.size(); done += kMessageSize) {
      const std::string_view part = bytes.substr(done, kMessageSize);
      pg_call([&] { pq_putmessage(PqMsg_CopyData, part.data(), part.size()); });
      check_interrupts();
    }
  }

  void commit() override {
    pg_call([] { pq_putemptymessage(PqMsg_CopyDone); });
  }
};

}  // namespace

std::unique_ptr<Input> open_client_input(int columns) {
  pg_call([&] { announce_binary_copy(PqMsg_CopyInResponse, columns); });
  return std::make_unique<ClientInput>();
}

std::unique_ptr<Output> open_client_output(int columns) {
  pg_call([&] { announce_binary_copy(PqMsg_CopyOutResponse, columns); });
  return std::make_unique<ClientOutput>();
}

}  // namespace colonnade::interchange
