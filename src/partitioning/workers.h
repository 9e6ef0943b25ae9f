// The background processes. A launcher runs for as long as some database has a policy. In each such database it starts
// a scout, which finds the next owner of policies, and then a worker as that owner. Server-style.
#pragma once

#include "pg/server.h"

namespace colonnade::partitioning {

// When the library loads.
void register_launcher();
// The database is looked at when the present transaction has ended.
void request_visit(Oid database);
// Keeps workers from the table until this session ends.
void hold_off_workers(Oid table);

}  // namespace colonnade::partitioning
