#include "exec/kernels/regex_program.h"

#include <algorithm>
#include <charconv>

#include "pg/boundary.h"

namespace colonnade::exec {
namespace {

constexpr size_t kMaxPatternBytes = 400;  // This bounds the depth of the recursions too.
constexpr uint32_t kMaxCount = 255;
constexpr int64_t kStepsPerByte = 12;

bool is_ascii_byte(char byte) { return static_cast<uint8_t>(byte) < 128; }

bool is_letter_or_digit(char byte) {
  return static_cast<uint8_t>((byte | 0x20) - 'a') < 26 || static_cast<uint8_t>(byte - '0') < 10;
}

// Locales agree on what a letter, a digit and a space are, as far as these bytes go.
bool is_plain(std::string_view text) {
  return is_ascii(text) && std::ranges::count_if(text, [](char byte) { return byte >= 0x1c && byte <= 0x1f; }) == 0;
}

// The place after the bracket expression whose contents begin at `at`.
size_t end_of_bracket(std::string_view pattern, size_t at) {
  at += pattern.substr(at).starts_with('^') ? 1 : 0;
  for (const size_t first = at; at < pattern.size() && (pattern[at] != ']' || at == first); ++at) {
    const std::string_view two = pattern.substr(at, 2);
    if (two == "[:" || two == "[." || two == "[=")
      at = std::min(pattern.find(std::string{two[1], ']'}, at + 2), pattern.size()) + 1;
    if (two[0] == '\\') ++at;
  }
  return at + 1;
}

}  // namespace

// Only characters outside of all parentheses count. An escape with a letter may go on with more letters and digits.
std::string required_literal(std::string_view pattern, bool is_ascii_only) {
  if (pattern.starts_with("***") || pattern.find("(?#") != std::string_view::npos ||
      pattern.find("\\c") != std::string_view::npos ||
      (pattern.starts_with("(?") && pattern.size() > 2 && is_letter_or_digit(pattern[2])))
    return {};
  std::string best;
  std::string run;
  for (size_t at = 0, depth = 0; at <= pattern.size();) {
    const char byte = at < pattern.size() ? pattern[at] : '$';
    const bool is_escape = byte == '\\' && at + 1 < pattern.size();
    const char own = is_escape ? pattern[++at] : byte;
    ++at;
    const bool is_literal = is_escape ? is_ascii_byte(own) && !is_letter_or_digit(own)
                                      : std::string_view("^$.*+?()[{|\\").find(own) == std::string_view::npos &&
                                            (is_ascii_byte(own) || !is_ascii_only);
    if (is_literal && depth == 0) {
      run += own;
      continue;
    }
    if (byte == '|' && depth == 0) return {};
    if (byte == '*' || byte == '?' || byte == '{') {
      while (!run.empty() && !is_ascii_byte(run.back())) run.pop_back();
      if (!run.empty()) run.pop_back();
    }
    if (run.size() > best.size()) best = run;
    run.clear();
    depth += byte == '(' ? 1 : byte == ')' && depth > 0 ? -1 : 0;
    if (byte == '[') at = end_of_bracket(pattern, at);
    if (byte == '{') at = std::min(pattern.find_first_not_of("0123456789,}", at), pattern.size());
    while (is_escape && !is_literal && at < pattern.size() &&
           (is_letter_or_digit(pattern[at]) || !is_ascii_byte(pattern[at])))
      ++at;
  }
  return best;
}

// Each method returns false for what it doesn't know.
class RegexProgram::Parser {
 public:
  Parser(std::string_view pattern, RegexProgram& program, bool ignores_case)
      : rest_(pattern), program_(program), steps_(program.steps_), ignores_case_(ignores_case) {}

  bool parse() {
    if (!alternatives(0) || !rest_.empty()) return false;
    steps_.push_back({Kind::kAccept});
    return true;
  }

 private:
  using Kind = Step::Kind;

  bool take(std::string_view start) {
    const bool found = rest_.starts_with(start);
    if (found) rest_.remove_prefix(start.size());
    return found;
  }

  char take_byte() { return std::exchange(rest_, rest_.substr(1)).front(); }

  // Lets a match go around the steps from `first` on, and so many more.
  void make_optional(size_t first, size_t more = 0) {
    const Step fork{Kind::kFork, static_cast<uint32_t>(steps_.size() - first + 1 + more)};
    steps_.insert(steps_.begin() + static_cast<ptrdiff_t>(first), fork);
  }

  bool alternatives(int depth) {
    const size_t first = steps_.size();
    while (!rest_.empty() && rest_[0] != '|' && rest_[0] != ')') {
      if (!piece(depth)) return false;
    }
    if (!take("|")) return true;
    make_optional(first, 1);
    const size_t jump = steps_.size();
    steps_.push_back({Kind::kJump});
    if (!alternatives(depth)) return false;
    steps_[jump].target = steps_.size() - jump;
    if (depth == 0 && program_.groups_ > 0) program_.has_plain_groups_ = false;
    return true;
  }

  bool piece(int depth) {
    if (take("(")) return group(depth);
    if (rest_[0] == '^' || rest_[0] == '$') {
      const bool is_start = take_byte() == '^';
      steps_.push_back({is_start ? Kind::kAtStart : Kind::kAtEnd});
      return true;
    }
    // Bit 2 * before + after, for whether those characters are of a word.
    for (const auto& [sign, bits] : {std::pair("\\m", 0b0010U), {"\\M", 0b0100U}, {"\\y", 0b0110U}}) {
      if (!take(sign)) continue;
      steps_.push_back({Kind::kAtBoundary, bits});
      return program_.needs_plain_text_ = true;
    }
    Step step{is_ascii_byte(rest_[0]) ? Kind::kRepeat : Kind::kByte};
    if (step.kind == Kind::kByte) {
      if (ignores_case_) return false;
      step.bytes.set(static_cast<uint8_t>(take_byte()));
    } else if (!character(step.bytes) || !counts(step)) {
      return false;
    } else if (take("?")) {
      program_.is_greedy_ = false;
    }
    if (step.least == 1 && step.most == 1 && !step.bytes[UINT8_MAX]) step.kind = Kind::kByte;
    steps_.push_back(step);
    return true;
  }

  bool group(int depth) {
    const size_t first = steps_.size();
    const size_t number = take("?:") ? 0 : ++program_.groups_;
    if (number > kMaxGroups) return false;
    if (number > 0) steps_.push_back({Kind::kMark, static_cast<uint32_t>(2 * number - 1)});
    if (!alternatives(depth + 1) || !take(")")) return false;
    if (number > 0) steps_.push_back({Kind::kMark, static_cast<uint32_t>(2 * number)});
    const bool is_optional = take("?");
    if (is_optional) make_optional(first);
    if (number > 0 && (is_optional || depth > 0)) program_.has_plain_groups_ = false;
    return true;
  }

  bool character(Bytes& bytes) {
    if (take("[")) return bracket(bytes);
    if (take(".")) return bytes.set().all();
    if (std::string_view("*+?{").find(rest_[0]) != std::string_view::npos) return false;
    char byte = 0;
    if (!shorthand(bytes) && !(literal(byte) && bytes.set(byte).any())) return false;
    add_other_case(bytes);
    return true;
  }

  void add_other_case(Bytes& bytes) const {
    for (char letter = 'a'; ignores_case_ && letter <= 'z'; ++letter)
      bytes[letter] = bytes[letter ^ 0x20] = bytes[letter] || bytes[letter ^ 0x20];
  }

  bool named_class(Bytes& bytes) {
    for (const auto& [name, ranges] :
         std::initializer_list<std::pair<std::string_view, std::string_view>>{{"[:alpha:]", "azAZ"},
                                                                              {"[:digit:]", "09"},
                                                                              {"[:alnum:]", "azAZ09"},
                                                                              {"[:lower:]", "az"},
                                                                              {"[:upper:]", "AZ"},
                                                                              {"[:xdigit:]", "09afAF"},
                                                                              {"[:space:]", "\t\r  "}}) {
      if (!take(name)) continue;
      for (size_t i = 0; i < ranges.size(); i += 2) {
        for (char byte = ranges[i]; byte <= ranges[i + 1]; ++byte) bytes.set(byte);
      }
      return program_.needs_plain_text_ = true;
    }
    return false;
  }

  bool literal(char& byte) {
    const bool is_escaped = take("\\");
    if (rest_.empty()) return false;
    byte = take_byte();
    const size_t control = is_escaped ? std::string_view("tnvfr").find(byte) : std::string_view::npos;
    if (control != std::string_view::npos) byte = char('\t' + control);
    return is_ascii_byte(byte) && !(is_escaped && is_letter_or_digit(byte));
  }

  bool shorthand(Bytes& bytes) {
    if (rest_.size() < 2 || rest_[0] != '\\' || !is_letter_or_digit(rest_[1])) return false;
    Bytes members;
    const char kind = static_cast<char>(rest_[1] | 0x20);
    for (int code = 0; code < 128; ++code) {
      const auto byte = static_cast<char>(code);
      members[code] = (kind == 'd' && byte >= '0' && byte <= '9') ||
                      (kind == 'w' && (is_letter_or_digit(byte) || byte == '_')) ||
                      (kind == 's' && (byte == ' ' || (byte >= '\t' && byte <= '\r')));
    }
    if (members.none()) return false;
    bytes |= kind == rest_[1] ? members : ~members;
    rest_.remove_prefix(2);
    return program_.needs_plain_text_ = true;
  }

  bool bracket(Bytes& bytes) {
    const bool is_negated = take("^");
    do {
      if (named_class(bytes)) continue;
      if (rest_.empty() || rest_[0] == '[' || rest_[0] == ']') return false;
      const bool is_bare_dash = rest_[0] == '-';
      if (is_bare_dash && bytes.any() && !rest_.starts_with("-]")) return false;
      if (shorthand(bytes)) continue;
      char low = 0;
      if (!literal(low)) return false;
      char high = low;
      const bool is_range = !rest_.starts_with("-]") && take("-");
      if (is_range && (is_bare_dash || rest_.starts_with('[') || !literal(high) || high < low)) return false;
      for (auto byte = static_cast<uint8_t>(low); byte <= high; ++byte) bytes.set(byte);
    } while (!take("]"));
    add_other_case(bytes);
    if (is_negated) bytes.flip();
    return true;
  }

  bool number(uint32_t& value) {
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), value);
    rest_.remove_prefix(end - rest_.begin());
    return error == std::errc() && value <= kMaxCount;
  }

  bool counts(Step& step) {
    if (take("{")) {
      if (!number(step.least)) return false;
      step.most = take(",") ? Step::kMany : step.least;
      if (step.most == Step::kMany && !rest_.starts_with('}') && !number(step.most)) return false;
      return take("}") && step.least <= step.most;
    }
    const char sign = take("*") ? '*' : take("+") ? '+' : take("?") ? '?' : ' ';
    step.least = sign == '*' || sign == '?' ? 0 : 1;
    step.most = sign == '*' || sign == '+' ? Step::kMany : 1;
    return true;
  }

  std::string_view rest_;
  RegexProgram& program_;
  std::vector<Step>& steps_;
  bool ignores_case_;
};

std::optional<RegexProgram> RegexProgram::of(std::string_view pattern, Characters characters, bool ignores_case) {
  RegexProgram program(characters);
  if (pattern.size() > kMaxPatternBytes || !Parser(pattern, program, ignores_case).parse()) return std::nullopt;
  program.find_first_bytes();
  return program;
}

void RegexProgram::find_first_bytes() {
  using Kind = Step::Kind;
  for (size_t i = steps_.size(); i-- > 0;) {
    Step& step = steps_[i];
    const auto may_go_to = [&step](const Step& next) {
      step.first_bytes |= next.first_bytes;
      step.may_take_none = step.may_take_none || next.may_take_none;
    };
    // These may need a shorter repeat before them.
    step.first_bytes = step.kind == Kind::kAtStart || step.kind == Kind::kAtBoundary ? ~Bytes() : step.bytes;
    step.may_take_none = step.kind == Kind::kAccept;
    if (step.kind == Kind::kFork || step.kind == Kind::kJump) may_go_to(steps_[i + step.target]);
    if (step.kind == Kind::kFork || step.kind == Kind::kMark || step.least == 0) may_go_to(steps_[i + 1]);
  }
}

inline bool RegexProgram::can_go_on(const Step& step, size_t at) const {
  return at == text_.size() ||
         ((step.may_take_none || step.first_bytes[static_cast<uint8_t>(text_[at])]) && characters_.starts(text_[at]));
}

std::optional<RegexProgram::Match> RegexProgram::find(std::string_view text, size_t from, bool any) {
  if (from == 0)
    steps_left_ = (needs_plain_text_ && !is_plain(text)) || !(is_greedy_ || any)
                      ? -1
                      : kStepsPerByte * (std::ssize(text) + std::ssize(steps_));
  text_ = text;
  takes_any_ = any;
  best_.reset();
  const size_t last = steps_[0].kind == Step::Kind::kAtStart ? 0 : text.size();
  for (size_t begin = from; begin <= last && !has_given_up(); ++begin) {
    if (!can_go_on(steps_[0], begin)) continue;
    run(steps_.data(), begin);
    if (best_) return {{static_cast<uint32_t>(begin), *best_}};
  }
  return std::nullopt;
}

bool RegexProgram::is_at_boundary(const Step& step, size_t at) const {
  const auto is_of_word = [this](size_t place) {
    return place < text_.size() && (is_letter_or_digit(text_[place]) || text_[place] == '_');
  };
  return (step.target >> ((is_of_word(at - 1) ? 2 : 0) + (is_of_word(at) ? 1 : 0)) & 1) != 0;
}

void RegexProgram::run(const Step* step, size_t at) {
  using Kind = Step::Kind;
  if (takes_any_ && best_) return;
  check_interrupts();
  for (; --steps_left_ >= 0; ++step) {
    switch (step->kind) {
      case Kind::kByte:
        if (at == text_.size() || !step->bytes[static_cast<uint8_t>(text_[at])]) return;
        ++at;
        break;
      case Kind::kRepeat: return repeat(step, at);
      case Kind::kFork: run(step + 1, at); [[fallthrough]];
      case Kind::kJump: step += step->target - 1; break;
      case Kind::kMark: marks_[step->target] = at; break;
      case Kind::kAtStart:
      case Kind::kAtEnd:
        if (at != (step->kind == Kind::kAtEnd ? text_.size() : 0)) return;
        break;
      case Kind::kAtBoundary:
        if (!is_at_boundary(*step, at)) return;
        break;
      case Kind::kAccept:
        marks_[0] = at;
        if (!best_ || marks_ > *best_) best_ = marks_;
        return;
    }
  }
}

void RegexProgram::repeat(const Step* step, size_t at) {
  const auto matches = [&] { return at < text_.size() && step->bytes[static_cast<uint8_t>(text_[at])]; };
  const auto take_up_to = [&](uint32_t count) {
    const size_t start = at;
    for (; count > 0 && matches(); --count) {
      ++at;
      while (at < text_.size() && !characters_.starts(text_[at])) ++at;
    }
    steps_left_ -= static_cast<int64_t>(at - start) / 2;
    return count == 0;
  };
  if (!take_up_to(step->least)) return;
  const size_t shortest = at;
  if (step->most != Step::kMany) {
    take_up_to(step->most - step->least);
  } else if (step->bytes.all()) {
    at = text_.size();
  } else {
    while (matches()) ++at;
    steps_left_ -= static_cast<int64_t>(at - shortest) / 2;
  }
  // If the later steps can take nothing that this one gives back, a shorter repeat gives no more than a shorter match.
  const size_t last = (step->bytes & step[1].first_bytes).none() ? at : shortest;
  for (++at; at-- > last && --steps_left_ >= 0;) {
    if (can_go_on(step[1], at)) run(step + 1, at);
  }
}

}  // namespace colonnade::exec
