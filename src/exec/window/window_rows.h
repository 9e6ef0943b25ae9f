#pragma once

#include <map>

#include "exec/sort/sorter.h"
#include "exec/window/block_cache.h"

namespace colonnade::exec {

// For each of some rows, a stretch of positions. Neither the beginnings nor the ends ever go back.
struct Stretches {
  const int64_t* begins = nullptr;
  const int64_t* ends = nullptr;
};

// Where the rows that tie in some leading keys begin: a bit for each row.
class TieStarts {
 public:
  void clear();
  // `ties` says in how many keys each row ties with the one before.
  void append(const uint8_t* ties, uint32_t count, uint8_t keys);

  bool has(int64_t position) const { return (bits_[position / 64] >> position % 64 & 1) != 0; }
  // The first after a position, or else the number of rows.
  int64_t after(int64_t position) const;
  // Of the rows that each of these ties with. The blocks must come in their order.
  Stretches around(int64_t first, uint32_t count, Arena& arena);

 private:
  GrowingArray<uint64_t> bits_;
  int64_t size_ = 0;
  int64_t last_begin_ = 0;
  int64_t last_end_ = 0;
};

// Whole partitions of a window, sorted, which can be read by position. They stay in the sorter if it holds them all,
// and otherwise go to a spool, a block to a chunk.
class WindowRows {
 public:
  class Picked;

  WindowRows(PlanState& node, Sorter& sorter) : sorter_(sorter), spool_(node) {}

  // Before the first load().
  TieStarts& starts_of(int keys) { return starts_[keys]; }
  // Takes the sorter's rows.
  void load();
  void clear();

  int64_t size() const { return size_; }
  // A block has 2 to this power of rows, except for the last.
  int block_bits() const { return block_bits_; }
  uint32_t rows_in(int64_t block) const { return std::min(size_ - (block << block_bits_), int64_t{1} << block_bits_); }

 private:
  void spool_blocks(RowStore& rows, bool is_last);
  Vector read_spooled(int column, std::span<const int64_t> positions, Arena& arena);

  Sorter& sorter_;
  std::map<int, TieStarts> starts_;
  int64_t size_ = 0;
  int block_bits_ = 0;
  Spool spool_;
  BlockCache<ChunkBatch> chunks_;
};

// Some of those rows, as a batch.
class WindowRows::Picked final : public Batch {
 public:
  Batch& at(WindowRows& rows, std::span<const int64_t> positions, Arena& arena);
  Batch& block(WindowRows& rows, int64_t block, Arena& arena);

 private:
  Vector fetch(int index, Rows rows, Arena& arena) override;

  WindowRows* rows_ = nullptr;
  const int64_t* positions_ = nullptr;
  RowStore::Selected in_memory_;
};

}  // namespace colonnade::exec
