#include "pg/restoring.h"

#include "pg/server.h"

extern "C" {
#include "utils/guc_tables.h"
}

namespace colonnade::pg {

bool is_restoring() {
  return !check_function_bodies && find_option("check_function_bodies", false, false, ERROR)->source == PGC_S_SESSION;
}

}  // namespace colonnade::pg
