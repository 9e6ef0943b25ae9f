// Decodes a flat column of a row group, forwards, and only the pages that have a wanted row. Ordinary C++.
#pragma once

#include "interchange/data/array.h"
#include "interchange/parquet/page_reader.h"
#include "interchange/parquet/run_decoder.h"
#include "vector/vector.h"

namespace colonnade::interchange {

// Some rows, each with a place in one of the three arrays even if it is NULL. Strings are followed by slack.
struct RawRows {
  uint32_t count = 0;
  const uint8_t* nulls = nullptr;
  const int64_t* codes = nullptr;  // Within the dictionary, unless that is empty and all are NULL.
  const char* fixed = nullptr;     // As wide as the field says, and little-endian.
  const std::string_view* strings = nullptr;
};

// A view of values in their plain encoding. Empty for one of a wrong length.
std::optional<Array> array_of_values(const Field& field, bool is_big_endian, std::span<const std::string_view> values,
                                     Arena& arena);

class ChunkReader {
 public:
  // The readers of a file add up their memory in `held_bytes`, which colonnade.file_memory_limit bounds.
  ChunkReader(Input& input, const ParquetColumn& column, const Field& field, int64_t& held_bytes)
      : input_(&input), column_(column), field_(&field), pages_(input), held_bytes_(&held_bytes) {}

  void open(const ColumnChunk& chunk);
  // They last until other rows are read. `first` counts from the start of the group.
  const RawRows& read(int64_t first, uint32_t count);
  // The same as an array. Only strings that repeat keep their dictionary.
  Array read_array(int64_t first, uint32_t count);
  // Once some rows had codes.
  const Array& dictionary() const { return dictionary_; }

  RawRows pick_rows(const RawRows& raw, Rows rows, Arena& arena) const;
  Array array_of(const RawRows& raw, Arena& arena) const;

 private:
  void reserve(size_t more_bytes);
  void read_dictionary(const PageHeader& header);
  // Passes over whole pages as far as the row, and opens the one that has it.
  void open_page_of(int64_t row);
  void open_values(const PageHeader& header, std::string_view page);
  // Returns how many are not NULL.
  uint32_t read_nulls(uint32_t count, const uint8_t*& nulls);
  RawRows read_plain(std::string_view& bytes, uint32_t count, Arena& arena) const;
  RawRows read_piece(uint32_t count);
  void skip_in_page(int64_t count);
  RawRows without_codes(const RawRows& raw);
  RawRows join(std::span<RawRows> pieces, uint32_t count);

  Input* input_;
  ParquetColumn column_;
  const Field* field_;
  PageReader pages_;
  int64_t* held_bytes_;
  int64_t own_bytes_ = 0;

  GrowingArray<char> dictionary_page_;
  Arena dictionary_arena_;
  RawRows entries_;
  Array dictionary_;

  GrowingArray<char> page_;
  std::vector<GrowingArray<char>> earlier_pages_;  // That the present rows point into.
  int64_t position_ = 0;
  int64_t page_end_ = 0;
  RunDecoder levels_;
  bool is_coded_ = false;
  RunDecoder codes_;
  std::string_view plain_;

  int64_t first_ = -1;
  RawRows rows_;
  Arena arena_;
};

}  // namespace colonnade::interchange
