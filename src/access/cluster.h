// VACUUM FULL and CLUSTER: the access method's callback.
#pragma once

#include "pg/server.h"

namespace colonnade::access {

void relation_copy_for_cluster(Relation old_table, Relation new_table, Relation index, bool use_sort,
                               TransactionId oldest_xmin, TransactionId* xid_cutoff, MultiXactId* multi_cutoff,
                               double* rows, double* rows_removed, double* rows_recently_dead);

}  // namespace colonnade::access
