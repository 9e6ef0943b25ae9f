#include "exec/spill/partition_store.h"

#include <fcntl.h>

#include <numeric>

#include "exec/node/counters.h"
#include "exec/spill/chunk.h"
#include "pg/boundary.h"

extern "C" {
#include "access/parallel.h"
#include "commands/tablespace.h"
#include "utils/wait_event.h"
}

namespace colonnade::exec {
namespace {

constexpr size_t kWriteSize = size_t{256} << 10;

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

PartitionStore::Shared::Shared(int id, int writers, size_t log_bytes)
    : id_(id), writers_(writers), log_bytes_(log_bytes) {
  reset();
}

void PartitionStore::Shared::reset() {
  pg_atomic_init_u32(&next_partition_, 0);
  for (int writer = 0; writer < writers_; ++writer) last(writer) = {};
}

PartitionStore::PartitionStore(PlanState& node, int level) : node_(node), level_(level), files_(1) {}

PartitionStore::PartitionStore(PlanState& node, Shared& shared, SharedFileSet& files)
    : node_(node), shared_(&shared), file_set_(&files), writer_(ParallelWorkerNumber + 1), files_(shared.writers_) {}

void PartitionStore::write(std::span<const uint32_t> hashes, const Columns& columns, uint32_t chunk_rows) {
  const auto partition_of = [shift = level_ * kPartitionBits](uint32_t hash) {
    return hash >> shift & (kPartitions - 1);
  };
  // A stretch of entries at a time, so that their columns stay in the processor's cache while they are dealt out.
  constexpr size_t kStretch = size_t{kPartitions} * kBatchRows * 7 / 8;
  GrowingArray<uint32_t> entries;
  entries.extend(std::min(kStretch, hashes.size()));
  for (size_t first = 0; first < hashes.size(); first += kStretch) {
    const std::span<const uint32_t> stretch = hashes.subspan(first, std::min(kStretch, hashes.size() - first));
    std::array<uint32_t, kPartitions> ends{};
    for (const uint32_t hash : stretch) ++ends[partition_of(hash)];
    std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), 0);
    for (size_t i = 0; i < stretch.size(); ++i) entries[ends[partition_of(stretch[i])]++] = first + i;

    uint32_t next = 0;
    for (uint32_t partition = 0; partition < kPartitions; ++partition) {
      while (next < ends[partition]) {
        check_interrupts();
        const uint32_t rows = std::min(chunk_rows, ends[partition] - next);
        arena_.reset();
        append_chunk(partition, columns({&entries[std::exchange(next, next + rows)], rows}, arena_), rows);
      }
    }
  }
}

void PartitionStore::append_chunk(uint32_t partition, std::span<const Vector> columns, uint32_t rows) {
  const size_t start = unwritten_.size();
  unwritten_.append(reinterpret_cast<const char*>(&last_[partition]), sizeof(Link));
  write_chunk(columns, rows, unwritten_, arena_);
  last_[partition] = {written_ + start, unwritten_.size() - start};
  if (unwritten_.size() >= kWriteSize) write_out();
}

void PartitionStore::write_out() {
  const size_t in_memory = shared_ == nullptr ? 0 : shared_->log_bytes_;
  size_t copied = 0;
  if (written_ < in_memory) {
    copied = std::min(unwritten_.size(), in_memory - written_);
    std::copy_n(unwritten_.data(), copied, shared_->log(writer_) + written_);
  }
  if (const size_t rest = unwritten_.size() - copied; rest > 0) {
    const File file = file_of(writer_, true);
    pg_call([&] { write_fully(file, unwritten_.data() + copied, rest, written_ + copied - in_memory); });
    count(node_, Counter::kSpilledBytes, rest);
  }
  written_ += unwritten_.size();
  unwritten_.clear();
}

void PartitionStore::finish_writing() {
  write_out();
  if (shared_ != nullptr) shared_->last(writer_) = last_;
  unwritten_ = {};
  arena_ = {};
}

void PartitionStore::read(int writer, Link link, char* out) {
  const size_t in_memory = shared_ == nullptr ? 0 : shared_->log_bytes_;
  size_t copied = 0;
  if (link.offset < in_memory) {
    copied = std::min(link.size, in_memory - link.offset);
    std::copy_n(shared_->log(writer) + link.offset, copied, out);
  }
  if (copied == link.size) return;
  const File file = file_of(writer, false);
  pg_call([&] { read_fully(file, out + copied, link.size - copied, link.offset + copied - in_memory); });
}

File PartitionStore::file_of(int writer, bool create) {
  File& file = files_[writer];
  if (file > 0) return file;
  const std::string name = shared_ == nullptr ? "" : std::to_string(shared_->id_) + "." + std::to_string(writer);
  pg_call([&] {
    if (shared_ == nullptr) {
      PrepareTempTablespaces();
      file = OpenTemporaryFile(false);
    } else {
      file = create ? FileSetCreate(&file_set_->fs, name.c_str()) : FileSetOpen(&file_set_->fs, name.c_str(), O_RDONLY);
    }
    if (file <= 0)
      ereport(ERROR, errcode_for_file_access(), errmsg("could not open temporary file \"%s\": %m", name.c_str()));
  });
  return file;
}

std::optional<uint32_t> PartitionStore::claim() {
  const uint32_t partition =
      shared_ == nullptr ? next_partition_++ : pg_atomic_fetch_add_u32(&shared_->next_partition_, 1);
  return partition < kPartitions ? std::optional(partition) : std::nullopt;
}

void PartitionStore::close() {
  for (File& file : files_) {
    if (file > 0) pg_call([&] { FileClose(std::exchange(file, 0)); });
  }
}

void PartitionStore::Reader::open(PartitionStore& store, uint32_t partition) {
  store_ = &store;
  partition_ = partition;
  writer_ = -1;
  link_ = {};
}

Batch* PartitionStore::Reader::next() {
  check_interrupts();
  while (link_.size == 0) {
    if (writer_ + 1 == static_cast<int>(store_->files_.size())) return nullptr;
    ++writer_;
    link_ = (store_->shared_ == nullptr ? store_->last_ : store_->shared_->last(writer_))[partition_];
  }
  chunk_.clear();
  store_->read(writer_, link_, chunk_.extend(link_.size));
  std::memcpy(&link_, chunk_.data(), sizeof link_);
  arena_.reset();
  return &read_chunk({chunk_.begin() + sizeof link_, chunk_.end()}, batch_, arena_);
}

}  // namespace colonnade::exec
