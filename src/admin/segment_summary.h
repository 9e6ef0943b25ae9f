// What a column's segment says about itself. Ordinary C++.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "codec/column_reader.h"
#include "pg/server.h"

namespace colonnade::admin {

// Adds the names of the encodings that its vectors use.
void add_encodings(codec::ColumnReader& column, std::set<std::string>& names);
// As a text array.
Datum encodings_datum(const std::set<std::string>& names);

struct Bounds {
  const char* least;
  const char* greatest;
};

// As text, for the numbers and times whose stored bounds are values of `type`.
std::optional<Bounds> bounds_of(codec::ColumnReader& column, Oid type);

}  // namespace colonnade::admin
