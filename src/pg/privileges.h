#pragma once

#include "pg/server.h"

namespace colonnade::pg {

// What the executor does before its first call of a function or an aggregate. Server-style.
void check_may_execute(Oid function, Oid role);

}  // namespace colonnade::pg
