// Heap's code trusts a tuple's lengths. Without checksums, a damaged page could lead it out of bounds.
#pragma once

#include "pg/server.h"

extern "C" {
#include "access/htup.h"
#include "access/xlog.h"
}

namespace colonnade::storage {

// Raises an error unless every value lies within the tuple.
void check_tuple(TupleDesc columns, const HeapTupleData& tuple);

inline void check_tuple_without_checksums(TupleDesc columns, const HeapTupleData& tuple) {
  if (!DataChecksumsEnabled()) check_tuple(columns, tuple);
}

}  // namespace colonnade::storage
