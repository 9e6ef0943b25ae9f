// One column of a slice, converted to what the encoders take.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "codec/column_builder.h"
#include "interchange/import/file_cursor.h"

namespace colonnade::interchange {

class StagedColumn {
 public:
  // Takes the rows straight from the file's array. False if the types need a cast that isn't known here, or any value
  // is unusual: the converters then decide, and word the error.
  bool stage_array(const FileCursor::Column& source, Form_pg_attribute attribute, int64_t first, int64_t count);

  // Takes them one at a time instead. Server-style.
  void begin_datums(Form_pg_attribute attribute);
  void add_datum(NullableDatum datum);

  bool has_nulls() const { return has_nulls_; }
  // Of values that are not words.
  size_t longest_value() const { return longest_; }
  size_t copied_bytes() const { return copies_.size(); }

  void append_to(codec::ColumnBuilder& builder, uint32_t first, uint32_t count) const;

 private:
  enum class Form : uint8_t {
    kWords,
    kScaled,     // The words are numerics times 10^scale_.
    kAdjacent,   // Row i is the bytes of heap_ between words i and i + 1.
    kScattered,  // Row i is strings_[i].
    kCodes,      // Row i is strings_[codes_[i]].
  };

  bool stage_words(const FileCursor::Column& source, Form_pg_attribute attribute, int64_t first);
  bool stage_int96(const FileCursor::Column& source, Form_pg_attribute attribute, int64_t first);
  bool stage_scaled(const FileCursor::Column& source, Form_pg_attribute attribute, int64_t first);
  bool stage_strings(const FileCursor::Column& source, Form_pg_attribute attribute, int64_t first);
  void stage_adjacent(const Array& array, int64_t first);
  bool stage_codes(const Array& array, int64_t first);
  void stage_scattered(const Array& array, int64_t first);
  void load_words(const Array& array, int64_t first);
  // Returns whether any is NULL. `nulls` may be null.
  bool load_strings(const Array& array, int64_t first, int64_t count, uint8_t* nulls);
  bool holds_server_text() const;
  std::string_view adjacent_value(size_t row) const {
    return {heap_.data() + words_[row], size_t(words_[row + 1] - words_[row])};
  }

  Form form_ = Form::kWords;
  std::vector<uint8_t> nulls_;
  bool has_nulls_ = false;
  size_t longest_ = 0;

  std::vector<int64_t> words_;
  int scale_ = 0;
  std::vector<std::string_view> strings_;
  std::string_view heap_;
  std::vector<int32_t> codes_;
  std::string copies_;
  int16 datum_length_ = 0;
};

}  // namespace colonnade::interchange
