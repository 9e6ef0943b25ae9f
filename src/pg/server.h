// PostgreSQL's basic headers. Include this after standard and third-party headers, whose names its macros would
// break, and before any other header of the server, which goes in an `extern "C"` block.
#pragma once

extern "C" {
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/rel.h"
}

// port.h turns these into the server's own versions, which breaks standard headers that come later.
#undef fprintf
#undef printf
#undef qsort
#undef snprintf
#undef sprintf
#undef strerror
#undef strerror_r
#undef vfprintf
#undef vprintf
#undef vsnprintf
#undef vsprintf
#undef gettext
#undef dgettext
#undef ngettext
#undef dngettext
