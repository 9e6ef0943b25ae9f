#include "codec/fsst/compressor.h"

#include <algorithm>

#include "codec/integer/bits.h"
#include "codec/value.h"

namespace colonnade::codec::fsst {
namespace {

constexpr uint16_t match_of(uint32_t code, uint32_t length) { return code + 256 * length; }

// A string that is not empty.
struct Piece {
  const char* end;
  const uint8_t* codes_end;
};

// Each match waits for the one before it, so several runs of strings are compressed side by side.
constexpr size_t kLanes = 3;

struct Lane {
  const char* text;
  uint8_t* codes;
  Piece* piece;

  [[gnu::always_inline]] void step(const Compressor& compressor) {
    const auto bytes = load<uint64_t>(text);
    const char* end = piece->end;
    const Compressor::Match match = compressor.match(bytes, end - text);
    store<uint16_t>(codes, match.code | bytes << 8);
    codes += 1 + ((match.code + 1) >> 8);  // Keeps the literal after an escape.
    text += match.length;
    piece->codes_end = codes;
    piece += text == end ? 1 : 0;
  }
};

}  // namespace

void Compressor::choose(std::span<const Symbol> symbols) {
  table_ = {};
  long_.fill({});
  for (const Symbol& symbol : symbols) {
    if (table_.size() == kMaxSymbols) break;
    if (symbol.length >= 3) {
      Long& slot = long_[slot_of(symbol.bytes)];
      if (slot.mask != 0) continue;
      slot = {symbol.bytes, low_bits(8 * symbol.length), match_of(table_.size(), symbol.length), symbol.length};
    }
    table_.add(symbol);
  }

  uint16_t* const singles = &short_[kPairs];
  std::fill_n(singles, 256, match_of(kEscape, 1));
  for (uint32_t code = 0; code < table_.size(); ++code) {
    if (table_[code].length == 1) singles[table_[code].bytes] = match_of(code, 1);
  }
  for (size_t pair = 0; pair < kPairs; pair += 256) std::copy_n(singles, 256, &short_[pair]);
  for (uint32_t code = 0; code < table_.size(); ++code) {
    if (table_[code].length == 2) short_[table_[code].bytes] = match_of(code, 2);
  }
}

void Compressor::compress(std::span<const std::string_view> strings, std::string_view text, ByteBuffer& codes,
                          int64_t* ends) const {
  std::array<Piece, kVectorRows> pieces;
  size_t count = 0;
  const char* end = text.data();
  for (const std::string_view string : strings) {
    pieces[count].end = end += string.size();
    count += string.empty() ? 0 : 1;
  }

  // A lane's codes start at twice its place in the text, which leaves room for an escape before every byte.
  uint8_t* const out = codes.reset(2 * text.size());
  const auto lane_at = [&](size_t index) -> Lane {
    const size_t first = count * index / kLanes;
    const char* start = first == 0 ? text.data() : pieces[first - 1].end;
    return {start, out + 2 * (start - text.data()), pieces.data() + first};
  };
  const std::array<Lane, kLanes + 1> starts{lane_at(0), lane_at(1), lane_at(2), lane_at(3)};
  Lane first = starts[0];
  Lane second = starts[1];
  Lane third = starts[2];
  while (first.text != starts[1].text && second.text != starts[2].text && third.text != starts[3].text) {
    first.step(*this);
    second.step(*this);
    third.step(*this);
  }

  // Finishes each lane, and moves its codes up to the lane before.
  std::array<Lane, kLanes> lanes{first, second, third};
  std::array<int64_t, kVectorRows + 1> piece_ends;
  piece_ends[0] = 0;
  size_t size = 0;
  for (size_t index = 0; index < kLanes; ++index) {
    Lane lane = lanes[index];
    const Lane& start = starts[index];
    while (lane.text != starts[index + 1].text) lane.step(*this);
    for (const Piece* piece = start.piece; piece != lane.piece; ++piece) {
      piece_ends[piece - pieces.data() + 1] = size + (piece->codes_end - start.codes);
    }
    std::memmove(out + size, start.codes, lane.codes - start.codes);
    size += lane.codes - start.codes;
  }
  codes.truncate(size);

  size_t done = 0;
  for (const std::string_view string : strings) *ends++ = piece_ends[done += string.empty() ? 0 : 1];
}

}  // namespace colonnade::codec::fsst
