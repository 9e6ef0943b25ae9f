// The pages of a rollup. README.md says why they need so little care. Server-style.
#pragma once

#include <span>

#include "pg/memory.h"
#include "storage/row_number.h"

extern "C" {
#include "storage/buf.h"
#include "utils/rel.h"
}

namespace colonnade::rollup {

// Describes a partial. Stored on disk.
struct Entry {
  storage::RowNumber base;  // These three are the row group's.
  uint32_t serial;
  uint32_t rows;
  uint32_t fingerprint;
  uint32_t rows_in_cells;
  uint32_t cells;  // 0 for a group that is not worth a partial, and has no pages.
  uint32_t cell_bytes;
  uint32_t bytes;  // The cells, and then the rows' cells. Each has the form of a row group.
  BlockNumber first_block;
  uint64_t optional_parts;
  uint64_t id;
};

inline constexpr uint32_t kMostPartialBytes = 8'000'000;

void create_store(Relation index, ForkNumber fork);
// In the order of their groups.
pg::Array<Entry> list_partials(Relation index);
// Sets the entry's size, place and id.
void add_partial(Relation index, Entry entry, std::span<const uint8_t> bytes);
void remove_partial(Relation index, const Entry& entry);
// Copies the bytes at `offset`. False if the partial is gone.
bool read_partial(Relation index, const Entry& entry, uint32_t offset, std::span<uint8_t> out);

// Frees the pages that no entry has, but for those of groups that are still being loaded. Returns how many are free.
BlockNumber sweep_pages(Relation index, std::span<const storage::RowRange> loading, BufferAccessStrategy ring);

}  // namespace colonnade::rollup
