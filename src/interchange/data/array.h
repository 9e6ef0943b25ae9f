// A view of values in one of Arrow's layouts, so that only format/ needs Arrow's headers.
//
// The reader has checked that the buffers are long enough for `length` values. Offsets and indexes within them come
// straight from the file, and are checked here as they are followed.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

namespace colonnade::interchange {

enum class ArrayLayout : uint8_t {
  kNull,
  kBits,
  kFixed,       // `width` bytes for each value.
  kOffsets,     // Offsets of `width` bytes into heaps[0].
  kViews,       // Sixteen bytes that hold a short value, or point into one of the heaps.
  kStrings,     // A std::string_view for each. Arrow has no such layout.
  kLists,       // Offsets of `width` bytes into the child.
  kListViews,   // The same with a size for each, in `extra`.
  kFixedLists,  // `width` elements each.
  kStruct,
  kDictionary,   // Indexes of `width` bytes into the child.
  kRuns,         // Two children: where each run ends, and its value.
  kSparseUnion,  // A type code for each row.
  kDenseUnion,   // The same with an offset into that child, in `extra`.
};

template <class T>
T load(const void* bytes, int64_t index = 0) {
  T value;
  std::memcpy(&value, static_cast<const char*>(bytes) + index * sizeof(T), sizeof(T));
  return value;
}

// Throws the error for an offset or index that leads outside its array.
[[noreturn]] void throw_out_of_bounds();

struct Array {
  ArrayLayout layout = ArrayLayout::kNull;
  int width = 0;
  bool is_unsigned = false;
  int64_t length = 0;
  int64_t offset = 0;                 // Of row 0 in the buffers.
  const uint8_t* validity = nullptr;  // Null where no row is NULL.
  const uint8_t* values = nullptr;
  const uint8_t* extra = nullptr;
  std::vector<std::string_view> heaps;
  std::vector<Array> children;
  std::vector<int> child_of_code;

  // These look at this array alone. A Cell also follows dictionaries and runs.
  bool is_null(int64_t row) const {
    return layout == ArrayLayout::kNull || (validity != nullptr && !bit(validity, row));
  }
  // A value, offset or index of up to eight bytes.
  int64_t integer(int64_t row) const;
  std::string_view bytes(int64_t row) const;

  // The same for many rows. A byte of `out` is 1 where the row is NULL. Returns whether any is.
  bool load_nulls(int64_t first, int64_t count, uint8_t* out) const;
  void load_integers(int64_t first, int64_t count, int64_t* out) const;

 private:
  bool bit(const uint8_t* bits, int64_t row) const {
    return (bits[(offset + row) / 8] >> ((offset + row) % 8) & 1) != 0;
  }
  std::string_view offset_bytes(int64_t row) const;
  std::string_view viewed_bytes(int64_t row) const;
};

// One value.
class Cell {
 public:
  struct Elements {
    const Array& array;
    int64_t first;
    int64_t count;

    Cell operator[](int64_t index) const { return {array, first + index}; }
  };

  Cell(const Array& array, int64_t row) : array_(&array), row_(row) {
    if (array.layout == ArrayLayout::kDictionary || array.layout == ArrayLayout::kRuns) follow();
  }

  bool is_null() const { return array_->is_null(row_) || (is_union() && variant().is_null()); }

  int64_t integer() const { return array_->integer(row_); }
  std::string_view bytes() const { return array_->bytes(row_); }
  double real() const;
  // Of a list or map.
  Elements elements() const;
  // Of a struct.
  Cell member(size_t index) const { return {array_->children[index], array_->offset + row_}; }
  // Of a union: which child holds the value, and the value.
  size_t variant_index() const;
  Cell variant() const;

 private:
  bool is_union() const { return array_->layout >= ArrayLayout::kSparseUnion; }
  void follow();

  const Array* array_;
  int64_t row_;
};

inline int64_t Array::integer(int64_t row) const {
  const int64_t at = offset + row;
  switch (width) {
    case 0: return bit(values, row) ? 1 : 0;
    case 1: return is_unsigned ? int64_t{load<uint8_t>(values, at)} : int64_t{load<int8_t>(values, at)};
    case 2: return is_unsigned ? int64_t{load<uint16_t>(values, at)} : int64_t{load<int16_t>(values, at)};
    case 4: return is_unsigned ? int64_t{load<uint32_t>(values, at)} : int64_t{load<int32_t>(values, at)};
    default: return load<int64_t>(values, at);
  }
}

inline std::string_view Array::offset_bytes(int64_t row) const {
  const uint64_t start = integer(row);
  const uint64_t end = integer(row + 1);
  if (start > end || end > heaps[0].size()) throw_out_of_bounds();
  return {heaps[0].data() + start, end - start};
}

inline std::string_view Array::bytes(int64_t row) const {
  if (layout == ArrayLayout::kOffsets) return offset_bytes(row);
  if (layout == ArrayLayout::kStrings) return load<std::string_view>(values, offset + row);
  if (layout == ArrayLayout::kViews) return viewed_bytes(row);
  return {reinterpret_cast<const char*>(values) + (offset + row) * width, static_cast<size_t>(width)};
}

}  // namespace colonnade::interchange
