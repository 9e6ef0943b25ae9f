#include "exec/spill/spool.h"

#include "pg/boundary.h"

namespace colonnade::exec {

void Spool::append(std::span<const Vector> columns, uint32_t rows) {
  for (uint32_t first = 0, count = 0; first < rows; first += count) {
    count = rows_for_chunk(columns, first, rows);
    if (count == rows) return append_chunk(columns, rows);
    Arena arena;
    const std::span part(arena.array<Vector>(columns.size()), columns.size());
    for (size_t i = 0; i < part.size(); ++i)
      part[i] = columns[i].size == 0 ? Vector{} : gather(columns[i], consecutive(first, count, arena), arena);
    append_chunk(part, count);
  }
}

void Spool::append_chunk(std::span<const Vector> columns, uint32_t rows) {
  arena_.reset();
  const Log::Link link = log_.append([&](GrowingArray<char>& out) { write_chunk(columns, rows, out, arena_); });
  *chunks_.extend(1) = link;
}

Batch& Spool::read(size_t chunk, ChunkBatch& batch) {
  check_interrupts();
  log_.read(chunks_[chunk], batch.prepare(chunks_[chunk].size));
  return batch.read();
}

void Spool::clear() {
  log_.close();
  chunks_.clear();
}

}  // namespace colonnade::exec
