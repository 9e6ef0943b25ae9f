#pragma once

#include "pg/server.h"

extern "C" {
#include "access/htup_details.h"
#include "access/transam.h"
#include "access/xact.h"
}

namespace colonnade::admin {

// Whether a version's insert has committed, or is this transaction's. Any other holds values that perhaps no one may
// ever read, in columns that may have been rolled back with it. Server-style.
inline bool is_insert_done(const HeapTupleHeaderData* header) {
  const TransactionId xmin = HeapTupleHeaderGetRawXmin(header);
  return HeapTupleHeaderXminCommitted(header) || TransactionIdIsCurrentTransactionId(xmin) ||
         (TransactionIdIsValid(xmin) && TransactionIdDidCommit(xmin));
}

}  // namespace colonnade::admin
