#include "interchange/data/array.h"

#include <algorithm>
#include <cmath>

#include "pg/boundary.h"

namespace colonnade::interchange {
namespace {

void check_range(int64_t first, int64_t count, int64_t length) {
  if (first < 0 || count < 0 || first > length || count > length - first) throw_out_of_bounds();
}

template <class Signed>
void widen(const Array& array, int64_t first, int64_t count, int64_t* out) {
  const uint8_t* values = array.values + (array.offset + first) * sizeof(Signed);
  if (array.is_unsigned) {
    for (int64_t i = 0; i < count; ++i) out[i] = load<std::make_unsigned_t<Signed>>(values, i);
  } else {
    for (int64_t i = 0; i < count; ++i) out[i] = int64_t{load<Signed>(values, i)};
  }
}

int64_t run_containing(const Array& run_ends, int64_t row) {
  int64_t low = 0;
  int64_t high = run_ends.length;
  while (low < high) {
    const int64_t middle = low + (high - low) / 2;
    if (run_ends.integer(middle) <= row) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

double from_half(uint16_t bits) {
  const int exponent = bits >> 10 & 0x1f;
  const int fraction = bits & 0x3ff;
  double magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(0x400 + fraction, exponent - 25);
  if (exponent == 0x1f) magnitude = fraction == 0 ? INFINITY : NAN;
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

}  // namespace

void throw_out_of_bounds() {
  throw Error{.code = ERRCODE_BAD_COPY_FILE_FORMAT,
              .message = "the file is damaged",
              .detail = "An offset or index leads outside its array."};
}

bool Array::load_nulls(int64_t first, int64_t count, uint8_t* out) const {
  if (validity == nullptr) {
    std::fill_n(out, count, layout == ArrayLayout::kNull ? 1 : 0);
    return layout == ArrayLayout::kNull;
  }
  for (int64_t i = 0; i < count; ++i) out[i] = bit(validity, first + i) ? 0 : 1;
  return std::memchr(out, 1, count) != nullptr;
}

void Array::load_integers(int64_t first, int64_t count, int64_t* out) const {
  switch (width) {
    case 0:
      for (int64_t i = 0; i < count; ++i) out[i] = integer(first + i);
      break;
    case 1: widen<int8_t>(*this, first, count, out); break;
    case 2: widen<int16_t>(*this, first, count, out); break;
    case 4: widen<int32_t>(*this, first, count, out); break;
    default: std::memcpy(out, values + (offset + first) * sizeof(int64_t), count * sizeof(int64_t));
  }
}

// A view is four 32-bit words: the length, then either the bytes, or a prefix, the heap and the offset in it.
std::string_view Array::viewed_bytes(int64_t row) const {
  constexpr uint32_t kMaxInline = 12;
  const char* view = reinterpret_cast<const char*>(values) + (offset + row) * 16;
  const auto size = load<uint32_t>(view);
  if (size <= kMaxInline) return {view + 4, size};
  const auto heap = load<uint32_t>(view, 2);
  const auto start = load<uint32_t>(view, 3);
  if (heap >= heaps.size()) throw_out_of_bounds();
  check_range(start, size, std::ssize(heaps[heap]));
  return heaps[heap].substr(start, size);
}

void Cell::follow() {
  while (!array_->is_null(row_) &&
         (array_->layout == ArrayLayout::kDictionary || array_->layout == ArrayLayout::kRuns)) {
    row_ = array_->layout == ArrayLayout::kDictionary ? array_->integer(row_)
                                                      : run_containing(array_->children[0], array_->offset + row_);
    array_ = &array_->children.back();
    check_range(row_, 1, array_->length);
  }
}

double Cell::real() const {
  const char* value = bytes().data();
  if (array_->width == 2) return from_half(load<uint16_t>(value));
  return array_->width == 4 ? load<float>(value) : load<double>(value);
}

Cell::Elements Cell::elements() const {
  const int64_t at = array_->offset + row_;
  Elements elements{.array = array_->children[0], .first = at * array_->width, .count = array_->width};
  if (array_->layout == ArrayLayout::kLists) {
    elements.first = integer();
    elements.count = array_->integer(row_ + 1) - elements.first;
  } else if (array_->layout == ArrayLayout::kListViews) {
    elements.first = integer();
    elements.count = array_->width == 4 ? load<int32_t>(array_->extra, at) : load<int64_t>(array_->extra, at);
  }
  check_range(elements.first, elements.count, elements.array.length);
  return elements;
}

size_t Cell::variant_index() const {
  const int64_t code = integer();
  check_range(code, 1, std::ssize(array_->child_of_code));
  check_range(array_->child_of_code[code], 1, std::ssize(array_->children));
  return array_->child_of_code[code];
}

Cell Cell::variant() const {
  const Array& child = array_->children[variant_index()];
  const int64_t at = array_->offset + row_;
  const int64_t row = array_->layout == ArrayLayout::kDenseUnion ? load<int32_t>(array_->extra, at) : at;
  check_range(row, 1, child.length);
  return {child, row};
}

}  // namespace colonnade::interchange
