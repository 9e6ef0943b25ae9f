#include "storage/meta_page.h"
#include "pg/injection_point.h"

#include "storage/page_change.h"
#include "storage/tree.h"

extern "C" {
#include "storage/smgr.h"
}

namespace colonnade::storage {
namespace {

void check_meta_page(Relation table, Page page) {
  if (!has_kind(page, PageKind::kMeta)) report_damage(table, kMetaBlock, "It is not a meta page.");
  const MetaPage& meta = meta_of(page);
  if (meta.format_version == 0 || meta.format_version > kFormatVersion) {
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("table \"%s\" has colonnade format version %u", RelationGetRelationName(table), meta.format_version),
            errdetail("This library reads versions up to %u.", kFormatVersion), errhint("Install a newer colonnade."));
  }
  if (meta.free_count > MetaPage::kMaxFreeExtents || meta.block_count < kFixedBlocks) {
    report_damage(table, kMetaBlock, "Its counts are impossible.");
  }
}

bool is_written(Relation table, BlockNumber block) {
  const Buffer buffer = lock_page(table, block, BUFFER_LOCK_SHARE);
  const bool written = !PageIsNew(BufferGetPage(buffer));
  UnlockReleaseBuffer(buffer);
  return written;
}

// A crash or a full disk can leave a file of zeros, which is an empty table. But no page is written before the meta
// page is, so any one that is not zeros proves that the meta page should be there.
bool has_written_page(Relation table) {
  const BlockNumber blocks = physical_blocks(table);
  for (BlockNumber block = 0; block < blocks; ++block) {
    if (is_written(table, block)) return true;
    CHECK_FOR_INTERRUPTS();
  }
  return false;
}

void write_fixed_pages(Relation table, std::span<const Buffer, kFixedBlocks> buffers) {
  const NodeHeader leaf{.range = {kFirstRow, kRowLimit}};
  const NodeHeader root{.range = leaf.range, .level = 1};
  const Downlink tail = make_downlink(kFirstRow, kTailBlock);
  const ItemBytes downlink = bytes_of(tail);

  PGAlignedBlock image;
  PageChange change(table);
  TreeNode::build(image.data, PageKind::kDelta, root, {&downlink, 1});
  change.replace_page(buffers[kDeltaRootBlock], image);
  TreeNode::build(image.data, PageKind::kDelta, leaf, {});
  change.replace_page(buffers[kTailBlock], image);
  TreeNode::build(image.data, PageKind::kDirectory, leaf, {});
  change.replace_page(buffers[kDirectoryRootBlock], image);
  build_meta_page(image.data, {.format_version = kFormatVersion, .block_count = kFixedBlocks});
  change.replace_page(buffers[kMetaBlock], image);
  change.commit();
}

}  // namespace

void build_meta_page(Page page, const MetaPage& meta) {
  const size_t length = offsetof(MetaPage, free) + meta.free_count * sizeof(FreeExtent);
  init_page(page, PageKind::kMeta, length);
  memcpy(&meta_of(page), &meta, length);
}

Buffer lock_meta_page(Relation table, int mode) {
  const Buffer buffer = lock_page(table, kMetaBlock, mode);
  check_meta_page(table, BufferGetPage(buffer));
  return buffer;
}

BlockNumber physical_blocks(Relation table) { return smgrnblocks(RelationGetSmgr(table), MAIN_FORKNUM); }

bool has_pages(Relation table) {
  // The server forgets the target block whenever the file is truncated or replaced, so it can stand for the answer.
  if (RelationGetTargetBlock(table) != InvalidBlockNumber) return true;
  if (!has_written_page(table)) return false;
  UnlockReleaseBuffer(lock_meta_page(table, BUFFER_LOCK_SHARE));
  RelationSetTargetBlock(table, kTailBlock);
  return true;
}

void ensure_pages(Relation table) {
  if (has_pages(table)) return;
  pg::injection_point("extend");
  ReleaseBuffer(ExtendBufferedRelTo({.rel = table}, MAIN_FORKNUM, nullptr, 0, kFixedBlocks, RBM_NORMAL));

  std::array<Buffer, kFixedBlocks> buffers{};
  for (const BlockNumber block : {kDeltaRootBlock, kTailBlock, kDirectoryRootBlock, kMetaBlock}) {
    buffers[block] = lock_page(table, block, BUFFER_LOCK_EXCLUSIVE);
  }
  if (PageIsNew(BufferGetPage(buffers[kMetaBlock]))) write_fixed_pages(table, buffers);
  for (const Buffer buffer : buffers) UnlockReleaseBuffer(buffer);
}

uint32_t advance_epoch(Relation table) {
  const Buffer buffer = lock_meta_page(table, BUFFER_LOCK_EXCLUSIVE);
  const uint32_t epoch = meta_of(buffer).epoch + 1;
  PageChange change(table);
  change.set(buffer, meta_of(buffer).epoch, epoch);
  change.commit();
  UnlockReleaseBuffer(buffer);
  return epoch;
}

}  // namespace colonnade::storage
