// Every page of the main fork: [PostgreSQL's page header][contents][PageTrailer].
//
// The header's pd_prune_xid holds the page's own block number plus one, or 0 if format 1 wrote the page.
#pragma once

#include <cstdint>

#include "pg/server.h"

extern "C" {
#include "storage/bufmgr.h"
#include "storage/bufpage.h"
}

namespace colonnade::storage {

// Stored on disk: never renumbered or reused.
enum class PageKind : uint32_t { kMeta = 1, kDelta = 2, kDirectory = 3, kData = 4, kUnlinked = 5, kKeys = 6 };

struct PageTrailer {
  PageKind kind;
  uint32_t magic;
};

inline constexpr uint32_t kPageMagic = 0x4e4c4f43;  // "COLN"
inline constexpr uint32_t kPageContentsOffset = MAXALIGN(SizeOfPageHeaderData);
inline constexpr uint32_t kPageTrailerOffset = BLCKSZ - sizeof(PageTrailer);
inline constexpr uint32_t kPageContentsBytes = kPageTrailerOffset - kPageContentsOffset;

// The pages that never move.
inline constexpr BlockNumber kMetaBlock = 0;
inline constexpr BlockNumber kDeltaRootBlock = 1;
inline constexpr BlockNumber kTailBlock = 2;  // The delta tree's last leaf.
inline constexpr BlockNumber kDirectoryRootBlock = 3;
inline constexpr BlockNumber kFixedBlocks = 4;

// Consecutive pages.
struct Extent {
  BlockNumber start;
  uint32_t count;

  BlockNumber end() const { return start + count; }
};

inline Extent extent_of(BlockNumber start, uint32_t bytes) {
  return {start, (bytes + kPageContentsBytes - 1) / kPageContentsBytes};
}

inline PageHeader header_of(Page page) { return reinterpret_cast<PageHeader>(page); }
inline PageTrailer& trailer_of(Page page) { return *reinterpret_cast<PageTrailer*>(page + kPageTrailerOffset); }
inline bool has_kind(Page page, PageKind kind) {
  return trailer_of(page).kind == kind && trailer_of(page).magic == kPageMagic;
}

inline void stamp_block(Page page, BlockNumber block) { header_of(page)->pd_prune_xid = block + 1; }
inline bool is_stamped(Page page) { return header_of(page)->pd_prune_xid != 0; }
inline bool has_stamp_of(Page page, BlockNumber block) { return header_of(page)->pd_prune_xid == block + 1; }

// Clears the page, and declares its first `used` bytes of contents in use.
void init_page(Page page, PageKind kind, uint32_t used);

[[noreturn]] void report_damage(Relation table, BlockNumber block, const char* problem);

Buffer lock_page(Relation table, BlockNumber block, int mode);

}  // namespace colonnade::storage
