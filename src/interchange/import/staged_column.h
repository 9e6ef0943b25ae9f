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
  enum class Form : uint8_t { kWords, kScaled, kStrings, kCodes, kCopies };

  bool stage_words(const FileCursor::Column& source, Form_pg_attribute attribute, int64_t first);
  bool stage_scaled(const FileCursor::Column& source, Form_pg_attribute attribute, int64_t first);
  bool stage_strings(const FileCursor::Column& source, Form_pg_attribute attribute, int64_t first);
  bool stage_codes(const Array& array, int64_t first);
  void load_words(const Array& array, int64_t first);

  Form form_ = Form::kWords;
  std::vector<uint8_t> nulls_;
  bool has_nulls_ = false;
  size_t longest_ = 0;

  std::vector<int64_t> words_;  // For kCopies, where each value ends.
  int scale_ = 0;
  std::vector<std::string_view> strings_;  // The rows, or the dictionary.
  std::vector<int32_t> codes_;
  std::string copies_;
  int16 datum_length_ = 0;
};

}  // namespace colonnade::interchange
