#pragma once

#include "exec/spill/chunk.h"
#include "exec/spill/log.h"

namespace colonnade::exec {

// Batches that are kept as chunks, to be read back any number of times.
class Spool {
 public:
  class Reader;

  // Past `memory_limit` they go to a temporary file. `node` gets the count of bytes spilled.
  explicit Spool(PlanState& node, size_t memory_limit = 0) : log_(node, memory_limit) {}

  bool empty() const { return chunks_.empty(); }
  size_t chunk_count() const { return chunks_.size(); }
  // Makes one chunk, unless that would be too large.
  void append(std::span<const Vector> columns, uint32_t rows);
  void append_chunk(std::span<const Vector> columns, uint32_t rows);
  Batch& read(size_t chunk, ChunkBatch& batch);
  void clear();

 private:
  Log log_;
  GrowingArray<Log::Link> chunks_;
  Arena arena_;
};

// Reads them in their order, also those that come later.
class Spool::Reader final : public BatchSource {
 public:
  explicit Reader(Spool& spool) : spool_(spool) {}

  void rewind() { next_ = 0; }
  Batch* next() override { return next_ == spool_.chunk_count() ? nullptr : &spool_.read(next_++, batch_); }

 private:
  Spool& spool_;
  size_t next_ = 0;
  ChunkBatch batch_;
};

}  // namespace colonnade::exec
