#pragma once

#include "pg/server.h"

namespace colonnade::admin {

// These are server-style.
bool can_estimate(Relation index);
// How large a B-tree would be as a compact index, from stretches of its leaves.
double estimate_compact_bytes(Relation index);

}  // namespace colonnade::admin
