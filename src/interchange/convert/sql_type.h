// The SQL types of a file's columns. Server-style.
#pragma once

#include <string_view>

#include "interchange/data/field.h"
#include "pg/server.h"

namespace colonnade::interchange {

struct SqlType {
  Oid oid;
  int32 typmod = -1;

  bool operator==(const SqlType&) const = default;
  // Without domains.
  SqlType base() const;
  char* name() const;
};

// Without a modifier if the digits are beyond the server's limits.
SqlType numeric_type(int precision, int scale);

bool is_integer_type(Oid type);
bool is_float_type(Oid type);
bool is_number_type(Oid type);  // Those, and numeric.
bool is_string_type(Oid type);
bool is_json_type(Oid type);

// The type that holds every value of such a field.
SqlType natural_type(const Field& field);
// The type that the column was exported from, if this database has it, or else the natural one.
SqlType declared_type(const Field& field);

// Checked and converted. The result is the argument, or lives in the current context.
std::string_view to_server_encoding(std::string_view utf8);
char* to_server_string(std::string_view utf8);

}  // namespace colonnade::interchange
