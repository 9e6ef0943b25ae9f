// Turns a file's values into Datums of a SQL type: a decoder, then the assignment cast, which must not round.
// Server-style.
#pragma once

#include <optional>

#include "interchange/convert/cast.h"
#include "interchange/convert/rounding.h"
#include "interchange/convert/sql_type.h"
#include "interchange/data/array.h"
#include "interchange/data/field.h"
#include "pg/server.h"

namespace colonnade::interchange {

class Decoder;

class Converter {
 public:
  // Its state lives in the current context, and refers to `field`. Fails if the types don't convert, naming `column`.
  Converter(const Field& field, SqlType target, const char* column);

  // Allocates in the current context.
  NullableDatum convert(Cell value) const;

 private:
  const Field& field_;
  Decoder* decoder_;
  std::optional<Cast> cast_;
  std::optional<RoundingGuard> guard_;
};

}  // namespace colonnade::interchange
