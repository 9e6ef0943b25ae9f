#pragma once

#include "interchange/convert/json_text.h"

namespace colonnade::interchange {

// The value of a Parquet VARIANT that is not NULL. Server-style.
void append_variant_json(StringInfo out, const Field& field, Cell value);
// Whether that value is null itself.
bool holds_null(const Field& field, Cell value);

}  // namespace colonnade::interchange
