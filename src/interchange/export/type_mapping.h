// How values of a SQL type go into a file. Mappings live in a memory context. Server-style.
#pragma once

#include <cstdint>
#include <span>

#include "interchange/convert/sql_type.h"
#include "interchange/data/field.h"
#include "interchange/statement/copy_options.h"

namespace colonnade::interchange {

// The most digits that any of some numerics has.
struct DigitsSeen {
  int whole = 0;
  int shown_fraction = 0;
  int needed_fraction = 0;  // Without the zeros at the end.
  bool has_non_finite = false;
};

struct TypeMapping {
  enum class Method : uint8_t {
    kWord,  // The Datum's low bytes.
    kDate,
    kTime,
    kTimestamp,
    kInterval,
    kDuration,
    kDecimal,
    kOpenDecimal,  // Only counts digits, until close() makes it a decimal or text.
    kDouble,       // Of a numeric.
    kBytes,        // Those of the Datum.
    kText,         // The same, in UTF-8.
    kOutput,       // What the type's output function says.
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
  DigitsSeen* digits = nullptr;
  TupleDesc members = nullptr;
  // An array's one child is its element, or its next dimension. A composite has one for each live attribute.
  std::span<TypeMapping> children;

  // Whether some values of the type have no place in it, such as NaN in a decimal, or a matrix in a list.
  bool is_partial() const;
  // Whether it has to be given all the values, and then closed, before it can write any.
  bool is_open() const;
  void close();
};

TypeMapping choose_mapping(Form_pg_attribute column, const CopyOptions& options);
// Holds any value of any type.
TypeMapping text_mapping(Form_pg_attribute column);

// Ordinary C++.
Field field_for(Form_pg_attribute column, const char* name, const TypeMapping& mapping, bool nullable);

}  // namespace colonnade::interchange
