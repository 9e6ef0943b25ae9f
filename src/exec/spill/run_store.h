#pragma once

#include <memory>
#include <vector>

#include "exec/spill/partition_store.h"
#include "vector/row_store.h"

namespace colonnade::exec {

// Rows with an integer key, in chunks whose least and greatest keys are known. The rows within a range of keys can so
// be read without most others. Like a PartitionStore, whose logs it uses, it may be written by several processes.
//
// Rows that come in the order of their keys are written as they come. If it `sorts`, the others are sorted first, a
// memoryful at a time.
class RunStore {
 public:
  class Reader;

  // `rows` is empty, and says which of `width` columns to keep. The keys are one of those, or else `key_column` is
  // `width`.
  RunStore(std::unique_ptr<PartitionStore> store, RowStore rows, int width, int key_column, size_t memory_limit,
           bool sorts);

  // It takes the words of NULL keys as they are.
  void add(Batch& batch, const int64_t* keys);
  // Every writer must call this before anyone calls start_reading().
  void finish_writing();
  void start_reading();

  PartitionStore& store() { return *store_; }
  // A reader's batches have this column too, which numbers the store's rows from 0, alike in all processes.
  int number_column() const { return width_ + 1; }

  // One for each row.
  Vector all_keys(Arena& arena);

  // Of the chunks that reach into a range.
  struct Extent {
    size_t chunks = 0;
    uint64_t rows = 0;
    uint64_t bytes = 0;
    size_t chunks_tested = 0;
  };
  Extent extent_of(Bounds keys) const;
  // The greatest key up to which at most so many more chunks begin.
  int64_t reach_from(int64_t key, size_t chunks) const;
  // Of the keys of a typical chunk. It shows how much the runs overlap.
  Extent usual_extent() const;

 private:
  struct Chunk {
    PartitionStore::Place place;
    uint32_t rows;
    Bounds keys;
    int64_t greatest_so_far;
    uint64_t first_row;
  };

  void write_out();
  void write(std::span<const uint32_t> entries, Arena& arena);
  // It may have others too.
  std::span<const Chunk> chunks_around(Bounds keys) const;

  std::unique_ptr<PartitionStore> store_;
  RowStore rows_;
  GrowingArray<int64_t> keys_;
  int width_;
  int key_column_;
  size_t memory_limit_;
  bool sorts_;
  Bounds bounds_;              // Of `keys_`, if it sorts.
  bool is_ascending_ = true;   // Of `keys_`.
  std::vector<Chunk> chunks_;  // This writer's, and then those of all, by their least keys.
};

class RunStore::Reader final : public BatchSource, private Batch {
 public:
  static constexpr Bounds kAllKeys{INT64_MIN, INT64_MAX};

  // With a filter, it gives the rows that that picks from the chunks that reach into `keys`.
  using Filter = std::function<Rows(const Vector& keys, uint64_t first_number, Arena& arena)>;
  void open(RunStore& runs, Bounds keys = kAllKeys, Filter filter = {});
  // Each row comes to one of the processes that call this. It works once for a store.
  void open_share(RunStore& runs, Filter filter = {});
  Batch* next() override;

 private:
  bool claim_chunks();
  Rows wanted_rows(const Chunk& chunk);
  Vector fetch(int index, Rows rows, Arena& arena) override;

  RunStore* runs_ = nullptr;
  std::span<const Chunk> chunks_;
  Bounds keys_;
  Filter filter_;
  bool claims_ = false;
  ChunkBatch chunk_;
  uint64_t first_row_ = 0;
  Rows rows_;
};

}  // namespace colonnade::exec
