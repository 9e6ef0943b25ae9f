// Floats that began as decimals, after Afroozeh, Kuffó and Boncz, "ALP: Adaptive Lossless floating-Point Compression".
// Parameter: an exponent, plus kHasExceptions. Stream: each value times 10^exponent.
// Payload, if there are exceptions: [their number: u16][their rows: u16][their words: i64]
//
// Decoding divides, which rounds as parsing the decimal did, so that one exponent does the work of the paper's two.
#include <array>
#include <bit>
#include <cmath>

#include "codec/encoding.h"
#include "codec/hash.h"
#include "codec/integer/row_list.h"

namespace colonnade::codec {
namespace {

constexpr uint8_t kHasExceptions = 0x80;
constexpr std::array kPowersOfTen{1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8, 1e9,
                                  1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18};

// Converts between words and integers at one exponent.
class Scaler {
 public:
  Scaler(ValueKind kind, uint32_t exponent) : narrow_(kind == ValueKind::kFloat32) {
    require(exponent < kPowersOfTen.size(), "floats have an impossible exponent");
    power_ = kPowersOfTen[exponent];
  }

  int64_t to_word(int64_t integer) const {
    const auto value = static_cast<double>(integer);
    return word_of(power_ == 1 ? value : value / power_);
  }

  // Nothing unless to_word() gives the same bits back.
  std::optional<int64_t> to_integer(int64_t word) const {
    const double value = narrow_ ? std::bit_cast<float>(static_cast<int32_t>(word)) : std::bit_cast<double>(word);
    const double scaled = value * power_;
    if (!(std::abs(scaled) < kernels::kMaxDoubleInteger)) return std::nullopt;
    const auto integer = static_cast<int64_t>(scaled + std::copysign(0.5, scaled));
    return to_word(integer) == word ? std::optional(integer) : std::nullopt;
  }

  // Quicker than one by one, but gives up on all if any is an exception.
  bool to_integers(std::span<const int64_t> words, int64_t* out) const {
    return !narrow_ && kernels::doubles_to_integers(words.data(), words.size(), power_, out);
  }

  void to_words(int64_t* integers, uint32_t count) const {
    kernels::integers_to_doubles(integers, count, power_);
    if (!narrow_) return;
    for (uint32_t i = 0; i < count; ++i) integers[i] = word_of(std::bit_cast<double>(integers[i]));
  }

 private:
  int64_t word_of(double value) const {
    return narrow_ ? std::bit_cast<int32_t>(static_cast<float>(value)) : std::bit_cast<int64_t>(value);
  }

  bool narrow_;
  double power_;
};

// Weighs each digit's bits on every row against the exceptions that it saves in a sample.
std::optional<uint32_t> choose_exponent(const VectorValues& values, uint32_t sample) {
  constexpr double kDigitBits = 3.32;
  constexpr double kExceptionBits = 80;
  std::optional<uint32_t> best;
  double best_bits = HUGE_VAL;
  for (uint32_t exponent = 0; exponent < kPowersOfTen.size() && exponent * kDigitBits < best_bits; ++exponent) {
    const Scaler scaler(values.kind(), exponent);
    uint32_t exceptions = 0;
    for (uint32_t i = 0; i < sample && exceptions <= sample / 2; ++i) {
      if (!scaler.to_integer(values.words()[scattered(i, values.rows())])) ++exceptions;
    }
    const double bits = exponent * kDigitBits + kExceptionBits * exceptions / sample;
    if (exceptions > sample / 2 || bits >= best_bits) continue;
    best = exponent;
    best_bits = bits;
  }
  return best;
}

struct Converted {
  uint32_t exponent;
  std::array<int64_t, kVectorRows> integers;
  uint16_t exceptions;
  std::array<uint16_t, kVectorRows> exception_rows;

  // A small sample usually finds the exponent. Many exceptions say that it did not.
  bool convert(const VectorValues& values) {
    for (const uint32_t sample : {12, 96}) {
      const std::optional<uint32_t> chosen = choose_exponent(values, sample);
      if (!chosen) return false;
      convert(values, *chosen);
      if (exceptions <= values.rows() / 32) break;
    }
    return true;
  }

  void convert(const VectorValues& values, uint32_t chosen) {
    const Scaler scaler(values.kind(), exponent = chosen);
    const std::span<const int64_t> words = values.words();
    exceptions = 0;
    if (scaler.to_integers(words, integers.data())) return;
    RowMask gaps;
    for (uint32_t row = 0; row < words.size(); ++row) {
      if (const std::optional<int64_t> integer = scaler.to_integer(words[row])) [[likely]] {
        integers[row] = *integer;
      } else {
        exception_rows[exceptions++] = row;
        gaps.set(row);
      }
    }
    fill_gaps({integers.data(), words.size()}, gaps);
  }
};

Scaler scaler_of(const Segment& segment, const StoredVector& vector) {
  return {segment.header().kind, vector.descriptor.parameter & (kHasExceptions - 1U)};
}

bool has_exceptions(const StoredVector& vector) { return (vector.descriptor.parameter & kHasExceptions) != 0; }

struct Exceptions {
  uint32_t count;
  Region rows;
  Region words;

  explicit Exceptions(const Region& payload)
      : count(payload.get<uint16_t>(0)),
        rows(payload.from(sizeof(uint16_t))),
        words(rows.from(RowList::bytes(count))) {}

  void patch(int64_t* out) const {
    std::array<int64_t, kVectorRows> exceptions;
    require(count <= kVectorRows, "a vector has more exceptions than rows");
    words.copy(0, count * sizeof(int64_t), exceptions.data());
    const RowList list(rows, count);
    for (uint32_t index = 0; index < count; ++index) out[list[index]] = exceptions[index];
  }
};

class Alp final : public Encoding {
 public:
  constexpr Alp()
      : Encoding({.id = EncodingId::kAlp,
                  .name = "ALP",
                  .input = Input::kFloats,
                  .form = VectorForm::kWords,
                  .weight = 1.1}) {}

  bool encode(const VectorValues& values, EncodeContext& context, VectorDescriptor& descriptor,
              ByteBuffer& out) const override {
    Converted converted;
    if (!converted.convert(values)) return false;
    descriptor.parameter = converted.exponent;
    descriptor.stream = encode_integers({converted.integers.data(), values.rows()}, context.options, out);
    if (converted.exceptions == 0) return true;

    const std::span rows(converted.exception_rows.data(), converted.exceptions);
    descriptor.parameter |= kHasExceptions;
    out.put(converted.exceptions);
    out.append(rows.data(), rows.size_bytes());
    for (const uint16_t row : rows) out.put(values.words()[row]);
    return true;
  }

  int64_t word_at(Segment& segment, const StoredVector& vector, uint32_t row) const override {
    if (has_exceptions(vector)) {
      const Exceptions exceptions(vector.payload());
      if (const auto index = RowList(exceptions.rows, exceptions.count).find(row)) {
        return exceptions.words.get<int64_t>(*index * sizeof(int64_t));
      }
    }
    return scaler_of(segment, vector).to_word(vector.integers().get(row));
  }

  void decode_words(Segment& segment, const StoredVector& vector, int64_t* out) const override {
    vector.integers().decode(out);
    scaler_of(segment, vector).to_words(out, vector.rows);
    if (has_exceptions(vector)) Exceptions(vector.payload()).patch(out);
  }

  void gather_words(Segment& segment, const StoredVector& vector, std::span<const uint16_t> rows,
                    int64_t* out) const override {
    if (!vector.integers().gathers(rows.size())) return decode_words(segment, vector, out);
    vector.integers().gather(rows, out);
    const Scaler scaler = scaler_of(segment, vector);
    for (const uint16_t row : rows) out[row] = scaler.to_word(out[row]);
    if (has_exceptions(vector)) Exceptions(vector.payload()).patch(out);
  }
};

constexpr Alp kInstance;

}  // namespace

extern const Encoding* const kAlpEncoding = &kInstance;

}  // namespace colonnade::codec
