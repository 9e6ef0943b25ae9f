#include "exec/spill/spool.h"

#include "exec/node/counters.h"
#include "exec/spill/chunk.h"
#include "pg/boundary.h"

namespace colonnade::exec {

void Spool::append(std::span<const Vector> columns, uint32_t rows) {
  arena_.reset();
  chunk_.clear();
  write_chunk(columns, rows, chunk_, arena_);
  const uint64_t size = chunk_.size();
  pg_call([&] {
    MemoryContext outer = MemoryContextSwitchTo(node_.state->es_query_cxt);
    if (file_ == nullptr) file_ = BufFileCreateTemp(false);
    MemoryContextSwitchTo(outer);
    BufFileWrite(file_, &size, sizeof size);
    BufFileWrite(file_, chunk_.data(), size);
  });
  count(node_, Counter::kSpilledBytes, size);
}

void Spool::rewind() {
  pg_call([this] {
    if (file_ != nullptr && BufFileSeek(file_, 0, 0, SEEK_SET) != 0)
      ereport(ERROR, errcode_for_file_access(), errmsg("could not rewind a temporary file"));
  });
}

Batch* Spool::next() {
  check_interrupts();
  uint64_t size = 0;
  if (empty() || pg_call([&] { return BufFileReadMaybeEOF(file_, &size, sizeof size, true); }) == 0) return nullptr;
  chunk_.clear();
  pg_call([&, bytes = chunk_.extend(size)] { BufFileReadExact(file_, bytes, size); });
  arena_.reset();
  return &read_chunk({chunk_.begin(), chunk_.end()}, batch_, arena_);
}

void Spool::close() {
  if (!empty()) pg_call([this] { BufFileClose(std::exchange(file_, nullptr)); });
}

}  // namespace colonnade::exec
