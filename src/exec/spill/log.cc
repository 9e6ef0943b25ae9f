#include "exec/spill/log.h"

#include <fcntl.h>

#include "exec/node/counters.h"
#include "pg/boundary.h"
#include "pg/injection_point.h"

extern "C" {
#include "commands/tablespace.h"
#include "utils/wait_event.h"
}

namespace colonnade::exec {
namespace {

// Both are server-style.
void write_fully(File file, const char* data, size_t size, uint64_t offset) {
  while (size > 0) {
    const ssize_t done = FileWrite(file, data, size, static_cast<off_t>(offset), WAIT_EVENT_BUFFILE_WRITE);
    if (done <= 0)
      ereport(ERROR, errcode_for_file_access(), errmsg("could not write to file \"%s\": %m", FilePathName(file)));
    data += done;
    offset += done;
    size -= done;
  }
}

void read_fully(File file, char* data, size_t size, uint64_t offset) {
  while (size > 0) {
    const ssize_t done = FileRead(file, data, size, static_cast<off_t>(offset), WAIT_EVENT_BUFFILE_READ);
    if (done <= 0)
      ereport(ERROR, errcode_for_file_access(), errmsg("could not read file \"%s\": %m", FilePathName(file)));
    data += done;
    offset += done;
    size -= done;
  }
}

}  // namespace

void Log::write_out() {
  size_t copied = 0;
  if (written_ < head_.size()) {
    copied = std::min(unwritten_.size(), head_.size() - written_);
    std::copy_n(unwritten_.data(), copied, &head_[written_]);
  }
  if (const size_t rest = unwritten_.size() - copied; rest > 0) {
    pg_call([&, out = file(true)] {
      write_fully(out, unwritten_.data() + copied, rest, written_ + copied - head_.size());
    });
    count(*node_, Counter::kSpilledBytes, rest);
  }
  written_ += unwritten_.size();
  if (unwritten_.size() > 2 * kWriteSize) unwritten_ = {};
  unwritten_.clear();
}

void Log::finish_writing() {
  if (files_ == nullptr && written_ == 0 && unwritten_.size() <= memory_limit_) return;
  write_out();
  unwritten_ = {};
}

void Log::read(Link link, char* out) {
  if (files_ == nullptr && link.offset >= written_) {
    std::copy_n(&unwritten_[link.offset - written_], link.size, out);
    return;
  }
  size_t copied = 0;
  if (link.offset < head_.size()) {
    copied = std::min(link.size, head_.size() - link.offset);
    std::copy_n(&head_[link.offset], copied, out);
  }
  if (copied < link.size) read_file({link.offset + copied - head_.size(), link.size - copied}, out + copied);
}

void Log::read_file(Link link, char* out) {
  constexpr size_t kAhead = size_t{32} << 10;
  reads_in_order_ =
      std::exchange(end_of_last_read_, link.offset + link.size) == link.offset ? std::min(reads_in_order_, 2) + 1 : 0;
  const auto is_at_hand = [&] {
    return link.offset >= start_of_ahead_ && end_of_last_read_ <= start_of_ahead_ + ahead_.size();
  };
  if (!is_at_hand() && reads_in_order_ >= 2 && link.size <= kAhead / 4) {
    pg::fast_path("log read ahead");
    ahead_.clear();
    start_of_ahead_ = link.offset;
    const ssize_t done = pg_call([&, in = file(false), place = ahead_.extend(kAhead)] {
      return FileRead(in, place, kAhead, static_cast<off_t>(link.offset), WAIT_EVENT_BUFFILE_READ);
    });
    ahead_.truncate(std::max<ssize_t>(done, 0));
  }
  if (is_at_hand()) {
    std::copy_n(&ahead_[link.offset - start_of_ahead_], link.size, out);
  } else {
    pg_call([&, in = file(false)] { read_fully(in, out, link.size, link.offset); });
  }
}

File Log::file(bool create) {
  if (file_ > 0) return file_;
  pg_call([&] {
    if (files_ == nullptr) {
      PrepareTempTablespaces();
      file_ = OpenTemporaryFile(false);
    } else {
      file_ = create ? FileSetCreate(files_, name_.c_str()) : FileSetOpen(files_, name_.c_str(), O_RDONLY);
    }
    if (file_ <= 0)
      ereport(ERROR, errcode_for_file_access(), errmsg("could not open temporary file \"%s\": %m", name_.c_str()));
  });
  return file_;
}

void Log::close() {
  if (file_ > 0) pg_call([this] { FileClose(std::exchange(file_, 0)); });
  written_ = 0;
  unwritten_ = {};
  ahead_ = {};
}

}  // namespace colonnade::exec
