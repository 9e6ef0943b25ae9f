#include "storage/page.h"

#include "storage/page_pin.h"

namespace colonnade::storage {

void init_page(Page page, PageKind kind, uint32_t used) {
  PageInit(page, BLCKSZ, sizeof(PageTrailer));
  trailer_of(page) = {kind, kPageMagic};
  header_of(page)->pd_lower = kPageContentsOffset + used;
}

void report_damage(Relation table, BlockNumber block, const char* problem) {
  ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
          errmsg("block %u of table \"%s\" is damaged", block, RelationGetRelationName(table)),
          errdetail_internal("%s", problem));
}

Buffer lock_page(Relation table, BlockNumber block, int mode) {
  if (block == P_NEW) report_damage(table, block, "A link leads nowhere.");
  const Buffer buffer = pin_page(table, block);
  LockBuffer(buffer, mode);
  Page page = BufferGetPage(buffer);
  if (!has_stamp_of(page, block) && is_stamped(page)) report_damage(table, block, "It belongs elsewhere in the file.");
  return buffer;
}

}  // namespace colonnade::storage
