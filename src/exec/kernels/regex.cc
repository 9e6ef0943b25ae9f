// Functions of a regular expression that is a constant.
#include <string>

#include "codec/bytes.h"
#include "exec/kernels/like.h"
#include "exec/kernels/regex_program.h"
#include "vector/keys/comparison.h"

extern "C" {
#include "catalog/pg_type_d.h"
#include "utils/fmgroids.h"
#include "varatt.h"
}

namespace colonnade::exec {
namespace {

struct Flags {
  bool ignores_case = false;
  bool is_global = false;

  // Those in the argument at `place`, if the call has so many.
  static std::optional<Flags> in(const Call& call, size_t place, bool may_be_global = false) {
    if (call.args.size() <= place) return Flags{};
    const std::string_view letters = call[place].bytes[0];
    if (!call[place].constant || letters.find_first_not_of(may_be_global ? "gi" : "i") != std::string_view::npos)
      return std::nullopt;
    return {{letters.find('i') != std::string_view::npos, letters.find('g') != std::string_view::npos}};
  }
};

// A vector of `compute(program, text, row)`. The program is null for a text that can't match. Those that may are left
// to PostgreSQL if there is no program for the pattern, and so is the first, since the pattern may have an error.
template <class Compute>
Result with_program(const Call& call, std::optional<Flags> flags, Compute compute) {
  const auto characters = Characters::of_database();
  if (!call[1].constant || !flags || !characters || !Collation::of(call.collation).deterministic) return std::nullopt;
  std::string_view pattern = call[1].bytes[0];
  const bool ignores_case = flags->ignores_case || pattern.starts_with("(?i)");
  if (ignores_case && !has_usual_ascii_case(call.collation)) return std::nullopt;
  if (pattern.starts_with("(?i)") && !pattern.starts_with("(?i)*")) pattern.remove_prefix(4);
  auto program = RegexProgram::of(pattern, *characters, ignores_case);
  std::string_view literal = call.arena.copy(required_literal(pattern, ignores_case));
  if (!program && literal.empty()) return std::nullopt;
  if (program && literal.size() < 2) literal = {};

  Vector texts = call[0];
  if (ignores_case && !literal.empty()) {
    literal = with_ascii_case(literal, LetterCase::kLower, call.arena);
    texts = generate(call,
                     [&](uint32_t row) { return with_ascii_case(call[0].bytes[row], LetterCase::kLower, call.arena); });
  }
  const uint8_t* may_match = flag_candidates(texts, literal, call.arena);
  bool is_checked = program.has_value();
  // A search that gives up has cost as much as PostgreSQL's will. Once most do, the rest of the rows go straight there.
  int credit = 4;
  return generate(call, [&](uint32_t row) {
    const std::string_view text = call[0].bytes[row];
    if (call.is_null(row) || (may_match[row] == 0 && is_checked)) return compute(nullptr, text, row);
    call[0].prefetch_ahead_of(row);
    is_checked = true;
    RegexProgram* own = program && credit > 0 ? &*program : nullptr;
    const auto result = compute(own, text, row);
    const bool is_left = own == nullptr || own->has_given_up();
    credit += is_left ? -1 : 1;
    if (is_left) call.leave(row);
    return result;
  });
}

std::optional<RegexProgram::Match> first_match(RegexProgram* program, std::string_view text) {
  return program != nullptr ? program->find(text, 0, false) : std::nullopt;
}

std::optional<RegexProgram::Match> next_match(RegexProgram& program, std::string_view text,
                                              const RegexProgram::Match& last) {
  return program.find(text, last.end() + (last.begin == last.end() ? 1 : 0), false);
}

template <bool kWanted, bool kIgnoresCase>
Result matches(const Call& call) {
  return with_program(call, kIgnoresCase ? Flags{true} : Flags::in(call, 2),
                      [](RegexProgram* program, std::string_view text, uint32_t /*row*/) {
                        return (program != nullptr && program->find(text, 0, true)) == kWanted;
                      });
}

Result count(const Call& call) {
  return with_program(call, Flags{}, [](RegexProgram* program, std::string_view text, uint32_t /*row*/) {
    int64_t count = 0;
    for (auto match = first_match(program, text); match; match = next_match(*program, text, *match)) ++count;
    return count;
  });
}

enum class Part : uint8_t { kWhole, kFirstGroup, kAllGroups };

// The whole match stands in where there are no groups.
std::string_view array_of_groups(const RegexProgram::Match& match, size_t groups, std::string_view text, Arena& arena) {
  codec::ByteBuffer bytes;
  bytes.put(std::array<uint32_t, 5>{1, 0, TEXTOID, uint32_t(std::max<size_t>(groups, 1)), 1});
  for (size_t number = std::min<size_t>(groups, 1); number <= groups; ++number) {
    const std::string_view group = match.group(number, text);
    SET_VARSIZE(bytes.extend(VARHDRSZ), VARHDRSZ + group.size());
    bytes.append(group);
    bytes.append("\0\0\0", INTALIGN(group.size()) - group.size());
  }
  return arena.copy(codec::as_text(bytes.data(), bytes.size()));
}

template <Part kPart>
Result part_of_match(const Call& call) {
  auto* nulls = call.arena.array<uint8_t>(call.size);
  const Result parts =
      with_program(call, Flags::in(call, 2), [&](RegexProgram* program, std::string_view text, uint32_t row) {
        const auto match = first_match(program, text);
        nulls[row] = match ? 0 : 1;
        if (!match) return text;
        if (kPart != Part::kWhole && !program->has_plain_groups()) program->give_up();
        if (program->has_given_up()) return text;
        if (kPart == Part::kAllGroups) return array_of_groups(*match, program->groups(), text, call.arena);
        return match->group(kPart == Part::kWhole ? 0 : std::min<size_t>(program->groups(), 1), text);
      });
  return parts ? Result(with_nulls(*parts, nulls, call.arena)) : parts;
}

// PostgreSQL's function takes over where a text would grow much, since that is called for as many rows as have room.
void append_replacement(std::string_view replacement, RegexProgram& program, const RegexProgram::Match& match,
                        std::string_view text, std::string& out) {
  constexpr size_t kMaxGrowth = 256;
  for (size_t at = 0; at < replacement.size(); ++at) {
    if (out.size() > 2 * text.size() + kMaxGrowth) return program.give_up();
    const char escaped = replacement[at] == '\\' && at + 1 < replacement.size() ? replacement[at + 1] : ' ';
    if (escaped == '&' || (escaped >= '1' && escaped <= '9')) {
      const size_t group = escaped == '&' ? 0 : escaped - '0';
      if (group > 0 && !program.has_plain_groups()) return program.give_up();
      if (group <= program.groups()) out += match.group(group, text);
      ++at;
    } else {
      out += replacement[at];
      if (escaped == '\\') ++at;
    }
  }
}

Result replace(const Call& call) {
  const std::optional<Flags> flags = Flags::in(call, 3, true);
  std::string out;
  return with_program(call, flags, [&](RegexProgram* program, std::string_view text, uint32_t row) {
    auto match = first_match(program, text);
    if (!match) return text;
    out.clear();
    size_t copied = 0;
    for (; match; match = flags->is_global ? next_match(*program, text, *match) : std::nullopt) {
      out += text.substr(copied, match->begin - copied);
      append_replacement(call[2].bytes[row], *program, *match, text, out);
      copied = match->end();
    }
    return program->has_given_up() ? text : call.arena.copy(out += text.substr(copied));
  });
}

}  // namespace

std::optional<Kernel> find_regex_kernel(Oid function) {
  // clang-format off
  switch (function) {
    case F_TEXTREGEXEQ: case F_BPCHARREGEXEQ: case F_REGEXP_LIKE_TEXT_TEXT: case F_REGEXP_LIKE_TEXT_TEXT_TEXT:
      return Kernel{.run = matches<true, false>, .costly = true};
    case F_TEXTREGEXNE: case F_BPCHARREGEXNE: return Kernel{.run = matches<false, false>, .costly = true};
    case F_TEXTICREGEXEQ: case F_BPCHARICREGEXEQ: return Kernel{.run = matches<true, true>, .costly = true};
    case F_TEXTICREGEXNE: case F_BPCHARICREGEXNE: return Kernel{.run = matches<false, true>, .costly = true};
    case F_REGEXP_COUNT_TEXT_TEXT: return Kernel{.run = count, .costly = true};
    case F_REGEXP_SUBSTR_TEXT_TEXT: return Kernel{.run = part_of_match<Part::kWhole>, .costly = true};
    case F_SUBSTRING_TEXT_TEXT: return Kernel{.run = part_of_match<Part::kFirstGroup>, .costly = true};
    case F_REGEXP_MATCH_TEXT_TEXT: case F_REGEXP_MATCH_TEXT_TEXT_TEXT:
      return Kernel{.run = part_of_match<Part::kAllGroups>, .costly = true, .lengthens = true};
    case F_REGEXP_REPLACE_TEXT_TEXT_TEXT: case F_REGEXP_REPLACE_TEXT_TEXT_TEXT_TEXT:
      return Kernel{.run = replace, .costly = true, .lengthens = true};
    default: return std::nullopt;
  }
  // clang-format on
}

}  // namespace colonnade::exec
