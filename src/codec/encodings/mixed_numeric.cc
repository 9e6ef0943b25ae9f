// Numerics of any scales, among them NaN, infinities and values too long for a word.
// Stream: each value times 10^(its own scale).
// Payload: [header of scales][header of ends][scales][ends][the bytes of the values whose scale is kIrregular]
#include <array>

#include "codec/encoding.h"
#include "codec/encodings/rebuild_numeric.h"
#include "codec/encodings/string_ends.h"

namespace colonnade::codec {
namespace {

struct Headers {
  StreamHeader scales;
  StreamHeader ends;
};

struct Payload {
  IntegerStream scales;
  IntegerStream ends;
  Region irregular;

  explicit Payload(const StoredVector& vector) {
    const auto headers = vector.payload().get<Headers>(0);
    const Region streams = vector.payload().from(sizeof headers);
    scales = {headers.scales, streams, vector.rows};
    ends = {headers.ends, streams.from(headers.scales.bytes), vector.rows};
    irregular = streams.from(headers.scales.bytes + headers.ends.bytes);
  }
};

class MixedNumeric final : public Encoding {
 public:
  constexpr MixedNumeric()
      : Encoding({.id = EncodingId::kMixedNumeric,
                  .name = "mixed numeric",
                  .input = Input::kDecimals,
                  .form = VectorForm::kBytes}) {}

  bool encode(const VectorValues& values, EncodeContext& context, VectorDescriptor& descriptor,
              ByteBuffer& out) const override {
    descriptor.stream = encode_integers(values.words(), context.options, out);
    const size_t headers_offset = out.size();
    out.extend(sizeof(Headers));
    const Headers headers{.scales = encode_integers(values.scales(), context.options, out),
                          .ends = encode_ends(values, context.options, out)};
    store(out.data() + headers_offset, headers);
    concatenate(values, out);
    return true;
  }

  std::string_view bytes_at(Segment& segment, const StoredVector& vector, uint32_t row) const override {
    const Payload payload(vector);
    const int64_t scale = payload.scales.get(row);
    if (scale != kIrregular) {
      return rebuild_numeric(vector.integers().get(row), scale, segment.value_buffer().reset(kMaxNumericBytes));
    }
    const ByteRange range = string_range(payload.ends, row);
    return as_text(payload.irregular.view(range.begin, range.size), range.size);
  }

  void decode_bytes(Segment& /*segment*/, const StoredVector& vector, ByteBuffer& storage,
                    std::string_view* out) const override {
    const Payload payload(vector);
    std::array<int64_t, kVectorRows> unscaled;
    std::array<int64_t, kVectorRows> scales;
    vector.integers().decode(unscaled.data());
    payload.scales.decode(scales.data());
    const StringEnds ends(payload.ends, vector.rows);
    const Region irregular = payload.irregular.slice(0, ends.total());

    irregular.copy(0, ends.total(), storage.reset(ends.total() + vector.rows * kMaxNumericBytes));
    ends.cut(storage.data(), out);
    uint8_t* next = storage.data() + ends.total();
    for (uint32_t row = 0; row < vector.rows; ++row) {
      if (scales[row] == kIrregular) continue;
      out[row] = rebuild_numeric(unscaled[row], scales[row], next);
      next += out[row].size();
    }
  }
};

constexpr MixedNumeric kInstance;

}  // namespace

extern const Encoding* const kMixedNumericEncoding = &kInstance;

}  // namespace colonnade::codec
