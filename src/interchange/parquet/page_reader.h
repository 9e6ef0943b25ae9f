// The pages of a column chunk, one after the other. Ordinary C++, which throws thrift::Malformed for damage.
#pragma once

#include "interchange/parquet/metadata.h"
#include "vector/growing_array.h"

namespace colonnade::interchange {

struct PageHeader {
  enum class Type : int32_t { kData, kDictionary = 2, kSecondData };

  Type type{};
  uint32_t bytes = 0;
  uint32_t stored_bytes = 0;
  std::optional<uint32_t> checksum;
  uint32_t values = 0;
  PageEncoding encoding{};
  PageEncoding level_encoding = PageEncoding::kRuns;
  uint32_t level_bytes = 0;  // In the second kind of data page, where they are not compressed.
  uint32_t repetition_bytes = 0;
  bool is_compressed = true;
};

class PageReader {
 public:
  explicit PageReader(Input& input) : input_(&input) {}

  void open(const ColumnChunk& chunk);
  // Passes the last page over, if that has not been read.
  const PageHeader& next_header();
  // Decompresses it into `out`, with kSlack bytes after it.
  std::string_view read_page(GrowingArray<char>& out);
  size_t memory_bytes() const { return window_.size(); }

 private:
  std::string_view bytes_at(uint64_t offset, uint64_t least);

  Input* input_;
  PageCodec codec_{};
  uint64_t end_ = 0;
  uint64_t page_ = 0;  // Where the bytes after the header begin.
  PageHeader header_;
  uint64_t window_start_ = 0;
  GrowingArray<char> window_;
};

}  // namespace colonnade::interchange
