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

Symbol symbol_of(const SymbolTable& table, uint32_t token) {
  return token < 256 ? Symbol{token, 1} : table[token - 256];
}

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

  // The best first.
  std::vector<Symbol> candidates(const SymbolTable& table, bool with_pairs) const {
    std::vector<Candidate> candidates;
    for (uint32_t token = 0; token < kTokens; ++token) {
      if (counts_[token] < kLeastCount) continue;
      const Symbol symbol = symbol_of(table, token);
      // A byte with no symbol costs an escape each time, so single bytes count for more than they cover.
      candidates.push_back({symbol, counts_[token] * (token < 256 ? 8 : symbol.length)});
      if (with_pairs && symbol.length != kMaxSymbolBytes) add_pairs(table, token, candidates);
    }
    return ranked(candidates);
  }

 private:
  struct Candidate {
    Symbol symbol;
    uint32_t gain;
  };
  // Each token has a list of those that followed it. A table of all pairs would cost more to clear than to fill.
  struct Follower {
    uint32_t token;
    uint32_t next;
  };
  static constexpr uint32_t kLeastCount = 3;

  void add(std::optional<uint32_t> previous, uint32_t token) {
    ++counts_[token];
    if (previous) followers_.push_back({token, std::exchange(first_follower_[*previous], followers_.size())});
  }

  void add_pairs(const SymbolTable& table, uint32_t token, std::vector<Candidate>& candidates) const {
    std::array<uint32_t, kTokens> counts{};
    std::array<uint16_t, kTokens + 1> common;
    size_t found = 0;
    for (uint32_t index = first_follower_[token]; index != 0; index = followers_[index].next) {
      common[found] = followers_[index].token;
      found += ++counts[followers_[index].token] == kLeastCount ? 1 : 0;
    }
    for (const uint32_t follower : std::span(common.data(), found)) {
      const Symbol both = joined(symbol_of(table, token), symbol_of(table, follower));
      candidates.push_back({both, counts[follower] * both.length});
    }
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

  std::array<uint32_t, kTokens> counts_{};
  std::array<uint32_t, kTokens> first_follower_{};
  std::vector<Follower> followers_{Follower{}};  // Index zero ends a list.
};

}  // namespace

void train(std::span<const std::string_view> sample, Compressor& compressor) {
  compressor.choose({});
  // Early generations, whose symbols are short and common, make do with every few strings.
  constexpr std::array<size_t, 6> kStrides{4, 3, 2, 2, 1, 1};
  for (size_t generation = 0; generation < kStrides.size(); ++generation) {
    Counts counts;
    for (size_t i = 0; i < sample.size(); i += kStrides[generation]) counts.count(sample[i], compressor);
    compressor.choose(counts.candidates(compressor.table(), generation + 1 != kStrides.size()));
  }
}

}  // namespace colonnade::codec::fsst
