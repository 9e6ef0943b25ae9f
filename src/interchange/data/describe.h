// Words for error messages. Nothing here calls the server, so an error's context callback may use it.
#pragma once

#include <string>
#include <string_view>

#include "interchange/data/array.h"
#include "interchange/data/field.h"

namespace colonnade::interchange {

// Text from a file, made valid in the server's encoding: other bytes appear as \xNN.
std::string printable(std::string_view utf8);

// The start of a value, as the file has it.
std::string describe(const Field& field, Cell value);

}  // namespace colonnade::interchange
