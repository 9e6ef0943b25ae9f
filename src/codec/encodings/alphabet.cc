// Strings of few different letters, such as hexadecimal or base64.
// Parameter: the bits for a letter. Stream: where each string ends, in letters.
// Payload: [the alphabet: 2^bits letters][each letter's index, packed in whole groups of eight]
#include <algorithm>
#include <array>

#include "codec/encoding.h"
#include "codec/encodings/string_ends.h"

namespace colonnade::codec {
namespace {

constexpr uint32_t kMaxWidth = 6;
constexpr size_t kGroup = 8;  // Letters, which pack into `width` bytes.

using Letters = std::array<uint8_t, size_t{1} << kMaxWidth>;

// The different letters of a text, ascending.
struct LetterSet {
  Letters letters{};
  size_t count = 0;

  // Nothing if there are too many.
  static std::optional<LetterSet> of(std::string_view text) {
    std::array<bool, 256> seen{};
    for (const char letter : text) seen[static_cast<uint8_t>(letter)] = true;
    LetterSet set;
    for (size_t letter = 0; letter < seen.size(); ++letter) {
      if (!seen[letter]) continue;
      if (set.count == set.letters.size()) return std::nullopt;
      set.letters[set.count++] = letter;
    }
    return set;
  }

  uint32_t width() const { return width_for(std::max<size_t>(count, 2) - 1); }

  // Returns false if the text has a letter that the set lacks.
  bool pack(std::string_view text, ByteBuffer& out) const {
    out.append(letters.data(), size_t{1} << width());
    uint8_t* packed = out.extend(divide_up(text.size(), kGroup) * width());
    return kernels::pack_letters(text, std::span(letters).first(count), width(), packed);
  }
};

// Decodes the groups that hold `range`, and returns where in `storage` it starts.
const uint8_t* unpack_letters(const StoredVector& vector, ByteRange range, ByteBuffer& storage) {
  const uint32_t width = vector.descriptor.parameter;
  require(width >= 1 && width <= kMaxWidth, "an alphabet has an impossible size");
  const size_t alphabet_size = size_t{1} << width;
  Letters letters;
  std::memcpy(letters.data(), vector.payload().view(0, alphabet_size), std::max<size_t>(alphabet_size, 16));

  const size_t skipped = range.begin % kGroup;
  const size_t groups = divide_up(skipped + range.size, kGroup);
  const uint8_t* packed = vector.payload().view(alphabet_size + range.begin / kGroup * width, groups * width);
  uint8_t* out = storage.reset(groups * kGroup);
  if (width == 4) {
    kernels::translate_nibbles(packed, groups * width, letters.data(), out);
  } else {
    for (size_t group = 0; group < groups; ++group, packed += width) {
      auto bits = load<uint64_t>(packed);
#pragma GCC unroll 8
      for (size_t i = 0; i < kGroup; ++i, bits >>= width) *out++ = letters[bits & (alphabet_size - 1)];
    }
  }
  return storage.data() + skipped;
}

class Alphabet final : public Encoding {
 public:
  constexpr Alphabet()
      : Encoding({.id = EncodingId::kAlphabet,
                  .name = "alphabet",
                  .input = Input::kStrings,
                  .form = VectorForm::kBytes,
                  .weight = 1.2}) {}

  // For less text, the alphabet itself takes what it saves.
  bool prepare(EncodeContext& context) const override {
    return context.column.strings.total_bytes() >= 128 || context.options.forced_encoding;
  }

  bool encode(const VectorValues& values, EncodeContext& context, VectorDescriptor& descriptor,
              ByteBuffer& out) const override {
    const std::string_view text = concatenated(values, context.text);
    descriptor.stream = encode_ends(values, context.options, out);
    const size_t start = out.size();
    // The text's beginning usually has all its letters, which saves a pass.
    for (const std::string_view seen : {text.substr(0, 1024), text}) {
      const std::optional<LetterSet> letters = LetterSet::of(seen);
      if (!letters) break;
      descriptor.parameter = letters->width();
      out.truncate(start);
      if (letters->pack(text, out)) return true;
    }
    return false;
  }

  std::string_view bytes_at(Segment& segment, const StoredVector& vector, uint32_t row) const override {
    const ByteRange range = string_range(vector.integers(), row);
    return as_text(unpack_letters(vector, range, segment.value_buffer()), range.size);
  }

  void decode_bytes(Segment& /*segment*/, const StoredVector& vector, ByteBuffer& storage,
                    std::string_view* out) const override {
    const StringEnds ends(vector.integers(), vector.rows);
    ends.cut(unpack_letters(vector, {0, ends.total()}, storage), out);
  }
};

constexpr Alphabet kInstance;

}  // namespace

extern const Encoding* const kAlphabetEncoding = &kInstance;

}  // namespace colonnade::codec
