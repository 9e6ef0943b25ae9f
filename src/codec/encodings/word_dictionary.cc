// Stream: each row's index into the segment's dictionary, which is [ascending words: i64]. No payload.
#include <algorithm>

#include "codec/encoding.h"
#include "codec/segment_cache.h"

namespace colonnade::codec {
namespace {

std::span<const int64_t> entries_of(Segment& segment) {
  std::vector<int64_t>& entries = segment.cache().word_dictionary;
  if (entries.empty()) {
    const uint32_t size = segment.header().dictionary_size;
    const Region stored = segment.dictionary_region();
    require(size != 0 && stored.size() == size * sizeof(int64_t), "a dictionary does not match its column segment");
    std::vector<int64_t> loaded(size);
    stored.copy(0, stored.size(), loaded.data());
    require(std::ranges::is_sorted(loaded), "a dictionary is out of order");
    entries = std::move(loaded);
  }
  return entries;
}

// The codes of the words in `range`. The first is greater than the last if there are none.
kernels::Range codes_between(std::span<const int64_t> entries, kernels::Range range) {
  return {std::ranges::lower_bound(entries, range.min) - entries.begin(),
          std::ranges::upper_bound(entries, range.max) - entries.begin() - 1};
}

// Integers are trusted to lie within their vector's bounds.
kernels::Range valid_codes(const Segment& segment, const StoredVector& vector, std::span<const int64_t> entries) {
  if (segment.header().kind == ValueKind::kInteger) return codes_between(entries, vector.bounds());
  return {0, std::ssize(entries) - 1};
}

class WordDictionary final : public Encoding {
 public:
  constexpr WordDictionary()
      : Encoding({.id = EncodingId::kWordDictionary,
                  .name = "word dictionary",
                  .input = Input::kWords,
                  .form = VectorForm::kWords,
                  .coded = true}) {}

  bool encode(const VectorValues& values, EncodeContext& context, VectorDescriptor& descriptor,
              ByteBuffer& out) const override {
    descriptor.stream = encode_integers(values.words(), context.options, out);
    return true;
  }

  int64_t word_at(Segment& segment, const StoredVector& vector, uint32_t row) const override {
    return segment.dictionary_region().get<int64_t>(sizeof(int64_t) * vector.integers().get(row));
  }

  void decode_words(Segment& segment, const StoredVector& vector, int64_t* out) const override {
    const std::span<const int64_t> entries = entries_of(segment);
    vector.integers().decode_within(valid_codes(segment, vector, entries), out);
#pragma GCC unroll 8
    for (int64_t& word : std::span(out, vector.rows)) word = entries[word];
  }

  void gather_words(Segment& segment, const StoredVector& vector, std::span<const uint16_t> rows,
                    int64_t* out) const override {
    const std::span<const int64_t> entries = entries_of(segment);
    std::array<int64_t, kVectorRows> codes;  // Not `out`, where other rows would be left with codes for words.
    vector.integers().gather_within(valid_codes(segment, vector, entries), rows, codes.data());
    for (const uint16_t row : rows) out[row] = entries[codes[row]];
  }

  void select_between(Segment& segment, const StoredVector& vector, int64_t low, int64_t high,
                      RowMask& out) const override {
    const kernels::Range codes = codes_between(entries_of(segment), {low, high});
    if (codes.min > codes.max) return out.words.fill(0);
    vector.integers().select_between(codes.min, codes.max, out);
  }
};

constexpr WordDictionary kInstance;

}  // namespace

extern const Encoding* const kWordDictionaryEncoding = &kInstance;

}  // namespace colonnade::codec
