// After Boncz, Neumann and Leis, "FSST: Fast Random Access String Compression".
// A code is a byte that stands for a symbol of one to eight bytes. The escape code says that a literal byte follows.
//
// Layout: [each symbol, padded with zeros: 8 bytes][each symbol's length: u8]
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "codec/bytes.h"
#include "codec/region.h"

namespace colonnade::codec::fsst {

inline constexpr uint32_t kEscape = 255;
inline constexpr uint32_t kMaxSymbols = 255;
inline constexpr uint32_t kMaxSymbolBytes = 8;

struct Symbol {
  uint64_t bytes = 0;
  uint32_t length = 0;

  auto operator<=>(const Symbol&) const = default;
};

class SymbolTable {
 public:
  uint32_t size() const { return size_; }
  Symbol operator[](uint32_t code) const { return {bytes_[code], lengths_[code]}; }
  void add(const Symbol& symbol);
  bool operator==(const SymbolTable&) const = default;

  void write(ByteBuffer& out) const;
  void read(const Region& stored);

  // Returns the bytes written. `codes` has slack, and `out` has room for kMaxSymbolBytes for each code.
  size_t expand(const uint8_t* codes, size_t count, uint8_t* out) const;
  // Also sets lengths[i] to the bytes written for code i.
  void expand(const uint8_t* codes, size_t count, uint8_t* out, uint8_t* lengths) const;

 private:
  template <class Note>
  size_t expand_noting(const uint8_t* codes, size_t count, uint8_t* out, Note note) const;

  std::array<uint64_t, 256> bytes_{};
  std::array<uint8_t, 256> lengths_{};
  uint32_t size_ = 0;
};

}  // namespace colonnade::codec::fsst
