// Text as characters, in UTF-8 or an encoding of one byte each.
#pragma once

#include <cstring>
#include <string_view>

#include "exec/kernels/kernel.h"

namespace colonnade::exec {

// For text that is followed by slack, as in a vector.
inline bool is_ascii(std::string_view text) {
  uint64_t bits = 0;
  uint64_t word = 0;
  size_t at = 0;
  for (; at + sizeof word <= text.size(); at += sizeof word) {
    std::memcpy(&word, text.data() + at, sizeof word);
    bits |= word;
  }
  std::memcpy(&word, text.data() + at, sizeof word);
  bits |= word & ((uint64_t{1} << 8 * (text.size() - at)) - 1);
  return (bits & 0x8080808080808080) == 0;
}

class Characters {
 public:
  // Empty in a database with another encoding, where one character's bytes can be part of another's.
  static std::optional<Characters> of_database();

  bool starts(char byte) const { return !utf8_ || (byte & 0xc0) != 0x80; }
  size_t count(std::string_view text) const;
  // The bytes of the first `count` characters, or of all if there are fewer.
  size_t skip(std::string_view text, int64_t count) const;

 private:
  explicit Characters(bool utf8) : utf8_(utf8) {}

  bool utf8_;
};

enum class LetterCase : uint8_t { kLower, kUpper };

bool has_usual_ascii_case(Oid collation);

// Other bytes stay as they are.
inline std::string_view with_ascii_case(std::string_view text, LetterCase letter_case, Arena& arena) {
  const char first = letter_case == LetterCase::kLower ? 'A' : 'a';
  char* changed = arena.allocate(text.size(), 1);
  std::ranges::transform(text, changed, [first](char c) {
    return static_cast<char>(static_cast<uint8_t>(c - first) < 26 ? c ^ 0x20 : c);
  });
  return {changed, text.size()};
}

// As lower() and upper(). Empty unless the texts are ASCII and the collation treats it in the usual way.
Result change_case(const Call& call, const Vector& texts, LetterCase letter_case);

}  // namespace colonnade::exec
