// Turns a file's values into Datums of a SQL type: a decoder, then the assignment cast. Server-style.
#pragma once

#include "interchange/convert/sql_type.h"
#include "interchange/data/array.h"
#include "interchange/data/field.h"
#include "pg/server.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace colonnade::interchange {

class Decoder;

class Converter {
 public:
  // Its state lives in the current context, and refers to `field`. Fails if the types don't convert, naming `column`.
  Converter(const Field& field, SqlType target, const char* column);

  // Allocates in the current context.
  NullableDatum convert(Cell value) const;

 private:
  Decoder* decoder_;
  ExprState* cast_ = nullptr;
  ExprContext* cast_argument_ = nullptr;
};

}  // namespace colonnade::interchange
