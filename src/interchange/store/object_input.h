#pragma once

#include "interchange/store/connection.h"

namespace colonnade::interchange {

// It begins to fetch the object's end at once. Ordinary C++.
std::unique_ptr<Input> open_object(std::shared_ptr<Connection> connection, const FoundFile& file);

// As FoundFile has it.
std::string version_of(const arrow::fs::FileInfo& object);

}  // namespace colonnade::interchange
