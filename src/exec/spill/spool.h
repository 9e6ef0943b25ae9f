// Batches that are kept in a temporary file, to be read back in their order any number of times.
//
// Layout: for each batch, [size: 8 bytes][chunk].
#pragma once

#include <span>

#include "vector/batch.h"

extern "C" {
#include "nodes/execnodes.h"
#include "storage/buffile.h"
}

namespace colonnade::exec {

class Spool final : public BatchSource {
 public:
  // `node` gets the count of bytes spilled.
  explicit Spool(PlanState& node) : node_(node) {}

  bool empty() const { return file_ == nullptr; }
  // Not after a rewind().
  void append(std::span<const Vector> columns, uint32_t rows);
  void rewind();
  Batch* next() override;
  // Leaves it empty.
  void close();

 private:
  PlanState& node_;
  BufFile* file_ = nullptr;
  GrowingArray<char> chunk_;
  ReadyBatch batch_;
  Arena arena_;
};

}  // namespace colonnade::exec
