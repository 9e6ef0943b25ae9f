// LIKE and ILIKE with a constant pattern.
#include <algorithm>
#include <string>
#include <vector>

#include "exec/kernels/like.h"

#include "exec/kernels/characters.h"
#include "pg/boundary.h"
#include "vector/keys/comparison.h"
#include "vector/simd.h"

extern "C" {
#include "utils/fmgroids.h"
}

namespace colonnade::exec {
namespace {

constexpr size_t kNoMatch = std::string_view::npos;

// What lies between two % signs: literal bytes, each run after some number of _ signs.
class Segment {
 public:
  void add_byte(char byte) { runs_.back().literal += byte; }
  void add_wildcard() {
    if (!runs_.back().literal.empty()) runs_.emplace_back();
    ++runs_.back().wildcards;
  }

  // The bytes that it matches at the start of the text.
  size_t match_start(std::string_view text, Characters characters) const {
    size_t at = 0;
    for (const Run& run : runs_) {
      for (size_t i = 0; i < run.wildcards; ++i) {
        if (at == text.size()) return kNoMatch;
        at += characters.skip(text.substr(at), 1);
      }
      if (!text.substr(at).starts_with(run.literal)) return kNoMatch;
      at += run.literal.size();
    }
    return at;
  }

  // Where its first match ends, or its match that ends with the text.
  size_t search(std::string_view text, bool at_end, Characters characters) const {
    if (runs_.size() == 1 && runs_[0].wildcards == 0) return search_literal(text, at_end);
    for (size_t start = 0; start < text.size(); start += characters.skip(text.substr(start), 1)) {
      check_interrupts();  // This takes the product of the two lengths.
      const size_t length = match_start(text.substr(start), characters);
      if (length != kNoMatch && (!at_end || start + length == text.size())) return start + length;
    }
    return kNoMatch;
  }

  std::string_view longest_literal() const {
    return std::ranges::max_element(runs_, {}, [](const Run& run) { return run.literal.size(); })->literal;
  }

 private:
  struct Run {
    size_t wildcards = 0;
    std::string literal;
  };

  size_t search_literal(std::string_view text, bool at_end) const {
    const std::string_view literal = runs_[0].literal;
    if (at_end) return text.ends_with(literal) ? text.size() : kNoMatch;
    if (literal.empty()) return 0;
    const size_t start = simd::find(text, literal);
    return start == kNoMatch ? kNoMatch : start + literal.size();
  }

  std::vector<Run> runs_{1};
};

// Empty if the pattern ends in the middle of an escape.
std::vector<Segment> parse(std::string_view pattern) {
  std::vector<Segment> segments(1);
  for (size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] == '%') {
      segments.emplace_back();
    } else if (pattern[at] == '_') {
      segments.back().add_wildcard();
    } else {
      if (pattern[at] == '\\') ++at;
      if (at == pattern.size()) return {};
      segments.back().add_byte(pattern[at]);
    }
  }
  return segments;
}

// Taking the first match of each segment leaves the most text for the others.
bool matches(std::string_view text, const std::vector<Segment>& segments, Characters characters) {
  size_t used = segments[0].match_start(text, characters);
  for (size_t i = 1; i < segments.size() && used != kNoMatch; ++i) {
    text.remove_prefix(used);
    used = segments[i].search(text, i + 1 == segments.size(), characters);
  }
  return used == text.size();
}

template <bool kWanted, bool kIgnoreCase>
Result like(const Call& call) {
  const auto characters = Characters::of_database();
  if (!call[1].constant || !characters || !Collation::of(call.collation).deterministic) return std::nullopt;
  Call first_row = call;
  first_row.size = 1;
  const Result texts = kIgnoreCase ? change_case(call, call[0], LetterCase::kLower) : call[0];
  const Result pattern = kIgnoreCase ? change_case(first_row, call[1], LetterCase::kLower) : call[1];
  if (!texts || !pattern) return std::nullopt;
  const std::vector<Segment> segments = parse(pattern->bytes[0]);
  if (segments.empty()) return std::nullopt;
  std::string_view literal;
  for (size_t i = 1; i + 1 < segments.size(); ++i)
    literal = std::ranges::max(literal, segments[i].longest_literal(), {}, &std::string_view::size);
  const uint8_t* is_candidate = flag_candidates(*texts, literal, call.arena);
  return generate(call, [&](uint32_t row) {
    if (is_candidate[row] == 0) return !kWanted;
    texts->prefetch_ahead_of(row);
    return matches(texts->bytes[row], segments, *characters) == kWanted;
  });
}

}  // namespace

// Texts that lie one after the other are searched as one.
const uint8_t* flag_candidates(const Vector& texts, std::string_view literal, Arena& arena) {
  auto* flags = arena.filled<uint8_t>(texts.size, literal.empty() ? 1 : 0);
  const std::string_view* bytes = texts.bytes;
  for (uint32_t row = 0, end = 0; row < texts.size && !literal.empty();) {
    if (row == end) {
      for (++end; end < texts.size && bytes[end].begin() == bytes[end - 1].end();) ++end;
      texts.prefetch_ahead_of(row);
    }
    const char* start = bytes[row].begin();
    const size_t place = simd::find({start, bytes[end - 1].end()}, literal);
    if (place == kNoMatch) {
      row = end;
      continue;
    }
    while (bytes[row].end() <= start + place) ++row;
    flags[row++] = 1;
  }
  return flags;
}

std::string required_literal_of_like(std::string_view pattern, bool ignores_case) {
  // The Kelvin sign becomes a k, and several capitals with accents begin with an i.
  const auto is_unsure = [=](char byte) {
    return ignores_case && (IS_HIGHBIT_SET(byte) || std::string_view("IiKk").find(byte) != kNoMatch);
  };
  std::string best;
  const std::vector<Segment> segments = parse(pattern);
  for (size_t i = segments.size(); i-- > 0;) {
    // Texts of one column often begin alike, so the start is the last resort.
    constexpr size_t kTellingBytes = 3;
    if (i == 0 && best.size() >= kTellingBytes) break;
    for (std::string_view rest = segments[i].longest_literal(); !rest.empty();) {
      const size_t sure = std::ranges::find_if(rest, is_unsure) - rest.begin();
      if (sure > best.size()) best = rest.substr(0, sure);
      rest.remove_prefix(std::min(sure + 1, rest.size()));
    }
  }
  return best;
}

bool is_safe_like(Oid function, std::string_view pattern, Oid collation) {
  return find_like_kernel(function) && !pattern.ends_with('\\') && Collation::of(collation).deterministic;
}

std::optional<Kernel> find_like_kernel(Oid function) {
  // clang-format off
  switch (function) {
    case F_TEXTLIKE: case F_BPCHARLIKE: return Kernel{like<true, false>, true, true};
    case F_TEXTNLIKE: case F_BPCHARNLIKE: return Kernel{like<false, false>, true, true};
    case F_TEXTICLIKE: case F_BPCHARICLIKE: return Kernel{like<true, true>, true, true};
    case F_TEXTICNLIKE: case F_BPCHARICNLIKE: return Kernel{like<false, true>, true, true};
    default: return std::nullopt;
  }
  // clang-format on
}

}  // namespace colonnade::exec
