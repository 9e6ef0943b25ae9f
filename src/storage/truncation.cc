#include "storage/truncation.h"
#include "pg/injection_point.h"
#include "storage/meta_page.h"
#include "storage/space.h"

extern "C" {
#include "access/xlog.h"
#include "access/xloginsert.h"
#include "catalog/storage.h"
#include "catalog/storage_xlog.h"
#include "storage/proc.h"
#include "storage/smgr.h"
}

namespace colonnade::storage {
namespace {

XLogRecPtr log_cut(Relation table, BlockNumber length) {
  const xl_smgr_truncate record{.blkno = length, .rlocator = table->rd_locator, .flags = SMGR_TRUNCATE_HEAP};
  XLogBeginInsert();
  XLogRegisterData(&record, sizeof record);
  return XLogInsert(RM_SMGR_ID, XLOG_SMGR_TRUNCATE | XLR_SPECIAL_REL_UPDATE);
}

}  // namespace

bool has_spare_end(Relation table) { return physical_blocks(table) > space_use(table).blocks; }

// RelationTruncate() would cut the visibility map at the same block, though that counts virtual ones. It would also
// clear bits there without naming the page in WAL, so that an incremental backup kept them.
void cut_spare_end(Relation table) {
  BlockNumber length = space_use(table).blocks;
  BlockNumber old_length = physical_blocks(table);
  if (old_length <= length) return;
  pg::injection_point("truncation planned");
  RelationPreTruncate(table);
  SMgrRelation file = RelationGetSmgr(table);
  ForkNumber fork = MAIN_FORKNUM;

  // A checkpoint must find both the record and its effect on the file, or neither.
  constexpr int kCheckpointDelays = DELAY_CHKPT_START | DELAY_CHKPT_COMPLETE;
  MyProc->delayChkptFlags |= kCheckpointDelays;
  START_CRIT_SECTION();
  if (RelationNeedsWAL(table)) XLogFlush(log_cut(table, length));
  smgrtruncate(file, &fork, 1, &old_length, &length);
  END_CRIT_SECTION();
  MyProc->delayChkptFlags &= ~kCheckpointDelays;
  pg::injection_point("truncated");
}

}  // namespace colonnade::storage
