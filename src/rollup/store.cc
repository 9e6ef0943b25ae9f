#include "rollup/store.h"

#include <algorithm>

#include "codec/bytes.h"
#include "pg/injection_point.h"

extern "C" {
#include "access/generic_xlog.h"
#include "access/xloginsert.h"
#include "commands/vacuum.h"
#include "common/pg_prng.h"
#include "storage/bufmgr.h"
#include "storage/indexfsm.h"
}

namespace colonnade::rollup {
namespace {

constexpr BlockNumber kFirstListBlock = 0;
constexpr uint16_t kVersion = 1;

// Stored on disk: never renumbered or reused.
enum class PageKind : uint16_t { kFree = 1, kList, kPartial };

// The special space of each page. Its contents end at pd_lower.
struct Trailer {
  uint64_t id;  // These two are a partial's.
  storage::RowNumber base;
  BlockNumber next;  // A list's. It is 0 at the end.
  uint16_t version;
  PageKind kind;
};

constexpr uint32_t kContentsBytes = BLCKSZ - MAXALIGN(SizeOfPageHeaderData) - sizeof(Trailer);
static_assert(kMostPartialBytes / (kContentsBytes - sizeof(BlockNumber)) < kContentsBytes / sizeof(BlockNumber));

Trailer& trailer_of(Page page) { return *reinterpret_cast<Trailer*>(page + BLCKSZ - sizeof(Trailer)); }
void set_length(Page page, size_t bytes) {
  reinterpret_cast<PageHeader>(page)->pd_lower = MAXALIGN(SizeOfPageHeaderData) + bytes;
}
std::span<Entry> entries_of(Page page) {
  const size_t bytes = reinterpret_cast<PageHeader>(page)->pd_lower - MAXALIGN(SizeOfPageHeaderData);
  return {reinterpret_cast<Entry*>(PageGetContents(page)), std::min<size_t>(bytes, kContentsBytes) / sizeof(Entry)};
}

void format_page(Page page, Trailer trailer) {
  PageInit(page, BLCKSZ, sizeof trailer);
  trailer.version = kVersion;
  trailer_of(page) = trailer;
}

Buffer lock_page(Relation index, BlockNumber block, int mode, BufferAccessStrategy ring = nullptr) {
  const Buffer buffer = ReadBufferExtended(index, MAIN_FORKNUM, block, RBM_NORMAL, ring);
  LockBuffer(buffer, mode);
  return buffer;
}

Buffer lock_list_page(Relation index, BlockNumber block, int mode) {
  CHECK_FOR_INTERRUPTS();
  const Buffer buffer = lock_page(index, block, mode);
  if (const Trailer& trailer = trailer_of(BufferGetPage(buffer));
      trailer.kind != PageKind::kList || trailer.version != kVersion) {
    ereport(ERROR, errcode(ERRCODE_INDEX_CORRUPTED),
            errmsg("page %u of rollup \"%s\" is damaged, or of another version", block, RelationGetRelationName(index)),
            errhint("REINDEX it."));
  }
  return buffer;
}

bool is_free(Page page) { return PageIsNew(page) || trailer_of(page).kind == PageKind::kFree; }

// The free space map may be out of date, and may even name the page that the caller holds.
Buffer lock_free_page(Relation index) {
  for (BlockNumber block = 0; BlockNumberIsValid(block = GetFreeIndexPage(index));) {
    const Buffer buffer = ReadBuffer(index, block);
    const bool is_locked = ConditionalLockBuffer(buffer);
    if (is_locked && block != kFirstListBlock && is_free(BufferGetPage(buffer))) return buffer;
    is_locked ? UnlockReleaseBuffer(buffer) : ReleaseBuffer(buffer);
  }
  return ExtendBufferedRel({.rel = index}, MAIN_FORKNUM, nullptr, EB_LOCK_FIRST);
}

// Logs what `change` does to a locked page, and unlocks it.
template <class Change>
void change_page(Relation index, Buffer buffer, int flags, Change change) {
  GenericXLogState* record = GenericXLogStart(index);
  change(GenericXLogRegisterBuffer(record, buffer, flags));
  GenericXLogFinish(record);
  UnlockReleaseBuffer(buffer);
}

// A partial's bytes come after the list of its blocks.
uint32_t pages_for(uint32_t bytes) { return codec::divide_up(bytes, uint32_t{kContentsBytes - sizeof(BlockNumber)}); }

BlockNumber write_pages(Relation index, const Entry& entry, std::span<const uint8_t> bytes) {
  const uint32_t pages = pages_for(entry.bytes);
  const size_t size = pages * sizeof(BlockNumber) + bytes.size();
  auto* blocks = static_cast<BlockNumber*>(palloc0(size_t{pages} * kContentsBytes));
  std::ranges::copy(bytes, reinterpret_cast<uint8_t*>(blocks + pages));
  for (uint32_t number = pages; number-- > 0;) {
    CHECK_FOR_INTERRUPTS();
    const Buffer buffer = lock_free_page(index);
    blocks[number] = BufferGetBlockNumber(buffer);
    change_page(index, buffer, GENERIC_XLOG_FULL_IMAGE, [&](Page page) {
      const size_t offset = size_t{number} * kContentsBytes;
      format_page(page, {.id = entry.id, .base = entry.base, .kind = PageKind::kPartial});
      memcpy(PageGetContents(page), reinterpret_cast<char*>(blocks) + offset, kContentsBytes);
      set_length(page, std::min<size_t>(size - offset, kContentsBytes));
    });
  }
  const BlockNumber first = blocks[0];
  pfree(blocks);
  return first;
}

bool copy_from_page(Relation index, const Entry& entry, BlockNumber block, uint32_t offset, std::span<uint8_t> out) {
  const Buffer buffer = lock_page(index, block, BUFFER_LOCK_SHARE);
  Page page = BufferGetPage(buffer);
  const bool is_own = trailer_of(page).kind == PageKind::kPartial && trailer_of(page).id == entry.id;
  if (is_own) memcpy(out.data(), PageGetContents(page) + offset, out.size());
  UnlockReleaseBuffer(buffer);
  return is_own;
}

void extend_list(Relation index, Buffer last) {
  const Buffer added = lock_free_page(index);
  GenericXLogState* record = GenericXLogStart(index);
  trailer_of(GenericXLogRegisterBuffer(record, last, 0)).next = BufferGetBlockNumber(added);
  format_page(GenericXLogRegisterBuffer(record, added, GENERIC_XLOG_FULL_IMAGE), {.kind = PageKind::kList});
  GenericXLogFinish(record);
  UnlockReleaseBuffer(added);
}

}  // namespace

void create_store(Relation index, ForkNumber fork) {
  const Buffer buffer = ExtendBufferedRel({.rel = index}, fork, nullptr, EB_LOCK_FIRST | EB_SKIP_EXTENSION_LOCK);
  START_CRIT_SECTION();
  format_page(BufferGetPage(buffer), {.kind = PageKind::kList});
  MarkBufferDirty(buffer);
  if (fork == INIT_FORKNUM || RelationNeedsWAL(index)) log_newpage_buffer(buffer, true);
  END_CRIT_SECTION();
  UnlockReleaseBuffer(buffer);
}

pg::Array<Entry> list_partials(Relation index) {
  pg::Array<Entry> entries;
  BlockNumber block = kFirstListBlock;
  do {
    const Buffer buffer = lock_list_page(index, block, BUFFER_LOCK_SHARE);
    entries.append(entries_of(BufferGetPage(buffer)));
    block = trailer_of(BufferGetPage(buffer)).next;
    UnlockReleaseBuffer(buffer);
  } while (block != kFirstListBlock);
  std::ranges::sort(entries, {}, &Entry::base);
  return entries;
}

void add_partial(Relation index, Entry entry, std::span<const uint8_t> bytes) {
  entry.id = pg_prng_uint64(&pg_global_prng_state);
  entry.bytes = uint32_t(bytes.size());
  if (entry.bytes > 0) entry.first_block = write_pages(index, entry, bytes);
  pg::injection_point("partial written");
  for (BlockNumber block = kFirstListBlock;;) {
    const Buffer buffer = lock_list_page(index, block, BUFFER_LOCK_EXCLUSIVE);
    const size_t used = entries_of(BufferGetPage(buffer)).size_bytes();
    if (used + sizeof entry <= kContentsBytes) {
      return change_page(index, buffer, 0, [&](Page page) {
        memcpy(PageGetContents(page) + used, &entry, sizeof entry);
        set_length(page, used + sizeof entry);
      });
    }
    if (trailer_of(BufferGetPage(buffer)).next == kFirstListBlock) extend_list(index, buffer);
    block = trailer_of(BufferGetPage(buffer)).next;
    UnlockReleaseBuffer(buffer);
  }
}

void remove_partial(Relation index, const Entry& entry) {
  BlockNumber block = kFirstListBlock;
  do {
    const Buffer buffer = lock_list_page(index, block, BUFFER_LOCK_EXCLUSIVE);
    const std::span<const Entry> before = entries_of(BufferGetPage(buffer));
    if (const auto found = std::ranges::find(before, entry.id, &Entry::id); found != before.end()) {
      return change_page(index, buffer, 0, [&](Page page) {
        entries_of(page)[found - before.begin()] = before.back();
        set_length(page, before.size_bytes() - sizeof entry);
      });
    }
    block = trailer_of(BufferGetPage(buffer)).next;
    UnlockReleaseBuffer(buffer);
  } while (block != kFirstListBlock);
}

bool read_partial(Relation index, const Entry& entry, uint32_t offset, std::span<uint8_t> out) {
  if (entry.bytes > kMostPartialBytes || offset + out.size() > entry.bytes) return false;
  std::array<BlockNumber, kContentsBytes / sizeof(BlockNumber)> blocks;
  const std::span list(reinterpret_cast<uint8_t*>(blocks.data()), pages_for(entry.bytes) * sizeof(BlockNumber));
  if (!copy_from_page(index, entry, entry.first_block, 0, list)) return false;
  for (offset += list.size(); !out.empty();) {
    const std::span piece = out.first(std::min<size_t>(out.size(), kContentsBytes - offset % kContentsBytes));
    if (!copy_from_page(index, entry, blocks[offset / kContentsBytes], offset % kContentsBytes, piece)) return false;
    offset += piece.size();
    out = out.subspan(piece.size());
  }
  return true;
}

BlockNumber sweep_pages(Relation index, std::span<const storage::RowRange> loading, BufferAccessStrategy ring) {
  pg::Array<Entry> entries = list_partials(index);
  std::ranges::sort(entries, {}, &Entry::id);
  BlockNumber free_pages = 0;
  for (BlockNumber block = kFirstListBlock + 1, end = RelationGetNumberOfBlocks(index); block < end; ++block) {
    vacuum_delay_point(false);
    const Buffer buffer = lock_page(index, block, BUFFER_LOCK_EXCLUSIVE, ring);
    const Trailer trailer = trailer_of(BufferGetPage(buffer));
    const bool was_free = is_free(BufferGetPage(buffer));
    const bool is_lost =
        trailer.kind == PageKind::kPartial && !std::ranges::binary_search(entries, trailer.id, {}, &Entry::id) &&
        std::ranges::none_of(loading, [&](storage::RowRange rows) { return rows.contains(trailer.base); });
    is_lost ? change_page(index, buffer, GENERIC_XLOG_FULL_IMAGE,
                          [](Page page) { format_page(page, {.kind = PageKind::kFree}); })
            : UnlockReleaseBuffer(buffer);
    if (was_free || is_lost) RecordFreeIndexPage(index, block);
    free_pages += was_free || is_lost ? 1 : 0;
  }
  IndexFreeSpaceMapVacuum(index);
  return free_pages;
}

}  // namespace colonnade::rollup
