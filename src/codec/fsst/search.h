// Looks for a text in codes, without expanding them.
//
// Take two neighbouring bytes of the text. Wherever it occurs, one symbol covers both, or one ends with the first and
// the next begins with the second. A kernel finds such codes, for the two bytes that make them rarest. From each, a
// walk to both sides checks that the neighbours fit too. Where the walk can't tell, the text counts as found.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "codec/fsst/symbol_table.h"
#include "codec/kernels.h"

namespace colonnade::codec::fsst {

class Search {
 public:
  static constexpr size_t kLeastBytes = 2;

  // Of a long text, only the end is sought. The case that can be ignored is that of ASCII's letters.
  Search(std::string_view text, bool ignores_case);

  // What a search may cost, as a share of what expanding the codes does.
  void set_budget(double share) { budget_ = share; }
  // Must come before find() for any codes of another table. False if the budget is too small.
  bool prepare(const SymbolTable& symbols, const Region& codes);
  // The place of the first code from `from` on that may be part of the text, or else the end. No occurrence is missed
  // that lies wholly from there on.
  uint32_t find(const Region& codes, uint32_t from) const;

 private:
  // A symbol, or an escaped byte.
  struct Unit {
    // Bit kLead + n is set if it can begin at the text's byte n, which may be before the first.
    uint64_t places = 0;
    int length = 0;

    bool fits_at(int place) const { return (places >> (kLead + place) & 1) != 0; }
  };
  static constexpr int kLead = kMaxSymbolBytes - 1;

  char folded(char byte) const;
  Unit unit_for(Symbol symbol) const;
  kernels::CodePattern pattern_for(int split) const;
  bool may_occur_at(std::span<const uint8_t> codes, size_t at) const;
  bool fits_after(std::span<const uint8_t> codes, size_t at, int place) const;
  bool fits_before(std::span<const uint8_t> codes, size_t end, int place) const;

  bool ignores_case_;
  std::string text_;
  std::array<Unit, 256> escaped_;

  std::optional<SymbolTable> table_;
  std::array<Unit, 256> symbols_;
  int split_ = 1;  // The second of the two bytes.
  kernels::CodePattern pattern_;
  double cost_ = 0;
  double budget_ = 1;
};

}  // namespace colonnade::codec::fsst
