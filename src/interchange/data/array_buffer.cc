#include "interchange/data/array_buffer.h"

#include <algorithm>
#include <limits>

#include "codec/bytes.h"
#include "pg/boundary.h"

namespace colonnade::interchange {
namespace {

constexpr size_t kMaxOffset = std::numeric_limits<int32_t>::max();

template <class T>
void narrow(std::span<const int64_t> words, uint8_t* out) {
  for (size_t i = 0; i < words.size(); ++i) {
    const auto value = static_cast<T>(words[i]);
    std::memcpy(out + i * sizeof(T), &value, sizeof(T));
  }
}

void sign_extend(std::span<const int64_t> words, int width, uint8_t* out) {
  for (const int64_t word : words) {
    for (int byte = 0; byte < width; byte += sizeof(word), out += sizeof(word)) {
      const int64_t limb = byte == 0 ? word : word >> 63;
      std::memcpy(out, &limb, sizeof(limb));
    }
  }
}

}  // namespace

ArrayBuffer::ArrayBuffer(const Field& field) : kind_(field.kind), width_(field.width) {
  for (const Field& child : field.children) children_.emplace_back(child);
  if (width_ == 0 && kind_ != Kind::kStruct) offsets_ = {0};
}

void ArrayBuffer::append_null() {
  if (kind_ == Kind::kStruct) {
    for (ArrayBuffer& member : children_) member.append_null();
  }
  std::fill_n(extend_values(width_), width_, 0);
  close_row(false);
}

void ArrayBuffer::append_bytes(std::string_view bytes) {
  std::ranges::copy(bytes, reinterpret_cast<char*>(extend_values(bytes.size())));
  close_row(true);
}

void ArrayBuffer::close_nested() { close_row(true); }

void ArrayBuffer::append_words(std::span<const int64_t> words, const uint8_t* nulls) {
  uint8_t* out = extend_values(words.size() * width_);
  switch (width_) {
    case 1: narrow<int8_t>(words, out); break;
    case 2: narrow<int16_t>(words, out); break;
    case 4: narrow<int32_t>(words, out); break;
    case 8: std::memcpy(out, words.data(), words.size_bytes()); break;
    default: sign_extend(words, width_, out);
  }
  append_validity(words.size(), nulls);
}

void ArrayBuffer::append_strings(std::span<const std::string_view> strings, const uint8_t* nulls) {
  const size_t first = offsets_.size();
  offsets_.resize(first + strings.size());
  size_t end = used_;
  for (size_t i = 0; i < strings.size(); ++i) {
    if (nulls == nullptr || nulls[i] == 0) end += strings[i].size();
    offsets_[first + i] = static_cast<int32_t>(end);
  }
  auto* out = reinterpret_cast<char*>(extend_values(end - used_));
  for (size_t i = 0; i < strings.size(); ++i) {
    if (nulls != nullptr && nulls[i] != 0) continue;
    const std::string_view value = strings[i];
    value.size() <= codec::kShortBytes ? codec::copy_short(value, out) : void(std::ranges::copy(value, out));
    out += value.size();
  }
  append_validity(strings.size(), nulls);
}

void ArrayBuffer::clear() {
  valid_.clear();
  used_ = 0;
  if (!offsets_.empty()) offsets_ = {0};
  for (ArrayBuffer& child : children_) child.clear();
}

size_t ArrayBuffer::size_in_bytes() const {
  size_t size = valid_.size() + used_ + offsets().size_bytes();
  for (const ArrayBuffer& child : children_) size += child.size_in_bytes();
  return size;
}

uint8_t* ArrayBuffer::extend_values(size_t bytes) {
  if (used_ + bytes > values_.size()) [[unlikely]] {
    if (used_ + bytes > kMaxOffset) {
      throw Error{.code = ERRCODE_PROGRAM_LIMIT_EXCEEDED, .message = "a value takes more than 2 GB in the file"};
    }
    values_.resize(std::clamp(2 * values_.size(), used_ + bytes, kMaxOffset));
  }
  used_ += bytes;
  return values_.data() + used_ - bytes;
}

void ArrayBuffer::append_validity(size_t rows, const uint8_t* nulls) {
  valid_.insert(valid_.end(), rows, 1);
  if (nulls == nullptr) return;
  std::transform(nulls, nulls + rows, std::span(valid_).last(rows).begin(), [](uint8_t null) { return null == 0; });
}

void ArrayBuffer::close_row(bool valid) {
  valid_.push_back(valid ? 1 : 0);
  if (offsets_.empty()) return;
  offsets_.push_back(static_cast<int32_t>(kind_ == Kind::kList ? children_[0].valid_.size() : used_));
}

}  // namespace colonnade::interchange
