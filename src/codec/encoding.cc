#include "codec/encoding.h"

#include <array>
#include <numeric>

namespace colonnade::codec {

// Each is defined in the file of its name, under encodings/.
extern const Encoding* const kWordsEncoding;
extern const Encoding* const kScaledNumericEncoding;
extern const Encoding* const kMixedNumericEncoding;
extern const Encoding* const kPlainEncoding;
extern const Encoding* const kDictionaryEncoding;
extern const Encoding* const kWordDictionaryEncoding;
extern const Encoding* const kAlpEncoding;
extern const Encoding* const kNumberedEncoding;
extern const Encoding* const kAlphabetEncoding;
extern const Encoding* const kFsstEncoding;
extern const Encoding* const kLz4Encoding;
extern const Encoding* const kZstdEncoding;

const std::array<const Encoding*, kEncodingCount> kEncodings{
    kWordsEncoding,      kScaledNumericEncoding,  kMixedNumericEncoding, kPlainEncoding,
    kDictionaryEncoding, kWordDictionaryEncoding, kAlpEncoding,          kNumberedEncoding,
    kAlphabetEncoding,   kFsstEncoding,           kLz4Encoding,          kZstdEncoding,
};

std::span<const uint16_t> all_rows(uint32_t count) {
  static constexpr auto kRows = [] {
    std::array<uint16_t, kVectorRows> rows{};
    std::iota(rows.begin(), rows.end(), 0);
    return rows;
  }();
  return {kRows.data(), count};
}

int64_t Encoding::word_at(Segment& /*segment*/, const StoredVector& vector, uint32_t row) const {
  return vector.integers().get(row);
}

void Encoding::decode_words(Segment& /*segment*/, const StoredVector& vector, int64_t* out) const {
  vector.integers().decode_within(vector.bounds(), out);
}

void Encoding::gather_words(Segment& /*segment*/, const StoredVector& vector, std::span<const uint16_t> rows,
                            int64_t* out) const {
  vector.integers().gather_within(vector.bounds(), rows, out);
}

void Encoding::select_between(Segment& /*segment*/, const StoredVector& vector, int64_t low, int64_t high,
                              RowMask& out) const {
  vector.integers().select_between(low, high, out);
}

std::string_view Encoding::bytes_at(Segment& /*segment*/, const StoredVector& /*vector*/, uint32_t /*row*/) const {
  throw_corrupt("a vector has words where bytes were expected");
}

void Encoding::decode_bytes(Segment& segment, const StoredVector& vector, ByteBuffer& storage,
                            std::string_view* out) const {
  copy_one_by_one(segment, vector, all_rows(vector.rows), storage, out);
}

void Encoding::gather_bytes(Segment& segment, const StoredVector& vector, std::span<const uint16_t> rows,
                            ByteBuffer& storage, std::string_view* out) const {
  if (rows.size() * kSingleReadCost > vector.rows) return decode_bytes(segment, vector, storage, out);
  copy_one_by_one(segment, vector, rows, storage, out);
}

void Encoding::copy_one_by_one(Segment& segment, const StoredVector& vector, std::span<const uint16_t> rows,
                               ByteBuffer& storage, std::string_view* out) const {
  std::array<uint32_t, kVectorRows> sizes;
  storage.clear();
  for (const uint16_t row : rows) {
    const std::string_view bytes = bytes_at(segment, vector, row);
    require(storage.size() + bytes.size() <= kMaxVectorBytes, "a vector's values are too large");
    storage.append(bytes);
    sizes[row] = bytes.size();
  }
  // Only now has the storage stopped moving.
  const uint8_t* next = storage.data();
  for (const uint16_t row : rows) {
    out[row] = as_text(next, sizes[row]);
    next += sizes[row];
  }
}

}  // namespace colonnade::codec
