// Each generation compresses the sample with the symbols so far. The next keeps whichever of those symbols, and of
// the pairs in which they followed each other, covered the most bytes.
#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "codec/fsst/compressor.h"

namespace colonnade::codec::fsst {
namespace {

// A token is a byte, or 256 plus the code of a longer symbol.
constexpr uint32_t kTokens = 512;

Symbol joined(const Symbol& first, const Symbol& second) {
  return {first.bytes | second.bytes << 8 * first.length, std::min(first.length + second.length, kMaxSymbolBytes)};
}

class Counts {
 public:
  void count(std::string_view string, const Compressor& compressor) {
    std::optional<uint32_t> previous;
    while (!string.empty()) {
      const Compressor::Match match = compressor.match(load<uint64_t>(string.data()), string.size());
      const uint32_t byte = static_cast<uint8_t>(string.front());
      const uint32_t token = match.length == 1 ? byte : 256 + match.code;
      add(previous, token);
      if (token != byte) add(previous, byte);  // The first byte alone might serve better.
      previous = token;
      string.remove_prefix(match.length);
    }
  }

  // The best first. Forgets the counts.
  std::vector<Symbol> take_candidates(const SymbolTable& table, bool with_pairs) {
    const auto symbol = [&](uint32_t token) { return token < 256 ? Symbol{token, 1} : table[token - 256]; };
    std::vector<Candidate> candidates;
    for (uint32_t token = 0; token < kTokens; ++token) {
      // A byte with no symbol costs an escape each time, so single bytes count for more than they cover.
      const uint32_t count = std::exchange(singles_[token], 0);
      if (count >= kLeastCount) candidates.push_back({symbol(token), count * (token < 256 ? 8 : symbol(token).length)});
    }
    for (const uint32_t pair : seen_pairs_) {
      const uint32_t count = std::exchange(pairs_[pair], 0);
      if (!with_pairs || count < kLeastCount || symbol(pair / kTokens).length == kMaxSymbolBytes) continue;
      const Symbol both = joined(symbol(pair / kTokens), symbol(pair % kTokens));
      candidates.push_back({both, count * both.length});
    }
    seen_pairs_.clear();
    return ranked(candidates);
  }

 private:
  struct Candidate {
    Symbol symbol;
    uint32_t gain;
  };
  static constexpr uint32_t kLeastCount = 3;

  void add(std::optional<uint32_t> previous, uint32_t token) {
    ++singles_[token];
    if (!previous) return;
    const uint32_t pair = *previous * kTokens + token;
    if (pairs_[pair] == 0) seen_pairs_.push_back(pair);
    if (pairs_[pair] != UINT16_MAX) ++pairs_[pair];
  }

  // Different pairs may spell the same symbol, whose gains then add up.
  static std::vector<Symbol> ranked(std::vector<Candidate>& candidates) {
    std::ranges::sort(candidates, {}, &Candidate::symbol);
    std::vector<Candidate> merged;
    for (const Candidate& candidate : candidates) {
      if (merged.empty() || merged.back().symbol != candidate.symbol) merged.push_back({candidate.symbol, 0});
      merged.back().gain += candidate.gain;
    }
    std::ranges::stable_sort(merged, std::greater(), &Candidate::gain);
    std::vector<Symbol> symbols(merged.size());
    std::ranges::transform(merged, symbols.begin(), &Candidate::symbol);
    return symbols;
  }

  std::array<uint32_t, kTokens> singles_{};
  std::vector<uint16_t> pairs_ = std::vector<uint16_t>(size_t{kTokens} * kTokens);
  std::vector<uint32_t> seen_pairs_;
};

}  // namespace

void train(std::span<const std::string_view> sample, Compressor& compressor) {
  Counts counts;
  compressor.choose({});
  // Early generations, whose symbols are short and common, make do with every few strings.
  constexpr std::array<size_t, 6> kStrides{4, 3, 2, 2, 1, 1};
  for (size_t generation = 0; generation < kStrides.size(); ++generation) {
    for (size_t i = 0; i < sample.size(); i += kStrides[generation]) counts.count(sample[i], compressor);
    compressor.choose(counts.take_candidates(compressor.table(), generation + 1 != kStrides.size()));
  }
}

}  // namespace colonnade::codec::fsst
