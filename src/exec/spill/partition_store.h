#pragma once

#include <array>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "vector/batch.h"

extern "C" {
#include "nodes/execnodes.h"
#include "port/atomics.h"
#include "storage/sharedfileset.h"
}

namespace colonnade::exec {

// Rows split by their hashes, to be read back a partition at a time. It takes what a hash table has no room for, and
// it is how the processes of a parallel plan exchange groups.
//
// Each process appends chunks to a log of its own, in which a chunk links to the previous one of its partition. A
// shared log begins in shared memory, so that few groups need no file.
class PartitionStore {
 public:
  static constexpr int kPartitionBits = 6;
  static constexpr uint32_t kPartitions = 1U << kPartitionBits;
  // A partition that is still too large is split by the next bits of the hash, this many times in all.
  static constexpr int kLevels = 4;

  class Shared;
  class Reader;

  // For this process alone. `node` gets the count of bytes spilled.
  PartitionStore(PlanState& node, int level);
  PartitionStore(PlanState& node, Shared& shared, SharedFileSet& files);

  int level() const { return level_; }

  // Gives the columns of some entries, which are numbered as the hashes are.
  using Columns = std::function<std::span<const Vector>(std::span<const uint32_t> entries, Arena& arena)>;
  void write(std::span<const uint32_t> hashes, const Columns& columns, uint32_t chunk_rows = kBatchRows);
  // Every writer must call this before anyone reads.
  void finish_writing();

  // A partition that no process has claimed yet.
  std::optional<uint32_t> claim();
  void close();

 private:
  struct Link {
    uint64_t offset = 0;
    uint64_t size = 0;  // 0 for no chunk.
  };
  using Links = std::array<Link, kPartitions>;

  void append_chunk(uint32_t partition, std::span<const Vector> columns, uint32_t rows);
  void write_out();
  void read(int writer, Link link, char* out);
  File file_of(int writer, bool create);

  PlanState& node_;
  int level_ = 0;
  Shared* shared_ = nullptr;
  SharedFileSet* file_set_ = nullptr;
  int writer_ = 0;
  std::vector<File> files_;  // By writer. 0 until opened.
  Links last_;
  uint64_t written_ = 0;
  GrowingArray<char> unwritten_;
  uint32_t next_partition_ = 0;
  Arena arena_;
};

// The part in shared memory. It is followed by each writer's links and the start of its log.
class PartitionStore::Shared {
 public:
  static size_t size(int writers, size_t log_bytes) { return sizeof(Shared) + writers * (sizeof(Links) + log_bytes); }

  // `id` tells the stores of a file set apart. `log_bytes` is a multiple of 8.
  Shared(int id, int writers, size_t log_bytes);
  void reset();
  size_t size() const { return size(writers_, log_bytes_); }

 private:
  friend class PartitionStore;

  Links& last(int writer) {
    return *reinterpret_cast<Links*>(reinterpret_cast<char*>(this) + size(writer, log_bytes_));
  }
  char* log(int writer) { return reinterpret_cast<char*>(&last(writer) + 1); }

  pg_atomic_uint32 next_partition_;
  int id_;
  int writers_;
  size_t log_bytes_;
};

class PartitionStore::Reader final : public BatchSource {
 public:
  void open(PartitionStore& store, uint32_t partition);
  Batch* next() override;

 private:
  PartitionStore* store_ = nullptr;
  uint32_t partition_ = 0;
  int writer_ = 0;
  Link link_;
  GrowingArray<char> chunk_;
  ReadyBatch batch_;
  Arena arena_;
};

}  // namespace colonnade::exec
