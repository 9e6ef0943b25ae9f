// Stream: each row's index into the segment's dictionary of byte values. No payload.
#include <array>

#include "codec/dictionary_reader.h"
#include "codec/encoding.h"

namespace colonnade::codec {
namespace {

kernels::Range valid_codes(const Segment& segment) { return {0, int64_t{segment.header().dictionary_size} - 1}; }

class Dictionary final : public Encoding {
 public:
  constexpr Dictionary()
      : Encoding({.id = EncodingId::kDictionary,
                  .name = "dictionary",
                  .input = Input::kStrings,
                  .form = VectorForm::kCodes,
                  .coded = true}) {}

  bool encode(const VectorValues& values, EncodeContext& context, VectorDescriptor& descriptor,
              ByteBuffer& out) const override {
    descriptor.stream = encode_integers(values.words(), context.options, out);
    return true;
  }

  void decode_words(Segment& segment, const StoredVector& vector, int64_t* out) const override {
    vector.integers().decode_within(valid_codes(segment), out);
  }

  void gather_words(Segment& segment, const StoredVector& vector, std::span<const uint16_t> rows,
                    int64_t* out) const override {
    vector.integers().gather_within(valid_codes(segment), rows, out);
  }

  std::string_view bytes_at(Segment& segment, const StoredVector& vector, uint32_t row) const override {
    return DictionaryReader::of(segment).entry(vector.integers().get(row));
  }

  void decode_bytes(Segment& segment, const StoredVector& vector, ByteBuffer& storage,
                    std::string_view* out) const override {
    gather_bytes(segment, vector, all_rows(vector.rows), storage, out);
  }

  void gather_bytes(Segment& segment, const StoredVector& vector, std::span<const uint16_t> rows, ByteBuffer& storage,
                    std::string_view* out) const override {
    DictionaryReader& dictionary = DictionaryReader::of(segment);
    // A scan that wants this many rows of one vector will want as many of the others.
    if (!dictionary.worth_decoding(rows.size() * (rows.size() > kVectorRows / 4 ? segment.header().vectors() : 1))) {
      return copy_one_by_one(segment, vector, rows, storage, out);
    }
    const std::span<const std::string_view> entries = dictionary.entries();
    std::array<int64_t, kVectorRows> codes;
    gather_words(segment, vector, rows, codes.data());
    for (const uint16_t row : rows) out[row] = entries[codes[row]];
  }
};

constexpr Dictionary kInstance;

}  // namespace

extern const Encoding* const kDictionaryEncoding = &kInstance;

}  // namespace colonnade::codec
