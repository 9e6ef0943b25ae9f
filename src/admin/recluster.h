#pragma once

#include "access/order/row_order.h"

namespace colonnade::admin {

// Moves the rows that are out of order to new, sorted row groups, and returns their number. Server-style.
//
// To everyone else a move is an update that changes nothing: old snapshots see the old version, and a writer of the row
// waits for this transaction and then follows the update, and a foreign key check doesn't wait. A row that someone else
// holds is left where it is.
uint64 recluster(Relation table, const access::RowOrder& order);

}  // namespace colonnade::admin
