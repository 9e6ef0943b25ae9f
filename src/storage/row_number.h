// Row numbers and the TIDs that name their versions.
//
// A TID is block `row / 256`, offset `1 + row % 256 + 256 * generation`. Indexes hold only generation 0.
#pragma once

#include <cstdint>

#include "pg/server.h"

extern "C" {
#include "storage/itemptr.h"
}

namespace colonnade::storage {

// A row's place in its table. Never reused until the table is rewritten.
enum class RowNumber : uint64_t {};

constexpr RowNumber operator+(RowNumber row, uint64_t count) { return RowNumber{uint64_t(row) + count}; }
constexpr uint64_t operator-(RowNumber end, RowNumber begin) { return uint64_t(end) - uint64_t(begin); }

// Tells apart the versions of a row that share its index entries.
using Generation = uint8_t;
inline constexpr Generation kLastGeneration = 254;  // Higher offsets have special meanings to the server.

inline constexpr uint32_t kBlockRows = 256;
inline constexpr RowNumber kFirstRow{0};
// The last block numbers are reserved too, which leaves a little under 2^40 rows.
inline constexpr RowNumber kRowLimit{uint64_t{MaxBlockNumber} * kBlockRows};

constexpr BlockNumber block_of(RowNumber row) { return BlockNumber(uint64_t(row) / kBlockRows); }
constexpr RowNumber first_row_of(BlockNumber block) { return RowNumber{uint64_t{block} * kBlockRows}; }
constexpr BlockNumber blocks_up_to(RowNumber end) { return block_of(end + (kBlockRows - 1)); }

inline ItemPointerData make_tid(RowNumber row, Generation generation = 0) {
  ItemPointerData tid;
  ItemPointerSet(&tid, block_of(row), OffsetNumber(1 + uint64_t(row) % kBlockRows + kBlockRows * generation));
  return tid;
}

inline RowNumber row_of(const ItemPointerData& tid) {
  return first_row_of(ItemPointerGetBlockNumberNoCheck(&tid)) + (tid.ip_posid - 1U) % kBlockRows;
}

inline Generation generation_of(const ItemPointerData& tid) { return Generation((tid.ip_posid - 1U) / kBlockRows); }

inline bool same_tid(const ItemPointerData& a, const ItemPointerData& b) { return memcmp(&a, &b, sizeof a) == 0; }

// The rows [begin, end).
struct RowRange {
  RowNumber begin;
  RowNumber end;

  bool contains(RowNumber row) const { return begin <= row && row < end; }
  bool empty() const { return begin >= end; }
};

}  // namespace colonnade::storage
