#include "pg/frozen_loads.h"

extern "C" {
#include "access/xact.h"
#include "utils/guc.h"
}

namespace colonnade::pg {
namespace {

bool freeze_loads = false;

}  // namespace

bool loads_frozen(Relation table) { return freeze_loads && table->rd_createSubid == GetCurrentSubTransactionId(); }

void install_frozen_loads() {
  DefineCustomBoolVariable("colonnade.freeze_loads", "Shows the rows of a new table to older snapshots.",
                           "A coordinator sets this on its nodes.", &freeze_loads, false, PGC_USERSET,
                           GUC_NO_SHOW_ALL | GUC_NOT_IN_SAMPLE | GUC_DISALLOW_IN_FILE, nullptr, nullptr, nullptr);
}

}  // namespace colonnade::pg
