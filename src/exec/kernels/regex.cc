// Functions of a regular expression that is a constant.
#include <string>

#include "exec/kernels/regex_program.h"
#include "vector/keys/comparison.h"

extern "C" {
#include "utils/fmgroids.h"
}

namespace colonnade::exec {
namespace {

// A vector of `compute(program, text, row)`, for the rows that are not NULL.
template <class Compute>
Result with_program(const Call& call, Compute compute) {
  const auto characters = Characters::of_database();
  if (!call[1].constant || !characters || !Collation::of(call.collation).deterministic) return std::nullopt;
  auto program = RegexProgram::of(call[1].bytes[0], *characters);
  if (!program) return std::nullopt;
  const Vector results = generate(call, [&](uint32_t row) {
    call[0].prefetch_ahead_of(row);
    return compute(*program, call.is_null(row) ? call[1].bytes[0].substr(0, 0) : call[0].bytes[row], row);
  });
  return program->has_given_up() ? std::nullopt : Result(results);
}

template <bool kWanted>
Result matches(const Call& call) {
  return with_program(call, [](RegexProgram& program, std::string_view text, uint32_t /*row*/) {
    return program.find(text, 0, true).has_value() == kWanted;
  });
}

// The first group, if there is one.
Result substring(const Call& call) {
  auto* nulls = call.arena.array<uint8_t>(call.size);
  const Result parts = with_program(call, [nulls](RegexProgram& program, std::string_view text, uint32_t row) {
    if (!program.has_plain_groups()) program.give_up();
    const auto match = program.find(text, 0, false);
    nulls[row] = match ? 0 : 1;
    return match ? match->group(std::min<size_t>(program.groups(), 1), text) : text;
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
  const bool is_global = call.args.size() > 3;
  if (is_global && (!call[3].constant || call[3].bytes[0] != "g")) return std::nullopt;
  std::string out;
  return with_program(call, [&](RegexProgram& program, std::string_view text, uint32_t row) {
    auto match = call.is_null(row) ? std::nullopt : program.find(text, 0, false);
    if (!match) return text;
    out.clear();
    size_t copied = 0;
    while (match) {
      out += text.substr(copied, match->begin - copied);
      append_replacement(call[2].bytes[row], program, *match, text, out);
      copied = match->end();
      match = is_global ? program.find(text, copied + (match->begin == copied ? 1 : 0), false) : std::nullopt;
    }
    return program.has_given_up() ? text : call.arena.copy(out += text.substr(copied));
  });
}

}  // namespace

std::optional<Kernel> find_regex_kernel(Oid function) {
  // clang-format off
  switch (function) {
    case F_TEXTREGEXEQ: case F_BPCHARREGEXEQ: case F_REGEXP_LIKE_TEXT_TEXT: return Kernel{.run = matches<true>, .costly = true};
    case F_TEXTREGEXNE: case F_BPCHARREGEXNE: return Kernel{.run = matches<false>, .costly = true};
    case F_SUBSTRING_TEXT_TEXT: return Kernel{.run = substring, .costly = true};
    case F_REGEXP_REPLACE_TEXT_TEXT_TEXT: case F_REGEXP_REPLACE_TEXT_TEXT_TEXT_TEXT:
      return Kernel{.run = replace, .costly = true, .lengthens = true};
    default: return std::nullopt;
  }
  // clang-format on
}

}  // namespace colonnade::exec
