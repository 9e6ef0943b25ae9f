#include "exec/kernels/characters.h"
#include "exec/kernels/integers.h"
#include "pg/injection_point.h"
#include "vector/datums.h"
#include "vector/keys/comparison.h"

extern "C" {
#include "utils/fmgroids.h"
}

namespace colonnade::exec {
namespace {

// Bytes can be searched for only where they stand for whole characters and nothing else equals them.
std::optional<Characters> searchable(const Call& call) {
  return Collation::of(call.collation).deterministic ? Characters::of_database() : std::nullopt;
}

size_t find(std::string_view text, std::string_view part) { return part.empty() ? 0 : simd::find(text, part); }

Result byte_length(const Call& call) {
  return generate(call, [texts = call[0].bytes](uint32_t row) { return texts[row].size(); });
}

// Decoded texts mostly lie one after the other, and can be examined as one.
bool is_one_ascii_text(const Vector& vector) {
  const std::span texts(vector.bytes, vector.size);
  const auto has_gap = [](std::string_view a, std::string_view b) { return a.end() != b.begin(); };
  return std::ranges::adjacent_find(texts, has_gap) == texts.end() &&
         is_ascii({texts.front().begin(), texts.back().end()});
}

template <bool kPadded>
Result length(const Call& call) {
  const auto characters = Characters::of_database();
  if (!characters) return std::nullopt;
  if (!kPadded && is_one_ascii_text(call[0])) {
    pg::fast_path("length of ascii");
    return byte_length(call);
  }
  return generate(call, [&, texts = call[0].bytes](uint32_t row) {
    return characters->count(kPadded ? without_padding(texts[row]) : texts[row]);
  });
}

template <LetterCase kCase>
Result to_case(const Call& call) {
  return change_case(call, call[0], kCase);
}

// A negative count says how many characters to leave out.
template <bool kLeft>
Result end_of(const Call& call) {
  const auto characters = Characters::of_database();
  if (!characters || bounds_of(call[1]).min == INT32_MIN) return std::nullopt;
  return generate(call, [&](uint32_t row) {
    const std::string_view text = call[0].bytes[row];
    const int64_t count = call[1].words[row];
    const int64_t total = (count < 0) == kLeft ? static_cast<int64_t>(characters->count(text)) : 0;
    return kLeft ? text.substr(0, characters->skip(text, total + count))
                 : text.substr(characters->skip(text, total - count));
  });
}

Result substring(const Call& call) {
  const auto characters = Characters::of_database();
  const bool has_length = call.args.size() == 3;
  if (!characters || (has_length && bounds_of(call[2]).min < 0)) return std::nullopt;
  return generate(call, [&](uint32_t row) {
    const int64_t before = call[1].words[row] - 1;
    const std::string_view rest = call[0].bytes[row].substr(characters->skip(call[0].bytes[row], before));
    return has_length ? rest.substr(0, characters->skip(rest, call[2].words[row] + std::min<int64_t>(before, 0)))
                      : rest;
  });
}

Result concatenate(const Call& call) {
  const std::string_view* a = call[0].bytes;
  const std::string_view* b = call[1].bytes;
  size_t total = 0;
  for (uint32_t row = 0; row < call.size; ++row) total += a[row].size() + b[row].size();
  if (total > kExpansionBudget) return std::nullopt;  // Row by row, a speculation notices in time.
  return generate(call, [&](uint32_t row) {
    char* joined = call.arena.allocate(a[row].size() + b[row].size(), 1);
    std::ranges::copy(b[row], std::ranges::copy(a[row], joined).out);
    return std::string_view(joined, a[row].size() + b[row].size());
  });
}

template <bool kStart, bool kEnd>
Result trim(const Call& call) {
  return generate(call, [texts = call[0].bytes](uint32_t row) {
    const std::string_view text = kEnd ? without_padding(texts[row]) : texts[row];
    return kStart ? text.substr(std::min(text.find_first_not_of(' '), text.size())) : text;
  });
}

Result starts_with(const Call& call) {
  if (!searchable(call)) return std::nullopt;
  return generate(call, [&](uint32_t row) { return call[0].bytes[row].starts_with(call[1].bytes[row]); });
}

Result position(const Call& call) {
  const auto characters = searchable(call);
  if (!characters) return std::nullopt;
  return generate(call, [&](uint32_t row) {
    const size_t at = find(call[0].bytes[row], call[1].bytes[row]);
    return at == std::string_view::npos ? 0 : characters->count(call[0].bytes[row].substr(0, at)) + 1;
  });
}

Result split_part(const Call& call) {
  if (!searchable(call) || !call[1].constant || call[1].bytes[0].empty() || bounds_of(call[2]).min < 1)
    return std::nullopt;
  const std::string_view separator = call[1].bytes[0];
  return generate(call, [&](uint32_t row) {
    std::string_view rest = call[0].bytes[row];
    for (int64_t part = call[2].words[row]; part > 1; --part) {
      const size_t at = find(rest, separator);
      if (at == std::string_view::npos) return rest.substr(0, 0);
      rest.remove_prefix(at + separator.size());
    }
    return rest.substr(0, find(rest, separator));
  });
}

}  // namespace

std::optional<Kernel> find_text_kernel(Oid function) {
  // clang-format off
  switch (function) {
    case F_OCTET_LENGTH_TEXT: case F_OCTET_LENGTH_BYTEA: case F_OCTET_LENGTH_BPCHAR: case F_LENGTH_BYTEA:
      return Kernel{byte_length, false, true};
    case F_LENGTH_TEXT: case F_TEXTLEN: case F_CHAR_LENGTH_TEXT: case F_CHARACTER_LENGTH_TEXT:
      return Kernel{length<false>, false, true};
    case F_LENGTH_BPCHAR: case F_CHAR_LENGTH_BPCHAR: case F_CHARACTER_LENGTH_BPCHAR:
      return Kernel{length<true>, false, true};
    case F_LOWER_TEXT: return Kernel{to_case<LetterCase::kLower>, false, true};
    case F_UPPER_TEXT: return Kernel{to_case<LetterCase::kUpper>, false, true};
    case F_LEFT: return Kernel{end_of<true>, false, true};
    case F_RIGHT: return Kernel{end_of<false>, false, true};
    case F_SUBSTR_TEXT_INT4: case F_SUBSTR_TEXT_INT4_INT4: case F_SUBSTRING_TEXT_INT4: case F_SUBSTRING_TEXT_INT4_INT4:
      return Kernel{substring, true, true};
    case F_TEXTCAT: return Kernel{.run = concatenate, .costly = true, .lengthens = true};
    case F_BTRIM_TEXT: return Kernel{trim<true, true>, false, true};
    case F_LTRIM_TEXT: return Kernel{trim<true, false>, false, true};
    case F_RTRIM_TEXT: case F_TEXT_BPCHAR: return Kernel{trim<false, true>, false, true};
    case F_STARTS_WITH: return Kernel{starts_with, true, true};
    case F_STRPOS: case F_POSITION_TEXT_TEXT: return Kernel{position, true, true};
    case F_SPLIT_PART: return Kernel{split_part, true, true};
    default: return std::nullopt;
  }
  // clang-format on
}

}  // namespace colonnade::exec
