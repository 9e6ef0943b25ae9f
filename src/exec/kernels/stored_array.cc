#include "exec/kernels/stored_array.h"

#include "pg/boundary.h"
#include "vector/scaled.h"

extern "C" {
#include "access/tupmacs.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
}

namespace colonnade::exec {

std::optional<ElementType> ElementType::of(Oid element) {
  const ValueType type = ValueType::of(element);
  if (type.length < -1) return std::nullopt;
  int16 length = 0;
  bool by_value = false;
  char alignment = 0;
  pg_call([&] { get_typlenbyvalalign(element, &length, &by_value, &alignment); });
  return {{type, uint32_t(att_align_nominal(1, alignment))}};
}

StoredArray::StoredArray(std::string_view bytes, const ElementType& element)
    : bytes_(bytes),
      length_(element.type.length),
      alignment_(element.alignment),
      dimensions_(std::min<uint32_t>(word_at(bytes, 0), MAXDIM)) {
  // Offsets count the length word too.
  const size_t head = sizeof(ArrayType) + 2 * sizeof(int32_t) * dimensions_;
  const size_t start = word_at(bytes, 1) != 0 ? word_at(bytes, 1) : MAXALIGN(head);
  if (dimensions_ == 0 || start < head || start - VARHDRSZ > bytes.size()) return;
  data_ = bytes.substr(start - VARHDRSZ);
  if (word_at(bytes, 1) != 0) present_ = bytes.substr(head - VARHDRSZ, start - head);
  const uint64_t most = present_.empty() ? data_.size() : 8 * present_.size();
  uint64_t size = 1;
  for (uint32_t dimension = 0; dimension < dimensions_; ++dimension)
    size = std::min(size * uint32_t(size_of(dimension)), most);
  size_ = size;
}

void StoredArray::skip(uint32_t count) {
  count = std::min(count, size_ - next_);
  if (present_.empty() && length_ > 0) {
    data_.remove_prefix(std::min<size_t>(count * TYPEALIGN(alignment_, length_), data_.size()));
    next_ += std::exchange(count, 0);
  }
  for (; count > 0; --count) next();
}

Vector ElementCollector::finish() {
  Vector elements = Vector::of_bytes(bytes_, size_);
  if (element_.type.by_value()) {
    auto* words = arena_.array<int64_t>(size_);
    for (uint32_t row = 0; row < size_; ++row) words[row] = element_.word_in(bytes_[row]);
    elements = Vector::of_words(words, size_);
  }
  if (std::memchr(nulls_, 1, size_) != nullptr) elements.nulls = nulls_;
  return element_.type.physical == PhysicalType::kNumeric ? scaled_if_possible(elements, arena_) : elements;
}

}  // namespace colonnade::exec
