// A chunk is a batch as bytes, for another process or for later.
//
// Layout: [ChunkHeader], then for each column [ColumnHeader][nulls][opaque][display scales][words], where a column
// of bytes has lengths for words, followed by the bytes. Words are stored as narrow offsets from their minimum,
// counted in any step that they have in common.
#pragma once

#include <span>

#include "vector/batch.h"

namespace colonnade::exec {

// A column of size 0 is left out, and must not be read.
void write_chunk(std::span<const Vector> columns, uint32_t rows, GrowingArray<char>& out, Arena& scratch);
// How many rows, from `first` on, make a chunk that is not too large. Rows may share long values that it would repeat.
uint32_t rows_for_chunk(std::span<const Vector> columns, uint32_t first, uint32_t rows);

class ChunkBatch final : public Batch {
 public:
  // Where to put the next chunk. The last one ends here.
  char* prepare(size_t bytes);
  Batch& read();
  bool has_column(int index) const;

 private:
  Vector fetch(int index, Rows rows, Arena& arena) override;

  GrowingArray<char> bytes_;
  std::span<const char*> columns_;
  Arena arena_;
};

}  // namespace colonnade::exec
