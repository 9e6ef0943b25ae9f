// An encoding turns one vector's values into a stream of integers and a payload, and back.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "codec/bytes.h"
#include "codec/encode_options.h"
#include "codec/fsst/search.h"
#include "codec/segment.h"
#include "codec/stored_vector.h"
#include "codec/value.h"
#include "codec/write/encode_context.h"
#include "codec/write/vector_values.h"

namespace colonnade::codec {

// Reading one byte value alone costs about as much as decoding this many with their vector.
inline constexpr size_t kSingleReadCost = 8;

// What an encoding takes from VectorValues.
enum class Input : uint8_t {
  kWords,     // Of integers or floats.
  kFloats,    // Words that are floats.
  kDecimals,  // Numerics as words and scales.
  kStrings,   // Of bytes or numerics.
};

constexpr bool can_hold(Input input, ValueKind kind) {
  switch (input) {
    case Input::kWords: return is_word(kind);
    case Input::kFloats: return is_word(kind) && kind != ValueKind::kInteger;
    case Input::kDecimals: return kind == ValueKind::kNumeric;
    case Input::kStrings: return !is_word(kind);
  }
  return false;
}

class Encoding {
 public:
  struct Traits {
    EncodingId id;
    std::string_view name;
    Input input;
    VectorForm form;
    // Its size counts this many times when encodings are compared, which allows for the time to decode it.
    // With zero, it is taken wherever it applies.
    double weight = 1;
    // Takes dictionary codes as words. Whether a segment has a dictionary is decided apart.
    bool coded = false;
  };

  constexpr explicit Encoding(const Traits& traits) : traits_(traits) {}
  const Traits& traits() const { return traits_; }

  // Whether the options allow it and the column is large enough. May learn from the sample.
  virtual bool prepare(EncodeContext& /*context*/) const { return true; }
  // Appends the stream and the payload, and sets the descriptor's stream and parameter. Returns false if it can't
  // hold these values; the caller then drops what was appended.
  virtual bool encode(const VectorValues& values, EncodeContext& context, VectorDescriptor& descriptor,
                      ByteBuffer& out) const = 0;

  // For the forms that have words. The defaults take the stream's integers for the words.
  virtual int64_t word_at(Segment& segment, const StoredVector& vector, uint32_t row) const;
  virtual void decode_words(Segment& segment, const StoredVector& vector, int64_t* out) const;
  virtual void gather_words(Segment& segment, const StoredVector& vector, std::span<const uint16_t> rows,
                            int64_t* out) const;
  // NULL rows and bits past the last row are left unspecified. low <= high.
  virtual void select_between(Segment& segment, const StoredVector& vector, int64_t low, int64_t high,
                              RowMask& out) const;

  // For bytes and numerics. A single value lasts until the next read; the others are kept in `storage`.
  virtual std::string_view bytes_at(Segment& segment, const StoredVector& vector, uint32_t row) const;
  // Writes exactly as many as the vector has rows.
  virtual void decode_bytes(Segment& segment, const StoredVector& vector, ByteBuffer& storage,
                            std::string_view* out) const;
  // The default reads few rows one by one, and decodes the vector for more.
  virtual void gather_bytes(Segment& segment, const StoredVector& vector, std::span<const uint16_t> rows,
                            ByteBuffer& storage, std::string_view* out) const;
  // Sets the rows that may have the search's text, and clears the others. False unless that is quicker than decoding.
  virtual bool search(Segment& /*segment*/, const StoredVector& /*vector*/, fsst::Search& /*search*/,
                      RowMask& /*out*/) const {
    return false;
  }

 protected:
  ~Encoding() = default;

  void copy_one_by_one(Segment& segment, const StoredVector& vector, std::span<const uint16_t> rows,
                       ByteBuffer& storage, std::string_view* out) const;

 private:
  Traits traits_;
};

// The registry, in the order of the ids.
inline constexpr size_t kEncodingCount = 12;
extern const std::array<const Encoding*, kEncodingCount> kEncodings;

inline const Encoding& encoding_of(EncodingId id) { return *kEncodings[static_cast<size_t>(id)]; }

// The same for an id that was read from a segment of this kind.
inline const Encoding& stored_encoding(EncodingId id, ValueKind kind) {
  require(static_cast<size_t>(id) < kEncodingCount && can_hold(encoding_of(id).traits().input, kind),
          "a vector has an unknown encoding");
  return encoding_of(id);
}

// 0, 1, 2 and so on.
std::span<const uint16_t> all_rows(uint32_t count);

}  // namespace colonnade::codec
