// The first step of a Converter. Decoders live in a memory context. Server-style.
#pragma once

#include "interchange/convert/sql_type.h"
#include "interchange/data/array.h"
#include "interchange/data/field.h"

namespace colonnade::interchange {

class Decoder {
 public:
  // Of what decode() returns.
  SqlType type() const { return type_; }
  // `value` is not NULL.
  virtual Datum decode(Cell value) = 0;

 protected:
  explicit Decoder(SqlType type) : type_(type) {}
  ~Decoder() = default;

 private:
  SqlType type_;
};

// A list as an array of `element`, where lists of lists are further dimensions.
Decoder* make_array_decoder(const Field& list, Oid array_type, SqlType element, const char* column);
// A struct as a composite type, whose attributes its members match by name. A tuple's go by position.
Decoder* make_composite_decoder(const Field& field, Oid composite_type, const char* column);

}  // namespace colonnade::interchange
