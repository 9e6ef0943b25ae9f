// How values of a SQL type go into a file. Encodings live in a memory context. Server-style.
#pragma once

#include <cstdint>
#include <span>

#include "interchange/convert/sql_type.h"
#include "interchange/data/field.h"
#include "interchange/format/reader.h"

namespace colonnade::interchange {

struct Encoding {
  enum class Method : uint8_t {
    kWord,  // The Datum's low bytes.
    kDate,
    kTimestamp,
    kInterval,
    kDecimal,
    kBytes,   // Those of the Datum.
    kText,    // The same, in UTF-8.
    kOutput,  // What the type's output function says.
    kArray,
    kComposite,
  };

  Method method;
  Kind kind;
  int width = 0;
  int precision = 0;
  int scale = 0;

  const char* name = nullptr;  // In UTF-8.
  SqlType type{};              // Not a domain.
  int16 datum_length = 0;
  FmgrInfo* output = nullptr;
  TupleDesc members = nullptr;
  // An array's one child is its element, or its next dimension. A composite has one for each live attribute.
  std::span<Encoding> children;

  // Whether some values of the type have no place in it, such as NaN in a decimal, or a matrix in a list.
  bool is_partial() const;
};

Encoding choose_encoding(Form_pg_attribute column, Format format);
// Holds any value of any type.
Encoding text_encoding(Form_pg_attribute column);

// Ordinary C++.
Field field_for(Form_pg_attribute column, const Encoding& encoding, bool nullable);

}  // namespace colonnade::interchange
