#include <algorithm>
#include <utility>

#include "codec/value.h"
#include "pg/boundary.h"
#include "pg/injection_point.h"
#include "storage/buffer_ring.h"
#include "storage/data_pages.h"
#include "storage/page_pin.h"
#include "storage/space.h"

extern "C" {
#include "access/xlog.h"
#include "access/xloginsert.h"
#include "commands/vacuum.h"
#include "executor/instrument.h"
#include "storage/read_stream.h"
}

namespace colonnade::storage {
namespace {

void write_data_page(Relation table, BlockNumber block, std::span<const uint8_t> bytes) {
  vacuum_delay_point(false);  // Outside VACUUM, this only checks for interrupts.
  count_bulk_pages(1);
  const Buffer buffer = lock_fresh_page(table, block);
  START_CRIT_SECTION();
  Page page = BufferGetPage(buffer);
  init_page(page, PageKind::kData, 0);
  header_of(page)->pd_upper = kPageContentsOffset;
  stamp_block(page, block);
  memcpy(page + kPageContentsOffset, bytes.data(), bytes.size());
  MarkBufferDirty(buffer);
  if (RelationNeedsWAL(table)) log_newpage_buffer(buffer, true);
  END_CRIT_SECTION();
  UnlockReleaseBuffer(buffer);
  pg::injection_point("data page written");
}

// A checksum vouches for any page of zeros, and for the place of any other. The trailer is one more cache miss.
bool is_data_page(Page page, BlockNumber block) {
  if (is_stamped(page)) return has_stamp_of(page, block) && header_of(page)->pd_upper == kPageContentsOffset;
  return header_of(page)->pd_upper == kPageTrailerOffset && (DataChecksumsEnabled() || has_kind(page, PageKind::kData));
}

// Without the ring, a pin would count as a second use of the page, which the ring then would not take back.
Buffer pin_data_page(Relation table, BlockNumber block, BufferAccessStrategy ring) {
  if (block == P_NEW) report_damage(table, block, "A row group lies past the largest file.");
  const Buffer buffer =
      ring == nullptr ? pin_page(table, block) : ReadBufferExtended(table, MAIN_FORKNUM, block, RBM_NORMAL, ring);
  if (!is_data_page(BufferGetPage(buffer), block)) [[unlikely]]
    report_damage(table, block, "It is not the data page that it should be.");
  return buffer;
}

const uint8_t* contents_of(Buffer buffer) {
  return reinterpret_cast<const uint8_t*>(BufferGetPage(buffer) + kPageContentsOffset);
}

struct PendingPages {
  Relation table;
  std::span<const Extent> extents;
  uint32_t taken = 0;

  // Passes over those that need no reading. False if none is left.
  bool advance() {
    for (; !extents.empty(); extents = extents.subspan(1), taken = 0) {
      for (; taken < extents[0].count; ++taken) {
        if (!is_at_hand(table, extents[0].start + taken)) return true;
      }
    }
    return false;
  }
};

BlockNumber next_pending_page(ReadStream* /*stream*/, void* state, void* /*per_buffer*/) {
  auto& pending = *static_cast<PendingPages*>(state);
  return pending.advance() ? pending.extents[0].start + pending.taken++ : InvalidBlockNumber;
}

}  // namespace

void write_data_pages(Relation table, BlockNumber start, std::span<const uint8_t> bytes) {
  for (BlockNumber block = start; !bytes.empty(); ++block) {
    const size_t length = std::min<size_t>(bytes.size(), kPageContentsBytes);
    write_data_page(table, block, bytes.first(length));
    bytes = bytes.subspan(length);
  }
  // The WAL writer then does meanwhile what the commit would have to wait for.
  if (RelationNeedsWAL(table)) XLogSetAsyncXactLSN(XactLastRecEnd);
}

void copy_data_pages(Relation table, Extent from, BlockNumber to, uint32_t offset, std::span<const char> change) {
  std::array<uint8_t, kPageContentsBytes> contents;
  for (uint32_t index = 0; index < from.count; ++index) {
    const Buffer source = pin_data_page(table, from.start + index, read_ring());
    std::copy_n(contents_of(source), contents.size(), contents.begin());
    ReleaseBuffer(source);
    if (index == offset / kPageContentsBytes) std::ranges::copy(change, &contents[offset % kPageContentsBytes]);
    write_data_page(table, to + index, contents);
  }
}

void check_data_pages(Relation table, Extent pages) {
  for (uint32_t index = 0; index < pages.count; ++index) {
    CHECK_FOR_INTERRUPTS();
    ReleaseBuffer(pin_data_page(table, pages.start + index, read_ring()));
  }
}

void read_pages(Relation table, std::span<const Extent> extents, BufferAccessStrategy ring) {
  PendingPages pending{table, extents};
  if (!pending.advance()) return;
  // A lazy slot may be read in a context that can't free, such as a sort's.
  MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
  ReadStream* stream = read_stream_begin_relation(READ_STREAM_FULL | READ_STREAM_USE_BATCHING, ring, table,
                                                  MAIN_FORKNUM, next_pending_page, &pending, 0);
  for (Buffer buffer = InvalidBuffer; BufferIsValid(buffer = read_stream_next_buffer(stream, nullptr));) {
    remember_buffer(table, buffer);
    ReleaseBuffer(buffer);
    pg::injection_point("page read");
    CHECK_FOR_INTERRUPTS();
  }
  read_stream_end(stream);
  MemoryContextSwitchTo(caller);
}

void PageSource::open(Relation table, BlockNumber start, uint32_t bytes) {
  if (table != table_ || owner_ != CurrentResourceOwner) release_pins();
  table_ = table;
  owner_ = CurrentResourceOwner;
  start_ = start;
  bytes_ = bytes;
  base_offset_ = UINT32_MAX;
  pages_read_in_order_ = 0;
}

uint32_t PageSource::attach(BlockNumber start, uint32_t bytes) {
  base_start_ = start;
  base_offset_ = extent_of(start_, bytes_).count * kPageContentsBytes;
  if (bytes >= UINT32_MAX - base_offset_) throw codec::CorruptData("The base of a row group is too large.");
  bytes_ = base_offset_ + bytes;
  return base_offset_;
}

inline BlockNumber PageSource::block_at(uint32_t offset) const {
  return offset < base_offset_ ? start_ + offset / kPageContentsBytes
                               : base_start_ + (offset - base_offset_) / kPageContentsBytes;
}

inline void PageSource::check_bounds(uint32_t offset, uint32_t length) const {
  if (offset > bytes_ || length > bytes_ - offset) [[unlikely]]
    throw codec::CorruptData("A segment reaches past the end of its row group.");
}

uint32_t PageSource::bytes_in_place(uint32_t offset) const {
  constexpr uint32_t kEnd = BLCKSZ - kSlack - kPageContentsOffset;
  return kEnd - std::min(kEnd, offset % kPageContentsBytes);
}

const uint8_t* PageSource::view(uint32_t offset, uint32_t length) {
  check_bounds(offset, length);
  const uint32_t within = offset % kPageContentsBytes;
  if (length > 0 && kPageContentsOffset + within + length + kSlack <= BLCKSZ) [[likely]]
    return contents(block_at(offset)) + within;

  if (joined_.size() < size_t{length} + kSlack) joined_.resize(size_t{length} + kSlack);
  copy(offset, length, joined_.data());
  return joined_.data();
}

void PageSource::copy(uint32_t offset, uint32_t length, uint8_t* out) {
  check_bounds(offset, length);
  for (const uint32_t end = offset + length; offset < end;) {
    const uint32_t within = offset % kPageContentsBytes;
    const uint32_t part = std::min(end - offset, kPageContentsBytes - within);
    out = std::copy_n(contents(block_at(offset)) + within, part, out);
    offset += part;
  }
}

inline const uint8_t* PageSource::contents(BlockNumber block) {
  uint32_t pin = guesses_[block & (guesses_.size() - 1)].pin;
  if (pin >= pin_count_ || pins_[pin].block != block) [[unlikely]]
    pin = find_pin(block);
  pins_[pin].used = true;
  return pins_[pin].contents;
}

// Among many pins, a second one on a page costs less than a search.
uint32_t PageSource::find_pin(BlockNumber block) {
  uint32_t pin = pin_count_ <= kUsualPins ? 0 : pin_count_;
  while (pin < pin_count_ && pins_[pin].block != block) ++pin;
  if (pin == pin_count_) {
    if (pin_count_ >= kUsualPins && pages_read_in_order_ == 0 &&
        guesses_[block & (guesses_.size() - 1)].block == block) {
      ++pages_missed_;
      guesses_.resize(2 * kMaxPins);
    }
    pins_.resize(std::max<size_t>(pins_.size(), pin_count_ + 1));
    pin = pg_call([&] { return add_pin(block); });
  }
  guesses_[block & (guesses_.size() - 1)] = {block, pin};
  return pin;
}

uint32_t PageSource::add_pin(BlockNumber block) {
  // Many scans may be open at once, on a small buffer pool, so a reader leaves the backend a share for other uses.
  constexpr uint32_t kSparePins = 16;
  const uint32_t allowed = RelationUsesLocalBuffers(table_) ? GetAdditionalLocalPinLimit() : GetAdditionalPinLimit();
  // The server tracks a few pins much faster than many, and a single fetch gains nothing from keeping them.
  constexpr uint32_t kFewPins = 3;
  constexpr uint32_t kPinsOfOneFetch = 64;
  pins_taken_ = pin_count_ == 0 ? 1 : std::min(pins_taken_ + 1, kPinsOfOneFetch);
  // Scattered fetches come back to their pages, and may keep up to three quarters of that share.
  if (pin_count_ == 0) pages_missed_ = 0;
  const uint32_t limit = pins_taken_ < kPinsOfOneFetch ? kFewPins : std::min(kUsualPins + 4 * pages_missed_, kMaxPins);
  const bool grow = pin_count_ == 0 || (pin_count_ < limit && allowed > std::max(kSparePins, pin_count_ / 3));
  const uint32_t index = grow ? pin_count_ : least_used_pin();

  ResourceOwner caller = std::exchange(CurrentResourceOwner, owner_);
  const Buffer buffer = pin_data_page(table_, block, ring_);
  if (!grow) ReleaseBuffer(pins_[index].buffer);
  CurrentResourceOwner = caller;

  pins_[index] = {block, buffer, contents_of(buffer), true};
  if (grow) ++pin_count_;
  return index;
}

uint32_t PageSource::least_used_pin() {
  do {
    clock_ = clock_ + 1 < pin_count_ ? clock_ + 1 : 0;
  } while (std::exchange(pins_[clock_].used, false));
  return clock_;
}

void PageSource::release_pins() {
  if (pin_count_ == 0) return;
  pg_call([&] {
    ResourceOwner caller = std::exchange(CurrentResourceOwner, owner_);
    while (pin_count_ > 0) ReleaseBuffer(pins_[--pin_count_].buffer);
    CurrentResourceOwner = caller;
  });
}

void PageSource::prefetch(uint32_t offset, uint32_t length) const {
  constexpr uint32_t kLine = 64;
  for (const uint32_t end = offset + std::min<uint32_t>(length, BLCKSZ); offset < end;) {
    const uint32_t within = offset % kPageContentsBytes;
    const uint32_t part = std::min(end - offset, kPageContentsBytes - within);
    const char* page = likely_page(table_, block_at(offset));
    if (page == nullptr) return;
    const uint32_t first = kPageContentsOffset + within;
    for (uint32_t at = first / kLine * kLine; at < first + part; at += kLine) __builtin_prefetch(page + at, 0, 1);
    offset += part;
  }
}

Extent PageSource::pages_of(uint32_t offset, uint32_t length) const {
  if (length == 0 || offset >= bytes_) return {start_, 0};
  const uint32_t end = offset < base_offset_ ? std::min(base_offset_, bytes_) : bytes_;
  return {block_at(offset), block_at(offset + std::min(length, end - offset) - 1) - block_at(offset) + 1};
}

void PageSource::read_ahead(std::span<const Extent> extents) const {
  pg_call([&] { read_pages(table_, extents); });
}

void PageSource::read_in_order(std::span<const Extent> extents) {
  uint32_t pages = 0;
  for (const Extent extent : extents) pages += extent.count;
  pages_read_in_order_ += pages;
  // A single page has nothing to overlap with, and more than the pool or the ring can keep would be read twice.
  if (pages <= 1 || pages >= uint32_t(NBuffers) / 4) return;
  pg_call([&] {
    ring_ = read_ring();
    if (pages_read_in_order_ > uint32_t(GetAccessStrategyBufferCount(ring_)) / 4 * 3) ring_ = nullptr;
    const int64 misses = pgBufferUsage.shared_blks_read;
    read_pages(table_, extents, ring_);
    count_bulk_pages(pgBufferUsage.shared_blks_read - misses);
  });
}

}  // namespace colonnade::storage
