#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "exec/spill/chunk.h"
#include "exec/spill/log.h"

extern "C" {
#include "port/atomics.h"
}

namespace colonnade::exec {

// Rows split by their hashes, to be read back a partition at a time. It takes what an operator has no room for, and it
// is how the processes of a parallel plan exchange rows.
//
// Each process appends chunks to a log of its own, and at the end a directory for each partition. A process's rows in
// one partition keep their order.
class PartitionStore {
 public:
  static constexpr int kPartitionBits = 6;
  static constexpr uint32_t kPartitions = 1U << kPartitionBits;
  // A partition that is still too large is split by the next bits of the hash, this many times in all.
  static constexpr int kLevels = 4;

  class Shared;
  class Reader;

  // For this process alone. `node` gets the count of bytes spilled.
  PartitionStore(PlanState& node, int level, size_t memory_limit = 0);
  PartitionStore(PlanState& node, Shared& shared, FileSet& files);

  int level() const { return level_; }

  // Gives the columns of some entries, which are numbered as the hashes are. It may take fewer than it is offered.
  using Columns = std::function<std::span<const Vector>(std::span<const uint32_t>& entries, Arena& arena)>;
  void write(std::span<const uint32_t> hashes, const Columns& columns);
  // Where a chunk is.
  struct Place {
    Log::Link link;
    uint32_t writer;
  };
  // Writes one chunk.
  void append(uint32_t partition, std::span<const Vector> columns, uint32_t rows);
  // One that is found only by its place. Its rows count as the first partition's.
  Place append_unlisted(std::span<const Vector> columns, uint32_t rows);
  // Notes what the rows took in memory.
  void add_weight(size_t bytes) { own_.weight += bytes; }
  // Every writer must call this before anyone reads. It may leave a note for the readers.
  void finish_writing(std::span<const std::byte> note = {});

  // Those of all writers, one after the other.
  template <class T>
  std::vector<T> notes() {
    std::vector<T> all;
    for (size_t writer = 0; writer < logs_.size(); ++writer) read_list(writer, contents_of(writer).note, all);
    return all;
  }
  void read(const Place& place, ChunkBatch& batch);

  uint64_t rows_in(uint32_t partition) const;
  uint64_t rows() const;
  uint64_t weight() const;
  // A partition that no process has claimed yet.
  std::optional<uint32_t> claim();
  void close();

 private:
  // Of one writer's log.
  struct Contents {
    std::array<Log::Link, kPartitions> directories;
    std::array<uint64_t, kPartitions> rows{};
    uint64_t weight = 0;
    Log::Link note;
  };

  const Contents& contents_of(size_t writer) const;
  Log::Link append_chunk(uint32_t partition, std::span<const Vector> columns, uint32_t rows);
  Log::Link append_record(std::span<const std::byte> bytes);
  // Adds a record's items to a list.
  template <class T>
  void read_list(size_t writer, Log::Link record, std::vector<T>& list) {
    const size_t before = list.size();
    list.resize(before + record.size / sizeof(T));
    if (record.size > 0) logs_[writer].read(record, reinterpret_cast<char*>(&list[before]));
  }

  PlanState& node_;
  int level_ = 0;
  Shared* shared_ = nullptr;
  int writer_ = 0;
  std::vector<Log> logs_;  // By writer.
  Contents own_;
  std::array<std::vector<Log::Link>, kPartitions> chunks_;  // Until the directories are written.
  uint32_t next_partition_ = 0;
  Arena arena_;
};

// The part in shared memory. It is followed by each writer's contents and the start of its log.
class PartitionStore::Shared {
 public:
  static size_t size(int writers, size_t log_bytes) {
    return sizeof(Shared) + writers * (sizeof(Contents) + log_bytes);
  }

  // `id` tells the stores of a file set apart. `log_bytes` is a multiple of 8.
  Shared(int id, int writers, size_t log_bytes);

  void reset();
  size_t size() const { return size(writers_, log_bytes_); }

 private:
  friend class PartitionStore;

  Contents& contents(int writer) {
    return *reinterpret_cast<Contents*>(reinterpret_cast<char*>(this) + size(writer, log_bytes_));
  }
  std::span<char> log(int writer) { return {reinterpret_cast<char*>(&contents(writer) + 1), log_bytes_}; }

  pg_atomic_uint32 next_partition_;
  int id_;
  int writers_;
  size_t log_bytes_;
};

class PartitionStore::Reader final : public BatchSource {
 public:
  // So many partitions, one after the other.
  void open(PartitionStore& store, uint32_t partition, uint32_t count = 1);
  ChunkBatch* next() override;

 private:
  PartitionStore* store_ = nullptr;
  // These count the directories: all writers' for one partition, then for the next.
  size_t next_directory_ = 0;
  size_t end_directory_ = 0;
  uint32_t writer_ = 0;
  std::vector<Log::Link> chunks_;
  size_t next_chunk_ = 0;
  ChunkBatch batch_;
};

}  // namespace colonnade::exec
