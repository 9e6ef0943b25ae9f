#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "codec/bytes.h"
#include "codec/fsst/search.h"
#include "codec/segment.h"

namespace colonnade::codec {

// Reads a dictionary of byte values, which is a segment of its own with a row for each entry.
class DictionaryReader {
 public:
  // The dictionary of `owner`, opened on first use.
  static DictionaryReader& of(Segment& owner);
  void close();

  // Lasts until the next call, or the next read from the source.
  std::string_view entry(uint64_t code);
  // Decodes all of them once.
  std::span<const std::string_view> entries();
  // Those of one vector, without keeping them. They last until the next call.
  std::span<const std::string_view> piece(uint32_t vector);
  // As Encoding::search().
  bool search(uint32_t vector, fsst::Search& search, RowMask& out);
  // Whether a scan that wants `count` more entries should decode them all.
  bool worth_decoding(size_t count);

 private:
  Segment segment_;
  bool open_ = false;
  bool decoded_ = false;
  size_t entries_wanted_ = 0;
  std::vector<std::string_view> entries_;
  std::vector<ByteBuffer> bytes_;  // One for each vector.
};

}  // namespace colonnade::codec
