// Stream: where each string ends. Payload: the strings.
#include "codec/encoding.h"
#include "codec/encodings/string_ends.h"

namespace colonnade::codec {
namespace {

class Plain final : public Encoding {
 public:
  constexpr Plain()
      : Encoding({.id = EncodingId::kPlain, .name = "plain", .input = Input::kStrings, .form = VectorForm::kBytes}) {}

  bool encode(const VectorValues& values, EncodeContext& context, VectorDescriptor& descriptor,
              ByteBuffer& out) const override {
    descriptor.stream = encode_ends(values, context.options, out);
    concatenate(values, out);
    return true;
  }

  std::string_view bytes_at(Segment& /*segment*/, const StoredVector& vector, uint32_t row) const override {
    const ByteRange range = string_range(vector.integers(), row);
    return as_text(vector.payload().view(range.begin, range.size), range.size);
  }

  void decode_bytes(Segment& /*segment*/, const StoredVector& vector, ByteBuffer& storage,
                    std::string_view* out) const override {
    const StringEnds ends(vector.integers(), vector.rows);
    const Region strings = vector.payload().slice(0, ends.total());
    strings.copy(0, ends.total(), storage.reset(ends.total()));
    ends.cut(storage.data(), out);
  }
};

constexpr Plain kInstance;

}  // namespace

extern const Encoding* const kPlainEncoding = &kInstance;

}  // namespace colonnade::codec
