// A row group's bytes, laid over consecutive pages with no padding. The pages never change once they are linked, and
// are not reused while a snapshot could reach them, so reading needs a pin but no lock.
//
// pd_lower and pd_upper both point at the contents. So a tool for heap pages finds no line pointer, and the server no
// hole to leave out of an image. In format 1, pd_lower is past the contents and pd_upper is at the trailer.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "codec/byte_source.h"
#include "storage/page.h"

extern "C" {
#include "utils/resowner.h"
}

namespace colonnade::storage {

// Both are server-style, and write to allocated pages.
void write_data_pages(Relation table, BlockNumber start, std::span<const uint8_t> bytes);
// The copy has `change` in place of the bytes at `offset`, which lie within one page.
void copy_data_pages(Relation table, Extent from, BlockNumber to, uint32_t offset = 0,
                     std::span<const char> change = {});

// Raises an error unless each is a data page in its own place. Server-style.
void check_data_pages(Relation table, Extent pages);

// Brings pages into the buffer pool through one read stream, so that their reads overlap and combine. Server-style.
void read_pages(Relation table, std::span<const Extent> extents, BufferAccessStrategy ring = nullptr);

// Reads in place, and keeps the pages that it has used lately pinned. Ordinary C++.
class PageSource final : public codec::ByteSource {
 public:
  // Pins belong to the resource owner that is current here.
  void open(Relation table, BlockNumber start, uint32_t bytes);
  // Makes the bytes of a patch's base follow its own, and returns their offset.
  uint32_t attach(BlockNumber start, uint32_t bytes);
  const uint8_t* view(uint32_t offset, uint32_t length) override;
  uint32_t bytes_in_place(uint32_t offset) const override;
  void copy(uint32_t offset, uint32_t length, uint8_t* out) override;

  // Into the processor's cache, if they are in the pool.
  void prefetch(uint32_t offset, uint32_t length) const;
  // The pages that hold these bytes.
  Extent pages_of(uint32_t offset, uint32_t length) const;
  void read_ahead(std::span<const Extent> extents) const;
  // The same for a scan of the open group, whose pages go to a ring once it has read many.
  void read_in_order(std::span<const Extent> extents);

  void release_pins();
  // For after an error, which has released them.
  void forget_pins() { pin_count_ = 0; }

 private:
  static constexpr uint32_t kUsualPins = 48;
  static constexpr uint32_t kMaxPins = 2048;

  struct Pin {
    BlockNumber block;
    Buffer buffer;
    const uint8_t* contents;
    bool used;
  };

  // The page that was last pinned with these low bits in its number, even if it no longer is.
  struct Guess {
    BlockNumber block = InvalidBlockNumber;
    uint32_t pin = 0;
  };

  void check_bounds(uint32_t offset, uint32_t length) const;
  BlockNumber block_at(uint32_t offset) const;
  const uint8_t* contents(BlockNumber block);
  uint32_t find_pin(BlockNumber block);
  uint32_t add_pin(BlockNumber block);
  uint32_t least_used_pin();

  Relation table_ = nullptr;
  ResourceOwner owner_ = nullptr;
  BlockNumber start_ = 0;
  uint32_t bytes_ = 0;
  BlockNumber base_start_ = 0;
  uint32_t base_offset_ = UINT32_MAX;
  uint32_t pages_read_in_order_ = 0;  // Of the open group.
  BufferAccessStrategy ring_ = nullptr;
  uint32_t pin_count_ = 0;
  uint32_t pins_taken_ = 0;  // Since there were none.
  uint32_t clock_ = 0;
  uint32_t pages_missed_ = 0;  // That were wanted again after their pins had been given up.
  std::vector<Guess> guesses_{128};
  std::vector<Pin> pins_;
  std::vector<uint8_t> joined_;
};

}  // namespace colonnade::storage
