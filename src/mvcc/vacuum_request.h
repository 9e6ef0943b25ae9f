// A changed row takes about ten times the room of a sealed one, and far longer to scan. So a table asks for autovacuum
// at a tenth of the share of dead rows at which a heap table gets it. It asks in the one way that autovacuum heeds: it
// counts all its rows as inserted since the last VACUUM. Server-style.
#pragma once

#include <cstdint>

#include "pg/server.h"

namespace colonnade::mvcc {

// The delta tree has grown by a page. The table's counts are looked at when the transaction commits.
void note_delta_growth(Relation table);

// Whatever the counts are, if the transaction commits.
void request_vacuum(Relation table);

// After VACUUM has reported its counts, so that autovacuum comes back for what an older snapshot has kept it from
// doing.
void note_work_left(Relation table, uint64_t unsealed_rows);

void install_vacuum_requests();

}  // namespace colonnade::mvcc
