// Lets CREATE and ALTER statements set our table options.
//
// PostgreSQL refuses options that it does not know. So a utility hook takes ours out of the statement, and out of
// pg_class while PostgreSQL checks the rest, and an object access hook stores them. That is before any row is written
// and before event triggers look at the result.
#pragma once

namespace colonnade::pg {

void install_table_options();

}  // namespace colonnade::pg
