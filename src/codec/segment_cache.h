#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "codec/bytes.h"
#include "codec/dictionary_reader.h"
#include "codec/fsst/symbol_table.h"

namespace colonnade::codec {

// What the vectors of an open segment share, decoded on first use. The memory is kept for the next segment.
struct SegmentCache {
  DictionaryReader dictionary;
  std::vector<int64_t> word_dictionary;

  std::unique_ptr<fsst::SymbolTable> symbols;
  bool has_symbols = false;

  ByteBuffer block;  // The last one that a point read decompressed.
  std::optional<uint64_t> block_key;

  void clear() {
    dictionary.close();
    word_dictionary.clear();
    has_symbols = false;
    block_key.reset();
  }
};

}  // namespace colonnade::codec
