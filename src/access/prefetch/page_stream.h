// Reads the pages that a scan will need in its next steps. A step is whatever the scan counts in: an index entry, a
// block of a bitmap, a leaf. The scan itself never sees the stream, and finds the pages in the buffer pool.
// All of it is server-style.
#pragma once

#include <array>
#include <cstdint>

#include "access/prefetch/misses.h"
#include "pg/memory.h"
#include "storage/page.h"

extern "C" {
#include "storage/read_stream.h"
}

namespace colonnade::access {

// Whether the page is in the buffer pool, or on its way there.
bool is_cached(Relation relation, BlockNumber block);

struct PrefetchCounts {
  uint64_t pages = 0;
  uint64_t distance_sum = 0;  // For each page: how many had been requested and not yet waited for, with itself.
};

class PageStream {
 public:
  class Source {
   public:
    // Calls `stream.want()` for the pages of a step. False if the scan has no such step, as far as is known.
    virtual bool list_pages(uint64_t step, PageStream& stream) = 0;

   protected:
    ~Source() = default;
  };

  // How many steps it looks ahead. Within these limits that is twice the steps taken, so a scan that stops early
  // wastes little.
  struct Window {
    uint32_t least;
    uint32_t most;
  };

  PageStream(Relation relation, Source& source, Window window)
      : relation_(relation), source_(source), window_(window) {}

  // To be called before the scan takes `step`. Steps ascend until stop(). False, with no pin held, once a whole
  // window needed no read, or reads may not be slow.
  bool reach(uint64_t step) { return step < due_ || advance(step); }
  // The same, but it waits for a whole window's pages at a time, and so holds no pin in between.
  void reach_unpinned(uint64_t step);
  // Waits for the reads under way, and drops all pins.
  void stop();

  void want(BlockNumber block);
  void want(storage::Extent extent) {
    for (BlockNumber block = extent.start; block < extent.end(); ++block) want(block);
  }

  const PrefetchCounts& counts() const { return counts_; }

 private:
  static BlockNumber next_block(ReadStream* stream, void* self, void* step);

  bool advance(uint64_t step);
  bool take_page();
  void begin();
  void end();
  bool list_more();
  uint64_t window() const;

  Relation relation_;
  Source& source_;
  Window window_;
  MemoryContext context_ = CurrentMemoryContext;
  ReadStream* stream_ = nullptr;

  uint64_t reached_ = 0;
  uint64_t listed_ = 0;  // The first step that the source has not listed.
  uint64_t due_ = 0;     // Until this step, there is nothing to do.
  uint64_t listed_at_begin_ = 0;
  int64_t missed_at_begin_ = 0;

  pg::Array<BlockNumber> wanted_;  // By the last step listed.
  size_t next_wanted_ = 0;
  std::array<BlockNumber, 256> lately_wanted_{};  // By the block number's low byte.
  uint32_t in_stream_ = 0;
  PrefetchCounts counts_;
};

}  // namespace colonnade::access
