// VACUUM FULL, CLUSTER and our own sorted rewrites.
#pragma once

#include "access/order/row_sorter.h"
#include "access/progress.h"

namespace colonnade::access {

// Rewrites the table and its indexes, as VACUUM FULL does, and returns the number of live rows. With no keys, the rows
// keep their order. The caller holds the exclusive lock. Closes `table`.
uint64 rewrite_in_order(Relation table, const RowOrder& order, Operation operation);

// The access method's callback. Without an index, the rows go in the order of the table's `order_by`.
void relation_copy_for_cluster(Relation old_table, Relation new_table, Relation index, bool use_sort,
                               TransactionId oldest_xmin, TransactionId* xid_cutoff, MultiXactId* multi_cutoff,
                               double* rows, double* rows_removed, double* rows_recently_dead);

}  // namespace colonnade::access
