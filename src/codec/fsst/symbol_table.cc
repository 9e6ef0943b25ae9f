#include "codec/fsst/symbol_table.h"

#include <algorithm>

#include "codec/kernels.h"

namespace colonnade::codec::fsst {
namespace {

bool has_escape(uint64_t codes) {
  // Only in a byte of all ones does adding one to the low seven bits carry into a top bit that is set.
  return (((codes & 0x7F7F7F7F7F7F7F7F) + 0x0101010101010101) & codes & 0x8080808080808080) != 0;
}

}  // namespace

void SymbolTable::add(const Symbol& symbol) {
  bytes_[size_] = symbol.bytes;
  lengths_[size_++] = symbol.length;
}

void SymbolTable::write(ByteBuffer& out) const {
  out.append(bytes_.data(), size_ * kMaxSymbolBytes);
  out.append(lengths_.data(), size_);
}

void SymbolTable::read(const Region& stored) {
  const uint32_t size = stored.size() / (kMaxSymbolBytes + 1);
  require(size <= kMaxSymbols, "a symbol table is too large");
  lengths_.fill(0);
  stored.copy(0, size * kMaxSymbolBytes, bytes_.data());
  stored.copy(size * kMaxSymbolBytes, size, lengths_.data());
  for (uint8_t& length : lengths_) length = std::min<uint8_t>(length, kMaxSymbolBytes);
  size_ = size;
}

template <class Note>
size_t SymbolTable::expand_noting(const uint8_t* codes, size_t count, uint8_t* out, Note note) const {
  size_t written = 0;
  size_t i = 0;
  const auto put_symbol = [&](uint8_t length) {
    store(out + written, bytes_[codes[i]]);
    note(i++, length);
    written += length;
  };
  while (i < count) {
    if (i + 8 <= count && !has_escape(load<uint64_t>(codes + i))) {
      // Loaded first, since some processors hold a load back until the stores before it have their addresses.
      std::array<uint32_t, 8> lengths;
#pragma GCC unroll 8
      for (int step = 0; step < 8; ++step) lengths[step] = lengths_[codes[i + step]];
#pragma GCC unroll 8
      for (const uint32_t length : lengths) put_symbol(length);
      continue;
    }
    while (i < count && codes[i] != kEscape) put_symbol(lengths_[codes[i]]);
    if (i == count) break;
    require(i + 1 < count, "a compressed string ends in an escape");
    note(i++, 0);
    out[written++] = codes[i];
    note(i++, 1);
  }
  return written;
}

size_t SymbolTable::expand(const uint8_t* codes, size_t count, uint8_t* out) const {
  return expand_noting(codes, count, out, [](size_t, uint8_t) {});
}

void SymbolTable::expand(const uint8_t* codes, size_t count, uint8_t* out, uint8_t* lengths) const {
  constexpr size_t kManyCodes = 512;  // The kernel first rearranges the table.
  kernels::Expanded done;
  if (count >= kManyCodes)
    done = kernels::expand_symbols({bytes_.data(), lengths_.data()}, {codes, count}, out, lengths);
  expand_noting(codes + done.codes, count - done.codes, out + done.bytes,
                [rest = lengths + done.codes](size_t code, uint8_t length) { rest[code] = length; });
}

}  // namespace colonnade::codec::fsst
