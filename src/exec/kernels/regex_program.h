// The regular expressions that people mostly write, matched by backtracking.
//
// It has characters, classes of ASCII, `.`, anchors, word boundaries, alternatives, groups that may be optional, and
// repeats of one character. PostgreSQL takes the match that starts first, then the longest, and then lets each group
// begin and end as late as it can, from left to right. So all ways to match are tried, but for those that can't be the
// best.
#pragma once

#include <string>

#include <array>
#include <bitset>
#include <optional>
#include <string_view>
#include <vector>

#include "exec/kernels/characters.h"

namespace colonnade::exec {

// The longest run of bytes that every match must have. It takes any pattern without embedded options, and may be empty.
std::string required_literal(std::string_view pattern, bool is_ascii_only);

class RegexProgram {
 public:
  static constexpr size_t kMaxGroups = 9;

  // The end of the match, then where each group begins and ends. Of two ways to match, the greater is the better.
  using Marks = std::array<uint32_t, 1 + 2 * kMaxGroups>;
  struct Match {
    uint32_t begin;
    Marks marks;

    uint32_t end() const { return marks[0]; }
    // Group 0 is the whole match.
    std::string_view group(size_t number, std::string_view text) const {
      const uint32_t first = number == 0 ? begin : marks[2 * number - 1];
      return text.substr(first, marks[2 * number] - first);
    }
  };

  // Empty for a pattern with anything else, or with an error.
  static std::optional<RegexProgram> of(std::string_view pattern, Characters characters, bool ignores_case);

  size_t groups() const { return groups_; }
  // Otherwise only group 0 of a match means something: another is optional, nested, or one of several alternatives.
  bool has_plain_groups() const { return has_plain_groups_; }

  // The first from `from` on. With `any`, it need not be the best.
  std::optional<Match> find(std::string_view text, size_t from, bool any);
  // The search of this text took too long, or depended on the locale. Its results mean nothing.
  bool has_given_up() const { return steps_left_ < 0; }
  void give_up() { steps_left_ = -1; }

 private:
  class Parser;
  using Bytes = std::bitset<256>;

  struct Step {
    enum class Kind : uint8_t { kByte, kRepeat, kFork, kJump, kMark, kAtStart, kAtEnd, kAtBoundary, kAccept };
    static constexpr uint32_t kMany = UINT32_MAX;

    Kind kind;
    uint32_t target = 0;  // How many steps ahead, which mark, or a bit for each kind of boundary.
    uint32_t least = 1;
    uint32_t most = 1;
    Bytes bytes;

    Bytes first_bytes;           // That the steps from here on can take first.
    bool may_take_none = false;  // They can accept before the end of the text without taking any.
  };

  explicit RegexProgram(Characters characters) : characters_(characters) {}

  void find_first_bytes();
  bool can_go_on(const Step& step, size_t at) const;
  bool is_at_boundary(const Step& step, size_t at) const;
  void run(const Step* step, size_t at);
  void repeat(const Step* step, size_t at);

  Characters characters_;
  std::vector<Step> steps_;
  size_t groups_ = 0;
  bool has_plain_groups_ = true;
  bool needs_plain_text_ = false;
  bool is_greedy_ = true;

  std::string_view text_;
  int64_t steps_left_ = 0;
  bool takes_any_ = false;
  Marks marks_{};
  std::optional<Marks> best_;
};

}  // namespace colonnade::exec
