#include "codec/fsst/search.h"

#include <algorithm>
#include <limits>

namespace colonnade::codec::fsst {
namespace {

constexpr size_t kMostBytes = 32;
constexpr uint32_t kSampleCodes = 4096;
constexpr double kKernelCost = 0.1;
// A walk costs as much as expanding so many codes.
constexpr uint32_t kCodesPerWalk = 32;

// Whether the byte at this place follows an escape. Empty if only a look further back would tell.
std::optional<bool> is_escaped(std::span<const uint8_t> codes, size_t at) {
  if (at < 2) return std::nullopt;
  if (codes[at - 1] != kEscape) return false;
  return codes[at - 2] != kEscape ? std::optional(true) : std::nullopt;
}

uint32_t count_matches(const kernels::CodePattern& pattern, std::span<const uint8_t> codes, uint32_t most) {
  uint32_t count = 0;
  for (size_t at = 0; at < codes.size() && count < most; ++at) {
    at += kernels::find_codes(pattern, codes.data() + at, codes.size() - at);
    count += at < codes.size() ? 1 : 0;
  }
  return count;
}

}  // namespace

Search::Search(std::string_view text, bool ignores_case)
    : ignores_case_(ignores_case), text_(text.substr(text.size() - std::min(text.size(), kMostBytes))) {
  for (char& byte : text_) byte = folded(byte);
  for (uint32_t byte = 0; byte < escaped_.size(); ++byte) escaped_[byte] = unit_for({byte, 1});
}

char Search::folded(char byte) const {
  return ignores_case_ && byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte - 'A' + 'a') : byte;
}

Search::Unit Search::unit_for(Symbol symbol) const {
  const int size = static_cast<int>(text_.size());
  Unit unit{.length = static_cast<int>(symbol.length)};
  for (int place = 1 - unit.length; place < size && unit.length > 0; ++place) {
    const int end = std::min(place + unit.length, size);
    int at = std::max(place, 0);
    while (at < end && text_[at] == folded(static_cast<char>(symbol.bytes >> 8 * (at - place)))) ++at;
    if (at == end) unit.places |= uint64_t{1} << (kLead + place);
  }
  return unit;
}

kernels::CodePattern Search::pattern_for(int split) const {
  kernels::CodePattern pattern;
  pattern.second.add(kEscape);
  for (uint32_t code = 0; code < symbols_.size(); ++code) {
    if (escaped_[code].fits_at(split - 1)) pattern.first.add(code);
    const Unit& unit = symbols_[code];
    if (unit.places == 0) continue;
    if (unit.fits_at(split - unit.length)) pattern.first.add(code);
    if (unit.fits_at(split)) pattern.second.add(code);
    for (int place = split - unit.length + 1; place < split; ++place) {
      if (unit.fits_at(place)) pattern.alone.add(code);
    }
  }
  return pattern;
}

bool Search::prepare(const SymbolTable& symbols, const Region& codes) {
  if (budget_ < kKernelCost) return false;
  if (table_ == symbols) return cost_ <= budget_;
  table_.reset();
  for (uint32_t code = 0; code < symbols_.size(); ++code)
    symbols_[code] = code < symbols.size() ? unit_for(symbols[code]) : Unit{};
  const uint32_t size = std::min(codes.size(), kSampleCodes);
  const std::span sample(codes.view(0, size), size);
  uint32_t fewest = size / kCodesPerWalk + 1;
  cost_ = std::numeric_limits<double>::infinity();
  for (int split = 1; split < std::ssize(text_) && fewest > 0; ++split) {
    const kernels::CodePattern pattern = pattern_for(split);
    const uint32_t count = count_matches(pattern, sample, fewest);
    if (count == fewest) continue;
    fewest = count;
    split_ = split;
    pattern_ = pattern;
    cost_ = kKernelCost + static_cast<double>(count * kCodesPerWalk) / std::max(size, 1U);
  }
  table_ = symbols;
  return cost_ <= budget_;
}

uint32_t Search::find(const Region& codes, uint32_t from) const {
  constexpr uint32_t kLeastView = 64;
  while (from < codes.size()) {
    // A page at a time, so that little is copied. The views overlap by a code, which may be the first of two.
    const uint32_t size = std::min(std::max(codes.bytes_in_place(from), kLeastView), codes.size() - from);
    const std::span view(codes.view(from, size), size);
    const uint32_t end = from + size == codes.size() ? size : size - 1;
    for (uint32_t at = 0; at < end; ++at) {
      at += kernels::find_codes(pattern_, view.data() + at, end - at);
      if (at < end && may_occur_at(view, at)) return from + at;
    }
    from += end;
  }
  return codes.size();
}

// With the code at this place covering the first of the two bytes.
bool Search::may_occur_at(std::span<const uint8_t> codes, size_t at) const {
  const std::optional<bool> escaped = is_escaped(codes, at);
  if (!escaped) return true;
  const Unit& unit = (*escaped ? escaped_ : symbols_)[codes[at]];
  for (int place = split_ - unit.length; place < split_; ++place) {
    if (unit.fits_at(place) && fits_after(codes, at + 1, place + unit.length) &&
        fits_before(codes, *escaped ? at - 1 : at, place))
      return true;
  }
  return false;
}

bool Search::fits_after(std::span<const uint8_t> codes, size_t at, int place) const {
  for (; place < std::ssize(text_) && at + 1 < codes.size(); ++at) {
    const Unit& unit = codes[at] == kEscape ? escaped_[codes[++at]] : symbols_[codes[at]];
    if (!unit.fits_at(place)) return false;
    place += unit.length;
  }
  return true;
}

bool Search::fits_before(std::span<const uint8_t> codes, size_t end, int place) const {
  while (place > 0) {
    const std::optional<bool> escaped = is_escaped(codes, end - 1);
    if (!escaped) return true;
    const Unit& unit = (*escaped ? escaped_ : symbols_)[codes[end - 1]];
    place -= unit.length;
    if (!unit.fits_at(place)) return false;
    end -= *escaped ? 2 : 1;
  }
  return true;
}

}  // namespace colonnade::codec::fsst
