#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "codec/bytes.h"
#include "codec/region.h"
#include "codec/segment_format.h"
#include "codec/stored_vector.h"
#include "codec/value.h"

namespace colonnade::codec {

struct SegmentCache;

// An open segment: finds its parts, and keeps what its vectors share.
class Segment {
 public:
  Segment();
  Segment(Segment&&) noexcept;
  Segment& operator=(Segment&&) noexcept;
  ~Segment();

  void open(const Region& region);

  const SegmentHeader& header() const { return header_; }
  // Valid until another vector is asked for.
  const StoredVector& vector(uint32_t index) {
    if (index != vector_index_) load_vector(index);
    return vector_;
  }
  Value get(uint32_t row);

  Region descriptors(uint32_t first_vector, uint32_t count) const {
    return between(descriptor_offset(first_vector), descriptor_offset(first_vector + count));
  }
  Region sums_region() const { return between(descriptor_offset(header_.vectors()), dictionary_offset(header_)); }
  Region dictionary_region() const { return between(dictionary_offset(header_), header_.data_offset); }
  Region symbols_region() const { return between(header_.symbols_offset, header_.bloom_offset); }
  Region bloom_region() const { return region_.from(header_.bloom_offset); }
  Region data_region(uint32_t first_vector, uint32_t end_vector) const;

  // For a single value that has to be put together.
  ByteBuffer& value_buffer() { return value_buffer_; }
  // Emptied by open().
  SegmentCache& cache();

 private:
  static constexpr uint32_t kNoVector = UINT32_MAX;

  void load_vector(uint32_t index);
  Region between(uint64_t begin, uint64_t end) const { return region_.slice(begin, end - begin); }

  Region region_;
  SegmentHeader header_;
  uint32_t vector_index_ = kNoVector;
  StoredVector vector_;
  ByteBuffer value_buffer_;
  std::unique_ptr<SegmentCache> cache_;
};

}  // namespace colonnade::codec
