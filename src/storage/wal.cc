#include "storage/wal.h"

#include "pg/boundary.h"
#include "storage/delta_item.h"
#include "storage/directory.h"
#include "storage/page_change.h"

extern "C" {
#include "access/bufmask.h"
}

namespace colonnade::storage {
namespace {

void replay(XLogReaderState* record) {
  switch (record_kind(record)) {
    case kPageChangeRecord: replay_page_change(record); break;
    case kLogicalChangeRecord: break;
    default: elog(PANIC, "unknown colonnade WAL record %u", record_kind(record));
  }
}

void describe(StringInfo text, XLogReaderState* record) {
  appendStringInfo(text, "pages: %d", XLogRecMaxBlockId(record) + 1);
}

const char* identify(uint8 info) {
  switch (info & XLR_RMGR_INFO_MASK) {
    case kPageChangeRecord: return "PAGE_CHANGE";
    case kLogicalChangeRecord: return "LOGICAL_CHANGE";
    default: return nullptr;
  }
}

void mask_hint_bits(HeapTupleHeader header) {
  if (!HeapTupleHeaderXminFrozen(header)) header->t_infomask &= ~HEAP_XMIN_FROZEN;
  header->t_infomask &= ~(HEAP_XMAX_COMMITTED | HEAP_XMAX_INVALID);
}

// Clears what may honestly differ between a primary's page and a standby's.
void mask(char* page, BlockNumber /*block*/) {
  mask_page_lsn_and_checksum(page);
  mask_page_hint_bits(page);
  if (PageGetSpecialSize(page) == 0) return;  // A page of the visibility map.
  mask_unused_space(page);
  if (has_kind(page, PageKind::kUnlinked)) memset(page + kPageContentsOffset, 0, kPageContentsBytes);

  const bool is_delta = has_kind(page, PageKind::kDelta);
  const TreeNode node(page);
  if (!(is_delta || has_kind(page, PageKind::kDirectory)) || node.header().level > 0) return;
  for (uint32_t index = 0; index < node.size(); ++index) {
    HeapTupleHeader header = is_delta ? DeltaItem(node, index).header() : node.item<GroupEntry>(index).header.get();
    if (header != nullptr) mask_hint_bits(header);
  }
}

}  // namespace

void register_resource_manager(decltype(RmgrData::rm_decode) decode) {
  static const RmgrData manager = {.rm_name = "colonnade",
                                   .rm_redo = kCallback<replay>,
                                   .rm_desc = describe,
                                   .rm_identify = identify,
                                   .rm_mask = kCallback<mask>,
                                   .rm_decode = decode};
  RegisterCustomRmgr(kResourceManagerId, &manager);
}

}  // namespace colonnade::storage
