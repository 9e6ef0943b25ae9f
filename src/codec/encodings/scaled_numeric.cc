// Numerics that all have one display scale. Parameter: the scale. Stream: each value times 10^scale. No payload.
#include <array>

#include "codec/encoding.h"
#include "codec/encodings/rebuild_numeric.h"

namespace colonnade::codec {
namespace {

class ScaledNumeric final : public Encoding {
 public:
  // The engine computes on this form directly, so it is taken wherever it applies.
  constexpr ScaledNumeric()
      : Encoding({.id = EncodingId::kScaledNumeric,
                  .name = "scaled numeric",
                  .input = Input::kDecimals,
                  .form = VectorForm::kScaled,
                  .weight = 0}) {}

  bool encode(const VectorValues& values, EncodeContext& context, VectorDescriptor& descriptor,
              ByteBuffer& out) const override {
    const kernels::Range scales = kernels::range_of(values.scales().data(), values.rows());
    if (scales.min != scales.max || scales.max == kIrregular) return false;
    descriptor.parameter = scales.max;
    descriptor.stream = encode_integers(values.words(), context.options, out);
    return true;
  }

  std::string_view bytes_at(Segment& segment, const StoredVector& vector, uint32_t row) const override {
    return rebuild_numeric(vector.integers().get(row), vector.descriptor.parameter,
                           segment.value_buffer().reset(kMaxNumericBytes));
  }

  void decode_bytes(Segment& segment, const StoredVector& vector, ByteBuffer& storage,
                    std::string_view* out) const override {
    gather_bytes(segment, vector, all_rows(vector.rows), storage, out);
  }

  void gather_bytes(Segment& /*segment*/, const StoredVector& vector, std::span<const uint16_t> rows,
                    ByteBuffer& storage, std::string_view* out) const override {
    std::array<int64_t, kVectorRows> unscaled;
    vector.integers().gather(rows, unscaled.data());
    uint8_t* next = storage.reset(rows.size() * kMaxNumericBytes);
    for (const uint16_t row : rows) {
      out[row] = rebuild_numeric(unscaled[row], vector.descriptor.parameter, next);
      next += out[row].size();
    }
  }
};

constexpr ScaledNumeric kInstance;

}  // namespace

extern const Encoding* const kScaledNumericEncoding = &kInstance;

}  // namespace colonnade::codec
