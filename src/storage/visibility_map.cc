#include "storage/visibility_map.h"

extern "C" {
#include "access/visibilitymap.h"
}

namespace colonnade::storage {
namespace {

uint8_t* map_byte(Buffer page, BlockNumber block) {
  return reinterpret_cast<uint8_t*>(PageGetContents(BufferGetPage(page))) +
         block % kBlocksPerMapPage / kBlocksPerMapByte;
}

uint8_t in_place(uint8_t bits, BlockNumber block) { return bits << (block % kBlocksPerMapByte * BITS_PER_HEAPBLOCK); }

// Extends the map if it seems short: another backend may have, and its message may not have reached us.
Buffer pin_map_page(Relation table, BlockNumber block) {
  Buffer page = InvalidBuffer;
  visibilitymap_pin(table, block, &page);
  return page;
}

}  // namespace

void MapClearing::prepare(RowNumber row, uint8_t bits) {
  const BlockNumber block = block_of(row);
  const Buffer page = pin_map_page(table_, block);
  const bool is_set = (*map_byte(page, block) & in_place(bits, block)) != 0;
  const bool already_locked = count_ > 0 && clearings_[0].page == page;
  if (is_set) clearings_[count_++] = {page, block, bits};
  if (is_set && !already_locked) {
    LockBuffer(page, BUFFER_LOCK_EXCLUSIVE);
  } else {
    ReleaseBuffer(page);
  }
}

void MapClearing::apply(PageChange& change) const {
  for (const Clearing& clearing : std::span(clearings_).first(count_)) {
    const uint8_t& byte = *map_byte(clearing.page, clearing.block);
    change.set(clearing.page, byte, uint8_t(byte & ~in_place(clearing.bits, clearing.block)));
  }
}

void MapClearing::release() {
  if (count_ > 0) UnlockReleaseBuffer(clearings_[0].page);
  if (count_ > 1 && clearings_[1].page != clearings_[0].page) UnlockReleaseBuffer(clearings_[1].page);
  count_ = 0;
}

// Needs no conflict horizon: the rows were frozen before, and that record carried one.
void set_map_bits(Relation table, BlockNumber first, std::span<const uint8_t> bits) {
  if (bits.empty()) return;
  const Buffer page = pin_map_page(table, first);
  LockBuffer(page, BUFFER_LOCK_EXCLUSIVE);
  const uint8_t* stored = map_byte(page, first);
  const size_t length = map_byte(page, first + bits.size() - 1) - stored + 1;

  std::array<uint8_t, BLCKSZ> bytes;
  memcpy(bytes.data(), stored, length);
  for (BlockNumber block = first; const uint8_t block_bits : bits) {
    bytes[block / kBlocksPerMapByte - first / kBlocksPerMapByte] |= in_place(block_bits, block);
    ++block;
  }
  if (memcmp(bytes.data(), stored, length) != 0) {
    PageChange change(table);
    // CREATE DATABASE logs every page without its hole. A standby must not lack bits that its primary has: once they
    // changed roles, nothing would clear them.
    change.set(page, header_of(BufferGetPage(page))->pd_lower, LocationIndex{BLCKSZ});
    change.write(page, stored, bytes.data(), length);
    change.commit();
  }
  UnlockReleaseBuffer(page);
}

}  // namespace colonnade::storage
