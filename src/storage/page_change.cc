#include "storage/page_change.h"
#include "pg/injection_point.h"

#include <algorithm>

#include "storage/record_packing.h"
#include "storage/wal.h"

extern "C" {
#include "access/xloginsert.h"
#include "access/xlogutils.h"
#include "storage/standby.h"
}

namespace colonnade::storage {
namespace {

// Stored in WAL: never renumbered or reused.
enum Action : uint8_t { kWrite = 1, kInsertItem = 2, kRemoveItem = 3, kPackedSteps = 4, kPackedPage = 5 };

struct Step {
  uint16_t action;
  uint16_t place;  // A byte offset or an item's index.
  uint16_t length;
};
static_assert(sizeof(Step) == PageChange::kStepBytes);

using StepSpace = std::array<char, BLCKSZ + 1024>;

// A critical section can't allocate.
std::array<StepSpace, PageChange::kMaxPages> recorded_steps;
std::array<StepSpace, PageChange::kMaxPages> packed_steps;

// Calls `visit(step, its data)`.
template <class Visit>
void for_each_step(std::span<char> steps, Visit visit) {
  while (!steps.empty()) {
    Step step;
    memcpy(&step, steps.data(), sizeof step);
    visit(step, steps.subspan(sizeof step, step.length));
    steps = steps.subspan(sizeof step + step.length);
  }
}

// One step that holds what `fill(room)` makes. Empty unless that saves a quarter of `plain_bytes`.
template <class Fill>
std::span<char> packed_step(Action action, size_t plain_bytes, StepSpace& out, Fill fill) {
  constexpr size_t kLeastBytes = 256;
  const size_t length =
      plain_bytes < kLeastBytes ? 0 : fill(std::span(out).subspan(sizeof(Step), plain_bytes / 4 * 3)).size();
  const Step step{action, 0, uint16_t(length)};
  memcpy(out.data(), &step, sizeof step);
  return std::span(out).first(length == 0 ? 0 : sizeof step + length);
}

std::span<char> pack_steps(ItemBytes steps, std::span<char> out) {
  StepSpace space;
  const std::span copy(space.begin(), std::ranges::copy(steps, space.begin()).out);
  HeadDifferences differences;
  for_each_step(copy, [&](const Step& /*step*/, std::span<char> data) { differences.subtract(data); });
  return compress(copy, out);
}

void apply(Page page, const Step& step, const char* data) {
  switch (step.action) {
    case kWrite: memcpy(page + step.place, data, step.length); break;
    case kInsertItem: TreeNode(page).insert(step.place, {data, step.length}); break;
    case kRemoveItem: TreeNode(page).remove(step.place); break;
    default: elog(PANIC, "unknown step %u in a colonnade WAL record", step.action);
  }
}

bool apply_packed_steps(Page page, ItemBytes packed) {
  const std::span<char> steps = decompress(packed, recorded_steps[0]);
  HeadDifferences differences;
  for_each_step(steps, [&](const Step& step, std::span<char> data) {
    differences.add_back(data);
    apply(page, step, data.data());
  });
  return !steps.empty();
}

void replay_step(Page page, const Step& step, ItemBytes data) {
  if (step.action != kPackedPage && step.action != kPackedSteps) return apply(page, step, data.data());
  if (!(step.action == kPackedPage ? unpack_page(data, page) : apply_packed_steps(page, data)))
    elog(PANIC, "a colonnade WAL record does not decompress");
}

// Visibility map pages have no trailer, and keep their bits where other pages have a hole.
bool has_hole(Page page) { return PageGetSpecialSize(page) != 0; }

Buffer replay_block(XLogReaderState* record, uint8 id) {
  const bool is_map = XLogRecGetBlock(record, id)->forknum == VISIBILITYMAP_FORKNUM;
  const bool is_replaced = (XLogRecGetBlock(record, id)->flags & BKPBLOCK_WILL_INIT) != 0;
  const ReadBufferMode mode = is_replaced ? RBM_ZERO_AND_LOCK : is_map ? RBM_ZERO_ON_ERROR : RBM_NORMAL;
  Buffer buffer = InvalidBuffer;
  if (XLogReadBufferForRedoExtended(record, id, mode, false, &buffer) != BLK_NEEDS_REDO) return buffer;

  Page page = BufferGetPage(buffer);
  if (is_map && PageIsNew(page)) PageInit(page, BLCKSZ, 0);
  Size length = 0;
  char* steps = XLogRecGetBlockData(record, id, &length);
  for_each_step({steps, length}, [&](const Step& step, ItemBytes data) { replay_step(page, step, data); });
  PageSetLSN(page, record->EndRecPtr);
  MarkBufferDirty(buffer);
  return buffer;
}

}  // namespace

PageChange::PageChange(Relation table, FullTransactionId conflict_horizon)
    : logged_(RelationNeedsWAL(table)), conflict_horizon_(conflict_horizon) {
  START_CRIT_SECTION();
}

size_t PageChange::touch(Buffer buffer) {
  for (size_t index = 0; index < page_count_; ++index) {
    if (pages_[index].buffer == buffer) return index;
  }
  if (page_count_ == kMaxPages) elog(PANIC, "too many pages in one change");
  pages_[page_count_] = {buffer, 0, false};
  return page_count_++;
}

void PageChange::take_step(Buffer buffer, uint8_t action, uint32_t place, ItemBytes data) {
  const size_t index = touch(buffer);
  const Step step{action, uint16_t(place), uint16_t(data.size())};
  uint32_t& used = pages_[index].step_bytes;
  if (used + sizeof step + data.size() > recorded_steps[index].size()) elog(PANIC, "too many steps in one change");

  char* copy = recorded_steps[index].data() + used;
  memcpy(copy, &step, sizeof step);
  if (!data.empty()) memcpy(copy + sizeof step, data.data(), data.size());
  used += sizeof step + data.size();
  apply(BufferGetPage(buffer), step, copy + sizeof step);
}

void PageChange::write(Buffer buffer, const void* target, const void* data, size_t length) {
  const auto offset = uint32_t(static_cast<const char*>(target) - BufferGetPage(buffer));
  take_step(buffer, kWrite, offset, {static_cast<const char*>(data), length});
}

void PageChange::insert_item(Buffer buffer, uint32_t index, ItemBytes item) {
  take_step(buffer, kInsertItem, index, item);
}

void PageChange::remove_item(Buffer buffer, uint32_t index) { take_step(buffer, kRemoveItem, index, {}); }

void PageChange::replace_page(Buffer buffer, const PGAlignedBlock& image) {
  pages_[touch(buffer)].replaced = true;
  memcpy(BufferGetPage(buffer), image.data, BLCKSZ);
  stamp_block(BufferGetPage(buffer), BufferGetBlockNumber(buffer));
}

void PageChange::register_page(uint8 id) const {
  const Touched& touched = pages_[id];
  Page page = BufferGetPage(touched.buffer);
  uint8 flags = has_hole(page) ? REGBUF_STANDARD : 0;
  std::span<char> steps(recorded_steps[id].data(), touched.step_bytes);
  if (touched.replaced) {
    steps = packed_step(kPackedPage, BLCKSZ - PageGetExactFreeSpace(page), packed_steps[id],
                        [&](std::span<char> room) { return pack_page(page, room); });
    flags |= steps.empty() ? REGBUF_FORCE_IMAGE : REGBUF_WILL_INIT;
  } else if (const std::span<char> packed = packed_step(kPackedSteps, steps.size(), packed_steps[id],
                                                        [&](std::span<char> room) { return pack_steps(steps, room); });
             !packed.empty()) {
    steps = packed;
  }
  XLogRegisterBuffer(id, touched.buffer, flags);
  if (!steps.empty()) XLogRegisterBufData(id, steps.data(), steps.size());
}

void PageChange::commit() {
  const auto pages = std::span(pages_).first(page_count_);
  for (const Touched& page : pages) MarkBufferDirty(page.buffer);

  if (logged_ && !pages.empty()) {
    XLogBeginInsert();
    if (FullTransactionIdIsValid(conflict_horizon_)) XLogRegisterData(&conflict_horizon_, sizeof conflict_horizon_);
    for (size_t id = 0; id < pages.size(); ++id) register_page(id);
    const XLogRecPtr end = XLogInsert(kResourceManagerId, kPageChangeRecord);
    for (const Touched& page : pages) PageSetLSN(BufferGetPage(page.buffer), end);
  }
  END_CRIT_SECTION();
  pg::injection_point("page changed");
}

FullTransactionId conflict_horizon(TransactionId xid) {
  if (!TransactionIdIsNormal(xid)) return InvalidFullTransactionId;
  return FullTransactionIdFromAllowableAt(ReadNextFullTransactionId(), xid);
}

void replay_page_change(XLogReaderState* record) {
  if (InHotStandby && XLogRecGetDataLen(record) > 0) {
    FullTransactionId horizon;
    memcpy(&horizon, XLogRecGetData(record), sizeof horizon);
    ResolveRecoveryConflictWithSnapshotFullXid(horizon, false, XLogRecGetBlock(record, 0)->rlocator);
  }

  // Queries on a standby must see all of the change or none, so no lock goes before the last page is done.
  std::array<Buffer, PageChange::kMaxPages> buffers{};
  for (int id = 0; id <= XLogRecMaxBlockId(record); ++id) buffers.at(id) = replay_block(record, id);
  for (const Buffer buffer : buffers) {
    if (BufferIsValid(buffer)) UnlockReleaseBuffer(buffer);
  }
}

}  // namespace colonnade::storage
