// Stream: the words themselves. No payload.
#include "codec/encoding.h"

namespace colonnade::codec {
namespace {

class Words final : public Encoding {
 public:
  constexpr Words()
      : Encoding({.id = EncodingId::kWords, .name = "words", .input = Input::kWords, .form = VectorForm::kWords}) {}

  bool encode(const VectorValues& values, EncodeContext& context, VectorDescriptor& descriptor,
              ByteBuffer& out) const override {
    descriptor.stream = encode_integers(values.words(), context.options, out);
    return true;
  }

  // The bounds of floats are not those of their words.
  void decode_words(Segment& segment, const StoredVector& vector, int64_t* out) const override {
    if (segment.header().kind == ValueKind::kInteger) return Encoding::decode_words(segment, vector, out);
    vector.integers().decode(out);
  }

  void gather_words(Segment& segment, const StoredVector& vector, std::span<const uint16_t> rows,
                    int64_t* out) const override {
    if (segment.header().kind == ValueKind::kInteger) return Encoding::gather_words(segment, vector, rows, out);
    vector.integers().gather(rows, out);
  }
};

constexpr Words kInstance;

}  // namespace

extern const Encoding* const kWordsEncoding = &kInstance;

}  // namespace colonnade::codec
