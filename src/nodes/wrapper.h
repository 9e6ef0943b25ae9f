// Stands between the server and postgres_fdw, to do for a moved partition what the server does only for a local one.
// Other foreign tables pass through. Server-style.
//
// The routine is changed where postgres_fdw's handler returns it, since no other hook sees the partitions that an
// INSERT or a COPY routes rows to.
#pragma once

#include "pg/server.h"

extern "C" {
#include "foreign/fdwapi.h"
}

namespace colonnade::nodes {

bool is_postgres_fdw(Oid handler);

bool scans_moved(const ForeignScanState* node);

// postgres_fdw's own routine. It is filled in once the routine of any of its tables has been asked for.
const FdwRoutine& stock();

void install_wrapper();

}  // namespace colonnade::nodes
