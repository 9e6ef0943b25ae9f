#pragma once

#include "interchange/data/array.h"
#include "interchange/data/field.h"
#include "pg/server.h"

namespace colonnade::interchange {

// A value that is neither nested nor NULL, as a Datum of the field's natural_type(), unchecked against the type's
// modifier. One that would be rounded is an error, unless that is allowed. Server-style.
Datum scalar_datum(const Field& field, Cell value);

}  // namespace colonnade::interchange
