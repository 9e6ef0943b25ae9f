#include "codec/segment.h"

#include <algorithm>

#include "codec/encoding.h"
#include "codec/segment_cache.h"

namespace colonnade::codec {
namespace {

bool test_bit(const Region& mask, uint32_t row) { return (mask.get<uint8_t>(row / 8) >> row % 8 & 1) != 0; }

}  // namespace

Segment::Segment() = default;
Segment::Segment(Segment&&) noexcept = default;
Segment& Segment::operator=(Segment&&) noexcept = default;
Segment::~Segment() = default;

void Segment::open(const Region& region) {
  vector_index_ = kNoVector;
  header_ = {};
  if (cache_) cache_->clear();

  const auto header = region.get<SegmentHeader>(0);
  require(header.version == kSegmentVersion, "a column segment has an unknown version");
  require(header.kind >= ValueKind::kInteger && header.kind <= ValueKind::kBytes,
          "a column segment has an unknown kind of value");
  require(header.sum_bytes <= kMaxSumBytes && dictionary_offset(header) <= header.data_offset &&
              header.data_offset <= header.symbols_offset && header.symbols_offset <= header.bloom_offset &&
              header.bloom_offset <= region.size() && header.dictionary_size <= header.rows,
          "a column segment's header does not fit its size");
  region_ = region;
  header_ = header;
}

void Segment::load_vector(uint32_t index) {
  require(index < header_.vectors(), "a column segment has too few rows");
  vector_index_ = kNoVector;
  const VectorDescriptor& descriptor = vector_.descriptor = region_.get<VectorDescriptor>(descriptor_offset(index));
  const uint32_t rows = vector_.rows = std::min(kVectorRows, header_.rows - index * kVectorRows);
  require(descriptor.null_count <= rows, "a vector has more NULLs than rows");
  vector_.encoding = &stored_encoding(descriptor.encoding, header_.kind);
  vector_.data = region_.from(descriptor.offset);
  const uint32_t masks = (has_null_mask(descriptor.null_count, rows) ? 1 : 0) + descriptor.has_opaque;
  vector_.stream_offset = masks * mask_bytes(rows);
  vector_index_ = index;
}

Value Segment::get(uint32_t row) {
  const StoredVector& stored = vector(row / kVectorRows);
  row %= kVectorRows;
  require(row < stored.rows, "a column segment has too few rows");
  const uint32_t null_count = stored.descriptor.null_count;
  if (null_count != 0 && (null_count == stored.rows || test_bit(stored.data, row))) return {};
  if (is_word(header_.kind))
    return {.state = ValueState::kPresent, .word = stored.encoding->word_at(*this, stored, row)};

  const bool opaque = stored.descriptor.has_opaque && test_bit(stored.opaque_mask(), row);
  return {.state = opaque ? ValueState::kOpaque : ValueState::kPresent,
          .bytes = stored.encoding->bytes_at(*this, stored, row)};
}

Region Segment::data_region(uint32_t first_vector, uint32_t end_vector) const {
  const auto start = [&](uint32_t index) {
    if (index >= header_.vectors()) return header_.symbols_offset;
    return region_.get<VectorDescriptor>(descriptor_offset(index)).offset;
  };
  return between(start(first_vector), start(std::max(first_vector, end_vector)));
}

SegmentCache& Segment::cache() {
  if (!cache_) cache_ = std::make_unique<SegmentCache>();
  return *cache_;
}

}  // namespace colonnade::codec
