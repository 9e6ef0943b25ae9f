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

class LetterPacker {
 public:
  // Nothing if the text has too many different letters.
  static std::optional<LetterPacker> for_letters_of(std::string_view text) {
    std::array<bool, 256> seen{};
#pragma GCC unroll 8
    for (const char letter : text) seen[static_cast<uint8_t>(letter)] = true;
    LetterPacker packer;
    size_t count = 0;
    for (size_t letter = 0; letter < seen.size(); ++letter) {
      packer.indexes_[letter] = seen[letter] ? count : kAbsent;
      if (!seen[letter]) continue;
      if (count == packer.letters_.size()) return std::nullopt;
      packer.letters_[count++] = letter;
    }
    packer.width_ = width_for(std::max<size_t>(count, 2) - 1);
    return packer;
  }

  uint32_t width() const { return width_; }

  // Returns false if the text has a letter that the alphabet lacks.
  bool pack(std::string_view text, Buffer& out) const {
    out.append(letters_.data(), size_t{1} << width_);
    uint8_t* to = out.extend(divide_up(text.size(), kGroup) * width_);
    const auto* from = reinterpret_cast<const uint8_t*>(text.data());
    const uint32_t width = width_;
    uint64_t all_indexes = 0;
    const auto pack_group = [&](const uint8_t* letters) {
      uint64_t indexes = 0;
#pragma GCC unroll 8
      for (size_t i = 0; i < kGroup; ++i) indexes |= uint64_t{indexes_[letters[i]]} << 8 * i;
      all_indexes |= indexes;
      store(to, squeeze(indexes, width));
      to += width;
    };
    for (size_t group = 0; group < text.size() / kGroup; ++group, from += kGroup) pack_group(from);
    if (text.size() % kGroup != 0) {
      std::array<uint8_t, kGroup> last;
      last.fill(letters_[0]);
      std::copy_n(from, text.size() % kGroup, last.begin());
      pack_group(last.data());
    }
    return (all_indexes & kAbsent * uint64_t{0x0101010101010101}) == 0;
  }

 private:
  static constexpr uint8_t kAbsent = 0x80;

  // Closes the gaps between eight indexes of a byte each: in pairs, then in fours, then all.
  static uint64_t squeeze(uint64_t bits, uint32_t width) {
    bits = (bits & 0x00FF00FF00FF00FF) | (bits & 0xFF00FF00FF00FF00) >> (8 - width);
    bits = (bits & 0x0000FFFF0000FFFF) | (bits & 0xFFFF0000FFFF0000) >> (16 - 2 * width);
    return (bits & 0x00000000FFFFFFFF) | (bits & 0xFFFFFFFF00000000) >> (32 - 4 * width);
  }

  Letters letters_{};
  std::array<uint8_t, 256> indexes_;
  uint32_t width_ = 0;
};

// Decodes the groups that hold `range`, and returns where in `storage` it starts.
const uint8_t* unpack_letters(const StoredVector& vector, ByteRange range, Buffer& storage) {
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
              Buffer& out) const override {
    const std::string_view text = concatenated(values, context.text);
    descriptor.stream = encode_ends(values, context.options, out);
    const size_t start = out.size();
    // The text's beginning usually has all its letters, which saves a pass.
    for (const std::string_view seen : {text.substr(0, 1024), text}) {
      const std::optional<LetterPacker> packer = LetterPacker::for_letters_of(seen);
      if (!packer) break;
      descriptor.parameter = packer->width();
      out.truncate(start);
      if (packer->pack(text, out)) return true;
    }
    return false;
  }

  std::string_view bytes_at(Segment& segment, const StoredVector& vector, uint32_t row) const override {
    const ByteRange range = string_range(vector.integers(), row);
    return as_text(unpack_letters(vector, range, segment.value_buffer()), range.size);
  }

  void decode_bytes(Segment& /*segment*/, const StoredVector& vector, Buffer& storage,
                    std::string_view* out) const override {
    const StringEnds ends(vector.integers(), vector.rows);
    ends.cut(unpack_letters(vector, {0, ends.total()}, storage), out);
  }
};

constexpr Alphabet kInstance;

}  // namespace

extern const Encoding* const kAlphabetEncoding = &kInstance;

}  // namespace colonnade::codec
