// What a column's segment says about itself. Ordinary C++.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "codec/column_reader.h"
#include "pg/server.h"

struct TypeCacheEntry;

namespace colonnade::admin {

// Adds the names of the encodings that its vectors use.
void add_encodings(codec::ColumnReader& column, std::set<std::string>& names);
// As a text array.
Datum encodings_datum(const std::set<std::string>& names);

struct TextBounds {
  const char* least;
  const char* greatest;
};

// The least and greatest of some rows, for the numbers and times whose stored words are values of their type.
class Extremes {
 public:
  // Server-style.
  explicit Extremes(Oid type);

  void add(codec::ColumnReader& column, uint32_t vector, const codec::RowMask& rows, uint32_t row_count);
  // Server-style. None where a row's value was not such a word.
  std::optional<TextBounds> as_text() const;

 private:
  void add_word(int64_t word, int scale);
  int compare(Datum a, Datum b) const;

  TypeCacheEntry* type_;
  bool known_ = true;
  bool any_ = false;
  Datum least_ = 0;
  Datum greatest_ = 0;
};

}  // namespace colonnade::admin
