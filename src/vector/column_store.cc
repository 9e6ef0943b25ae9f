#include "vector/column_store.h"

#include "codec/bytes.h"
#include "pg/injection_point.h"
#include "vector/datums.h"
#include "vector/scaled.h"
#include "vector/shared_values.h"

namespace colonnade {

size_t ColumnStore::bytes() const {
  return words_.bytes() + scales_.bytes() + bytes_.bytes() + contents_.bytes() + nulls_.bytes() + opaque_.bytes();
}

void ColumnStore::clear() {
  size_ = 0;
  dictionary_ = new_dictionary();
  words_.clear();
  scales_.clear();
  bytes_.clear();
  contents_.reset();
  longest_ = 0;
  nulls_.clear();
  opaque_.clear();
}

void ColumnStore::append(const Vector& vector, Arena& scratch) {
  if (vector.size == 0) return;
  if (type_.by_value()) {
    append_words(vector);
  } else if (vector.form == Form::kScaled && bytes_.empty()) {
    append_scaled(vector);
  } else {
    if (!words_.empty()) unscale();
    append_bytes(as_bytes(vector, scratch));
  }
  append_flags(nulls_, vector.nulls, vector.size);
  append_flags(opaque_, vector.opaque, vector.size);
  size_ += vector.size;
}

void ColumnStore::append_words(const Vector& vector) {
  const Bounds added = bounds_of(vector);
  bounds_ = size_ == 0 ? added : Bounds{std::min(bounds_.min, added.min), std::max(bounds_.max, added.max)};
  words_.append(vector.words, vector.size);
}

void ColumnStore::append_scaled(const Vector& vector) {
  if (size_ == 0) scale_ = vector.scale;
  append_words(vector);
  if (scales_.empty() && vector.scale == scale_ && vector.display_scales == nullptr) return;
  scales_.pad(size_, scale_);
  uint8_t* scales = scales_.extend(vector.size);
  for (uint32_t row = 0; row < vector.size; ++row) {
    words_[size_ + row] = displayed_word(vector, row);
    scales[row] = vector.display_scale(row);
  }
}

void ColumnStore::append_bytes(const Vector& vector) {
  std::string_view* bytes = bytes_.extend(vector.size);
  const auto value_at = [&](uint32_t row) { return vector.is_null(row) ? std::string_view() : vector.bytes[row]; };
  size_t total = 0;
  size_t longest = 0;
  for (uint32_t row = 0; row < vector.size; ++row) {
    total += value_at(row).size();
    longest = std::max(longest, value_at(row).size());
  }
  if (longest <= codec::kShortBytes && vector.opaque == nullptr) {
    char* place = contents_.allocate(total, 1);
    for (uint32_t row = 0; row < vector.size; ++row) {
      const std::string_view value = value_at(row);
      codec::copy_short(value, place);
      bytes[row] = {std::exchange(place, place + value.size()), value.size()};
    }
    longest_ = std::max(longest_, longest);
    return;
  }
  SharedValues<std::string_view> copies;
  for (uint32_t row = 0; row < vector.size; ++row) {
    const std::string_view value = value_at(row);
    bytes[row] = copies.of(value, [&] { return contents_.copy(value); });
    longest_ = std::max(longest_, expanded_size(vector, row));
  }
}

size_t ColumnStore::expanded_size_of(uint32_t entry) const {
  if (bytes_.empty()) return 0;
  const bool is_opaque = !opaque_.empty() && opaque_[entry] != 0 && !bytes_[entry].empty();
  return is_opaque ? expanded_size(bytes_[entry]) : bytes_[entry].size();
}

void ColumnStore::append_flags(GrowingArray<uint8_t>& stored, const uint8_t* flags, uint32_t count) const {
  if (flags != nullptr && std::memchr(flags, 1, count) != nullptr) {
    stored.pad(size_, 0);
    stored.append(flags, count);
  } else if (!stored.empty()) {
    stored.pad(size_ + count, 0);
  }
}

void ColumnStore::unscale() {
  std::string_view* bytes = bytes_.extend(size_);
  for (uint32_t entry = 0; entry < size_; ++entry) {
    bytes[entry] = numeric_bytes(words_[entry], scales_.empty() ? scale_ : scales_[entry], contents_);
  }
  words_.clear();
  scales_.clear();
}

// Numerics of mixed scales come out with each word at the scale in `display_scales`.
Vector ColumnStore::stored() const {
  Vector vector = words_.empty() && !type_.by_value() ? Vector::of_bytes(bytes_.data(), size_)
                                                      : Vector::of_words(words_.data(), size_).within(bounds_);
  if (type_.physical == PhysicalType::kNumeric && vector.has_words()) {
    vector.form = Form::kScaled;
    vector.scale = scale_;
    if (!scales_.empty()) vector.display_scales = scales_.data();
  }
  if (!nulls_.empty()) vector.nulls = nulls_.data();
  if (!opaque_.empty()) vector.opaque = opaque_.data();
  return vector;
}

Vector ColumnStore::at_one_scale(const Vector& stored, Arena& arena) const {
  if (scales_.empty()) return stored;
  return from_mixed_scales(stored.words, stored.display_scales, stored.nulls, stored.size, arena);
}

Vector ColumnStore::gather(std::span<const uint32_t> entries, Arena& arena) const {
  const Vector vector = at_one_scale(colonnade::gather(stored(), entries, arena), arena);
  return type_.physical == PhysicalType::kNumeric && !vector.has_words() ? scaled_if_likely(vector, arena) : vector;
}

// Among averages, most fit a word and hardly any batch of them does. Each attempt would parse many for nothing.
Vector ColumnStore::scaled_if_likely(const Vector& numerics, Arena& arena) const {
  constexpr uint8_t kSkippedAfterFailure = 15;
  if (scalings_to_skip_ > 0) {
    pg::fast_path("numerics left as bytes");
    --scalings_to_skip_;
    return numerics;
  }
  const Vector scaled = scaled_if_possible(numerics, arena);
  if (!scaled.has_words()) scalings_to_skip_ = kSkippedAfterFailure;
  return scaled;
}

Vector ColumnStore::all(Arena& arena) const { return at_one_scale(stored(), arena); }

Vector ColumnStore::codes(std::span<const uint32_t> entries, Arena& arena) const {
  auto* words = arena.array<int64_t>(entries.size());
  std::ranges::copy(entries, words);
  Vector vector = Vector::of_words(words, entries.size()).within({0, int64_t{size_} - 1});
  vector.form = Form::kCodes;
  vector.bytes = bytes_.data();
  vector.dictionary = dictionary_;
  if (!nulls_.empty()) vector.nulls = pick(nulls_.data(), entries.data(), entries.size(), arena);
  return vector;
}

}  // namespace colonnade
