// PostgreSQL's hash of a numeric leaves out its sign, and so do those of the values that hold numerics.
#pragma once

#include <cstdint>

#include "pg/server.h"

namespace colonnade::series {

// A hash of which numerics within a value are negative. Equal values have the same. Server-style.
uint64_t hash_of_signs(Datum value, Oid type);

}  // namespace colonnade::series
