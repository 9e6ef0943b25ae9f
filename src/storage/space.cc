#include <algorithm>
#include <functional>

#include "pg/injection_point.h"
#include "storage/buffer_ring.h"
#include "storage/page_change.h"
#include "storage/space.h"

extern "C" {
#include "utils/snapmgr.h"
}

namespace colonnade::storage {
namespace {

std::span<FreeExtent> free_list(MetaPage& meta) { return std::span(meta.free).first(meta.free_count); }

bool is_reusable(Relation table, const FreeExtent& free) {
  return !FullTransactionIdIsValid(free.freed_at) || GlobalVisCheckRemovableFullXid(table, free.freed_at);
}

// A crash can leave the file a few row groups short of what is given out. A damaged count must not fill the disk.
void extend_file_over(Relation table, Extent pages) {
  constexpr BlockNumber kMostMissingPages = (1 << 30) / BLCKSZ;
  const BlockNumber length = physical_blocks(table);
  if (length >= pages.end()) return;
  if (pages.start > length && pages.start - length > kMostMissingPages)
    report_damage(table, kMetaBlock, "It counts far more pages than the file has.");
  pg::injection_point("extend");
  ReleaseBuffer(ExtendBufferedRelTo({.rel = table}, MAIN_FORKNUM, write_ring(), 0, pages.end(), RBM_NORMAL));
}

// Sorts, drops empty extents, and joins neighbours unless that would make reusable pages wait.
void coalesce(Relation table, pg::Array<FreeExtent>& extents) {
  std::ranges::sort(extents, {}, [](const FreeExtent& free) { return free.extent.start; });
  size_t count = 0;
  for (const FreeExtent& next : extents) {
    if (next.extent.count == 0) continue;
    FreeExtent* last = count > 0 ? &extents[count - 1] : nullptr;
    if (last != nullptr && last->extent.end() == next.extent.start &&
        is_reusable(table, *last) == is_reusable(table, next)) {
      last->extent.count += next.extent.count;
      last->freed_at.value = std::max(last->freed_at.value, next.freed_at.value);
    } else {
      extents[count++] = next;
    }
  }
  extents.truncate(count);
}

// The smallest extents that don't fit are forgotten until the next sweep.
void store_free_list(Relation table, Buffer buffer, pg::Array<FreeExtent>& extents, BlockNumber block_count) {
  if (extents.size() > MetaPage::kMaxFreeExtents) {
    std::ranges::sort(extents, std::greater<>(), [](const FreeExtent& free) { return free.extent.count; });
    extents.truncate(MetaPage::kMaxFreeExtents);
    coalesce(table, extents);
  }
  MetaPage meta = meta_of(buffer);
  meta.block_count = block_count;
  meta.free_count = extents.size();
  std::ranges::copy(extents, meta.free.begin());

  PGAlignedBlock image;
  build_meta_page(image.data, meta);
  PageChange change(table);
  change.replace_page(buffer, image);
  change.commit();
}

// New pages are in this library's format, which an older one would misread.
void raise_format_version(PageChange& change, Buffer meta) {
  if (meta_of(meta).format_version < kFormatVersion) change.set(meta, meta_of(meta).format_version, kFormatVersion);
}

enum class Fit : uint8_t { kLowest, kSmallest };

std::optional<Extent> take_free_pages(Relation table, uint32_t count, BlockNumber limit, Fit fit) {
  const Buffer buffer = lock_meta_page(table, BUFFER_LOCK_EXCLUSIVE);
  const FreeExtent* best = nullptr;
  for (const FreeExtent& free : free_list(meta_of(buffer))) {
    const bool is_better = best == nullptr || (fit == Fit::kSmallest && free.extent.count < best->extent.count);
    if (is_better && free.extent.count >= count && free.extent.start < limit && is_reusable(table, free)) best = &free;
  }
  std::optional<Extent> taken;
  if (best != nullptr) {
    taken = {best->extent.start, count};
    if (taken->start < kFixedBlocks || taken->end() > meta_of(buffer).block_count) {
      report_damage(table, kMetaBlock, "A free extent is out of range.");
    }
    PageChange change(table, best->freed_at);
    change.set(buffer, best->extent, {taken->end(), best->extent.count - count});
    raise_format_version(change, buffer);
    change.commit();
  }
  UnlockReleaseBuffer(buffer);
  if (taken) extend_file_over(table, *taken);
  return taken;
}

}  // namespace

std::optional<Extent> allocate_pages_before(Relation table, uint32_t count, BlockNumber limit) {
  return take_free_pages(table, count, limit, Fit::kLowest);
}

Extent allocate_last_pages(Relation table, uint32_t count) {
  const Buffer buffer = lock_meta_page(table, BUFFER_LOCK_EXCLUSIVE);
  const Extent taken{meta_of(buffer).block_count, count};
  if (count > MaxBlockNumber - taken.start) {
    ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
            errmsg("cannot extend table \"%s\" beyond %u blocks", RelationGetRelationName(table), MaxBlockNumber));
  }
  extend_file_over(table, taken);  // First, so that a full disk leaves no pages given out.
  PageChange change(table);
  change.set(buffer, meta_of(buffer).block_count, taken.end());
  raise_format_version(change, buffer);
  change.commit();
  UnlockReleaseBuffer(buffer);
  return taken;
}

Extent allocate_pages(Relation table, uint32_t count) {
  const Fit fit = count == 1 ? Fit::kSmallest : Fit::kLowest;
  const std::optional<Extent> reused = take_free_pages(table, count, InvalidBlockNumber, fit);
  return reused ? *reused : allocate_last_pages(table, count);
}

Buffer lock_fresh_page(Relation table, BlockNumber block) {
  return ReadBufferExtended(table, MAIN_FORKNUM, block, RBM_ZERO_AND_LOCK, write_ring());
}

// Pages that are free now, or past the end, may be given out at any time, so the sweep leaves them alone.
Sweep::Sweep(Relation table) : table_(table) {
  const Buffer buffer = lock_meta_page(table, BUFFER_LOCK_SHARE);
  block_count_ = meta_of(buffer).block_count;
  keep({0, kFixedBlocks});
  for (const FreeExtent& free : free_list(meta_of(buffer))) keep(free.extent);
  UnlockReleaseBuffer(buffer);
}

void Sweep::finish() {
  keep({block_count_, 0});
  std::ranges::sort(kept_, {}, &Extent::start);
  const FullTransactionId now = ReadNextFullTransactionId();
  pg::Array<FreeExtent> extents;
  BlockNumber seen = 0;
  for (const Extent kept : kept_) {
    if (seen < kept.start && kept.start <= block_count_) extents.push_back({{seen, kept.start - seen}, now});
    seen = std::max(seen, kept.end());
  }
  kept_.release();
  if (extents.empty()) return;

  const Buffer buffer = lock_meta_page(table_, BUFFER_LOCK_EXCLUSIVE);
  extents.append(free_list(meta_of(buffer)));
  coalesce(table_, extents);
  store_free_list(table_, buffer, extents, meta_of(buffer).block_count);
  UnlockReleaseBuffer(buffer);
  extents.release();
}

SpaceUse space_use(Relation table) {
  const Buffer buffer = lock_meta_page(table, BUFFER_LOCK_SHARE);
  MetaPage& meta = meta_of(buffer);
  SpaceUse use{.blocks = meta.block_count, .first_free = meta.block_count};
  for (const FreeExtent& free : free_list(meta)) {
    use.free_blocks += free.extent.count;
    use.waiting_blocks += is_reusable(table, free) ? 0 : free.extent.count;
    if (free.extent.count > 0) use.first_free = std::min(use.first_free, free.extent.start);
  }
  UnlockReleaseBuffer(buffer);
  return use;
}

void release_free_pages(Relation table) {
  const Buffer buffer = lock_meta_page(table, BUFFER_LOCK_EXCLUSIVE);
  pg::Array<FreeExtent> extents;
  for (const FreeExtent& free : free_list(meta_of(buffer))) extents.push_back({free.extent, InvalidFullTransactionId});
  coalesce(table, extents);

  BlockNumber block_count = meta_of(buffer).block_count;
  if (!extents.empty() && extents.back().extent.end() == block_count) {
    block_count = extents.back().extent.start;
    extents.truncate(extents.size() - 1);
  }
  store_free_list(table, buffer, extents, block_count);
  UnlockReleaseBuffer(buffer);
  extents.release();
}

}  // namespace colonnade::storage
