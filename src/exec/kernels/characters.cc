#include "exec/kernels/characters.h"

#include <algorithm>

#include "pg/boundary.h"
#include "vector/simd.h"

extern "C" {
#include "mb/pg_wchar.h"
#include "utils/formatting.h"
}

namespace colonnade::exec {

// Turkish, for one, has other partners for I and i.
bool has_usual_ascii_case(Oid collation) {
  if (!OidIsValid(collation)) return false;
  return pg_call([collation] {
    char* lower = str_tolower("I", 1, collation);
    char* upper = str_toupper("i", 1, collation);
    const bool usual = std::strcmp(lower, "i") == 0 && std::strcmp(upper, "I") == 0;
    pfree(lower);
    pfree(upper);
    return usual;
  });
}

std::optional<Characters> Characters::of_database() {
  if (GetDatabaseEncoding() == PG_UTF8) return Characters(true);
  return pg_database_encoding_max_length() == 1 ? std::optional(Characters(false)) : std::nullopt;
}

size_t Characters::count(std::string_view text) const {
  return utf8_ ? text.size() - simd::count_continuations(text) : text.size();
}

size_t Characters::skip(std::string_view text, int64_t count) const {
  const size_t least = std::clamp<int64_t>(count, 0, static_cast<int64_t>(text.size()));
  if (!utf8_ || is_ascii(text.substr(0, least))) return least;
  size_t at = 0;
  for (; at < text.size(); ++at) {
    if (starts(text[at]) && count-- == 0) break;
  }
  return at;
}

Result change_case(const Call& call, const Vector& texts, LetterCase letter_case) {
  if (!std::all_of(texts.bytes, texts.bytes + call.size, is_ascii) || !has_usual_ascii_case(call.collation)) {
    return std::nullopt;
  }
  return generate(call, [&](uint32_t row) { return with_ascii_case(texts.bytes[row], letter_case, call.arena); });
}

}  // namespace colonnade::exec
