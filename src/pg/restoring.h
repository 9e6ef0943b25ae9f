#pragma once

namespace colonnade::pg {

// Whether the session is loading a dump, which is how PostgreSQL takes `SET check_function_bodies = off`. A default of
// the database or the role doesn't count, since someone else may have set it. Server-style.
bool is_restoring();

}  // namespace colonnade::pg
