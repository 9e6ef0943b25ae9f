#include "codec/write/segment_writer.h"
#include "codec/write/interruption.h"

#include <algorithm>
#include <array>
#include <optional>
#include <stdexcept>

#include "codec/encoding.h"
#include "codec/numeric.h"
#include "codec/segment_format.h"
#include "codec/write/bloom_writer.h"
#include "codec/write/bounds.h"
#include "codec/write/dictionary.h"
#include "codec/write/ranking.h"
#include "codec/write/sums.h"

namespace colonnade::codec {
namespace {

class SegmentWriter {
 public:
  SegmentWriter(const Column& column, const EncodeOptions& options, ByteBuffer& out)
      : column_(column), context_{column, options}, out_(out) {}

  void consider_dictionary() {
    const EncodeOptions& options = context_.options;
    const auto allowed = [&](EncodingId id) { return options.forced_encoding.value_or(id) == id; };
    const BytesPerRow bytes_per_row = [this] { return ranking().bytes_per_row; };
    if (column_.ordinary_rows() == 0 || !has_ordinary_vector()) return;
    if (column_.holds_strings() && allowed(EncodingId::kDictionary)) {
      dictionary_ = string_dictionary(column_, options, bytes_per_row);
    } else if (is_word(column_.kind) && allowed(EncodingId::kWordDictionary)) {
      dictionary_ = word_dictionary(column_, options, bytes_per_row);
    }
  }

  void write() {
    SegmentHeader header{.kind = column_.kind, .rows = column_.rows()};
    out_.extend(descriptor_offset(header.vectors()));
    if (context_.options.keeps_sums && column_.words.size() != 0) header.sum_bytes = write_sums(column_, values_, out_);
    if (dictionary_) {
      header.dictionary_size = dictionary_->size;
      out_.append(dictionary_->stored.data(), dictionary_->stored.size());
    }

    header.data_offset = out_.size();
    // With room for the bloom filter. Growing step by step would touch twice the memory.
    if (!dictionary_ && header.rows != 0)
      out_.reserve(static_cast<size_t>(1.25 * ranking().bytes_per_row * header.rows));
    for (uint32_t index = 0; index < header.vectors(); ++index) {
      allow_interruption();
      const VectorDescriptor descriptor = write_vector(vector_range(index));
      store(out_.data() + descriptor_offset(index), descriptor);
    }

    header.symbols_offset = out_.size();
    if (uses_symbols_) context_.compressor->table().write(out_);
    header.bloom_offset = out_.size();
    write_bloom_filter(column_, dictionary_ ? &*dictionary_ : nullptr, bounds_, context_.options, out_);
    if (out_.size() > UINT32_MAX) throw std::length_error("a column segment is too large");
    store(out_.data(), header);
  }

 private:
  RowRange vector_range(uint32_t index) const {
    return {index * kVectorRows, std::min(kVectorRows, column_.rows() - index * kVectorRows)};
  }

  // Vectors with an opaque value don't use the dictionary.
  bool has_ordinary_vector() const {
    RowMask mask;
    for (uint32_t index = 0; index < divide_up(column_.rows(), kVectorRows); ++index) {
      const RowRange range = vector_range(index);
      if (column_.opaque.extract(range.first, range.count, mask) == 0) return true;
    }
    return false;
  }

  // Overwrites values_ the first time.
  const Ranking& ranking() {
    if (!ranking_) ranking_ = rank_encodings(context_, values_);
    return *ranking_;
  }

  VectorDescriptor write_vector(RowRange range) {
    if (!dictionary_ || column_.opaque.size() != 0) ranking();
    values_.select(column_, range);
    VectorDescriptor descriptor{.offset = static_cast<uint32_t>(out_.size()),
                                .null_count = static_cast<uint16_t>(values_.null_count()),
                                .has_opaque = values_.has_opaque()};
    if (has_null_mask(values_.null_count(), range.count)) write_mask(values_.nulls());
    if (values_.has_opaque()) write_mask(values_.opaque());

    const kernels::Range bounds =
        dictionary_ && !values_.has_opaque() ? write_codes(*dictionary_, range, descriptor) : write_values(descriptor);
    descriptor.min = bounds.min;
    descriptor.max = bounds.max;
    if (values_.null_count() != range.count) bounds_.push_back(bounds);
    uses_symbols_ |= descriptor.encoding == EncodingId::kFsst;
    return descriptor;
  }

  void write_mask(const RowMask& mask) { out_.append(mask.words.data(), mask_bytes(values_.rows())); }

  // These two return the vector's bounds.
  kernels::Range write_codes(const Dictionary& dictionary, RowRange range, VectorDescriptor& descriptor) {
    values_.load_codes(dictionary.codes.empty() ? column_.codes.at(range.first) : &dictionary.codes[range.first]);
    try_encoding(encoding_of(dictionary.encoding), descriptor);
    return coded_bounds(values_, dictionary.keys);
  }

  kernels::Range write_values(VectorDescriptor& descriptor) {
    values_.load_values();
    if (values_.string_bytes() > kMaxVectorBytes) throw std::length_error("a vector's values are too large");
    for (const Encoding* encoding : ranking().encodings) {
      if (try_encoding(*encoding, descriptor)) break;
    }
    return column_.holds_strings() ? string_bounds(values_) : word_bounds(column_.kind, values_.words());
  }

  bool try_encoding(const Encoding& encoding, VectorDescriptor& descriptor) {
    const size_t start = out_.size();
    descriptor.encoding = encoding.traits().id;
    descriptor.parameter = 0;
    if (encoding.encode(values_, context_, descriptor, out_)) return true;
    out_.truncate(start);
    return false;
  }

  const Column& column_;
  EncodeContext context_;
  ByteBuffer& out_;
  std::optional<Dictionary> dictionary_;
  std::optional<Ranking> ranking_;
  std::vector<kernels::Range> bounds_;
  bool uses_symbols_ = false;
  VectorValues values_;
};

// Numerics are encoded as any other bytes where few of them fit a scaled integer.
bool numerics_suit_strings(const Column& column, const EncodeOptions& options) {
  if (options.forced_encoding) return encoding_of(*options.forced_encoding).traits().input == Input::kStrings;
  return column.strings.size() > (column.rows() - column.nulls.size()) / 2;
}

Column numerics_as_strings(const Column& numerics) {
  Column column{.kind = numerics.kind, .opaque = numerics.opaque};
  std::array<char, kMaxNumericBytes> regular;
  for (uint32_t row = 0; row < numerics.rows(); ++row) {
    const int64_t word = numerics.words[row];
    uint32_t number = 0;
    if (numerics.nulls.contains(row)) {
      column.nulls.add(row);
    } else if (numerics.scales[row] == kIrregular) {
      number = column.number_for(numerics.strings[word]);
    } else {
      number = column.number_for({regular.data(), write_numeric(word, numerics.scales[row], regular.data())});
    }
    column.codes.push_back(number);
  }
  return column;
}

}  // namespace

void write_segment(const Column& column, const EncodeOptions& options, ByteBuffer& out) {
  std::optional<Column> converted;
  if (column.kind == ValueKind::kNumeric && numerics_suit_strings(column, options)) {
    converted = numerics_as_strings(column);
  }
  SegmentWriter writer(converted ? *converted : column, options, out);
  writer.consider_dictionary();
  writer.write();
}

void write_dictionary_segment(const Column& entries, const EncodeOptions& options, ByteBuffer& out) {
  SegmentWriter(entries, options, out).write();
}

}  // namespace colonnade::codec
