#include <array>
#include <cstdint>

#include "pg/injection_point.h"
#include "storage/page_pin.h"

extern "C" {
#include "pgstat.h"
#include "storage/buf_internals.h"
#include "storage/bufmgr.h"
}

namespace colonnade::storage {
namespace {

// Only a guess, which the server checks against the buffer's tag.
struct LastSeen {
  Buffer buffer;
  uint16_t key_bits;
  uint16_t uses;
};

// The shortcut doesn't tell the buffer pool that a page is in use, so some pins go the long way.
constexpr uint16_t kUsesPerLookup = 8;

std::array<LastSeen, 8192> last_seen;

// The page's place in that array, and the rest of its key.
std::pair<LastSeen&, uint16_t> entry_for(Relation table, BlockNumber block) {
  constexpr uint32_t kSpread = 0x9e3779b1;
  const uint32_t key = table->rd_locator.relNumber * kSpread + block;
  return {last_seen[key % last_seen.size()], key / last_seen.size()};
}

// Pages that were read or written one after the other mostly lie in buffers that follow each other too.
int64_t last_buffer_less_block = 0;

// With no lock, so the answer may be out of date.
bool holds_used_page(int64_t buffer, const BufferTag& page) {
  constexpr uint32_t kLeastUses = 2;
  if (buffer < 1 || buffer > NBuffers) return false;
  BufferDesc* descriptor = GetBufferDescriptor(buffer - 1);
  const uint32_t state = pg_atomic_read_u32(&descriptor->state);
  return (state & BM_VALID) != 0 && BUF_STATE_GET_USAGECOUNT(state) >= kLeastUses &&
         BufferTagsEqual(&descriptor->tag, &page);
}

}  // namespace

bool is_at_hand(Relation table, BlockNumber block) {
  if (RelationUsesLocalBuffers(table)) return false;
  BufferTag page;
  InitBufferTag(&page, &table->rd_locator, MAIN_FORKNUM, block);
  const auto [seen, key_bits] = entry_for(table, block);
  for (const int64_t guess : {block + last_buffer_less_block, int64_t{seen.buffer}}) {
    if (!holds_used_page(guess, page)) continue;
    seen = {static_cast<Buffer>(guess), key_bits, 0};
    return true;
  }
  return false;
}

Buffer pin_page(Relation table, BlockNumber block) {
  pg::injection_point("page read");
  if (RelationUsesLocalBuffers(table)) return ReadBuffer(table, block);

  const auto [seen, key_bits] = entry_for(table, block);
  // Every caller checks the page's header, whose cache miss can overlap with that of the buffer's descriptor.
  if (seen.buffer != InvalidBuffer) __builtin_prefetch(BufferGetPage(seen.buffer));
  if (seen.buffer != InvalidBuffer && seen.key_bits == key_bits && ++seen.uses < kUsesPerLookup &&
      ReadRecentBuffer(table->rd_locator, MAIN_FORKNUM, block, seen.buffer)) {
    pgstat_count_buffer_read(table);
    pgstat_count_buffer_hit(table);
    return seen.buffer;
  }
  seen = {ReadBuffer(table, block), key_bits, 0};
  return seen.buffer;
}

const char* likely_page(Relation table, BlockNumber block) {
  const Buffer buffer = entry_for(table, block).first.buffer;
  return buffer == InvalidBuffer ? nullptr : BufferGetPage(buffer);
}

void remember_buffer(Relation table, Buffer buffer) {
  if (BufferIsLocal(buffer)) return;
  const BlockNumber block = BufferGetBlockNumber(buffer);
  last_buffer_less_block = int64_t{buffer} - block;
  const auto [seen, key_bits] = entry_for(table, block);
  seen = {buffer, key_bits, 0};
}

}  // namespace colonnade::storage
