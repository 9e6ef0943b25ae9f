// What a Parquet file may have beside a column chunk, to spare reading it. One that is not sound counts as missing.
// Ordinary C++.
#pragma once

#include "interchange/parquet/metadata.h"

namespace colonnade::interchange {

class PageIndex {
 public:
  PageIndex(Input& input, const ColumnChunk& chunk);
  PageIndex(const PageIndex&) = delete;
  PageIndex& operator=(const PageIndex&) = delete;

  bool empty() const { return bounds_.empty(); }
  size_t page_of(int64_t row) const;
  const RawBounds& bounds_of(size_t page) const { return bounds_[page]; }

 private:
  std::string bytes_;
  std::vector<int64_t> first_rows_;
  std::vector<RawBounds> bounds_;
};

class BloomFilter {
 public:
  BloomFilter(Input& input, const ColumnChunk& chunk);

  // For a value in its plain encoding, without a length.
  bool may_contain(std::string_view value) const;

 private:
  Input* input_;
  uint64_t offset_ = 0;
  uint64_t blocks_ = 0;
};

}  // namespace colonnade::interchange
