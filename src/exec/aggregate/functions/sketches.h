// Accumulators whose states are the bytes of the sketches in series/sketches.h, or NULL for an empty one.
#pragma once

#include "exec/aggregate/accumulator.h"

namespace colonnade::exec {

// Ordinary C++.
AccumulatorKind distinct_sketches(Oid type, Oid collation);
// These two take float8.
AccumulatorKind quantile_sketches();
AccumulatorKind spread_sketches();

}  // namespace colonnade::exec
