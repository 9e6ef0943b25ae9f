// The casts that are plain arithmetic, for a whole column of words at once.
#pragma once

#include <cstdint>
#include <span>

#include "interchange/data/field.h"
#include "pg/server.h"

namespace colonnade::interchange {

// There is at least one word.
bool all_between(std::span<const int64_t> words, int64_t least, int64_t greatest);

// Whether converting would drop digits of any of the words.
bool has_finer_than_sql(std::span<const int64_t> words, const Field& field);

// Turns the field's values into the words that a vector of this type has. False, with the words spoiled, if the cast
// is not known here or a value does not fit.
bool convert_words(std::span<int64_t> words, const Field& field, Oid type, int32 typmod);

}  // namespace colonnade::interchange
