#pragma once

#include <cstring>

#include "pg/server.h"

extern "C" {
#include "access/htup_details.h"
}

namespace colonnade::storage {

// Heap's transaction header with no row behind it, so that heap's visibility and freezing rules apply unchanged.
class RowHeader {
 public:
  RowHeader() = default;
  explicit RowHeader(const HeapTupleHeaderData* from) { memcpy(bytes_, from, SizeofHeapTupleHeader); }

  static RowHeader inserted_by(TransactionId xid, CommandId command, bool frozen) {
    RowHeader header;
    header->t_infomask = HEAP_XMAX_INVALID;
    HeapTupleHeaderSetXmin(header.get(), xid);
    HeapTupleHeaderSetCmin(header.get(), command);
    if (frozen) HeapTupleHeaderSetXminFrozen(header.get());
    return header;
  }

  HeapTupleHeader get() { return reinterpret_cast<HeapTupleHeader>(bytes_); }
  const HeapTupleHeaderData* get() const { return reinterpret_cast<const HeapTupleHeaderData*>(bytes_); }
  HeapTupleHeader operator->() { return get(); }
  const HeapTupleHeaderData* operator->() const { return get(); }

  bool frozen() const { return HeapTupleHeaderXminFrozen(get()); }
  bool operator==(const RowHeader&) const = default;

  // Gives `tuple` this transaction state, and leaves what describes its values.
  void stamp(HeapTupleHeader tuple) const {
    tuple->t_choice = get()->t_choice;
    tuple->t_ctid = get()->t_ctid;
    tuple->t_infomask = (tuple->t_infomask & ~HEAP_XACT_MASK) | (get()->t_infomask & HEAP_XACT_MASK);
    tuple->t_infomask2 = (tuple->t_infomask2 & ~HEAP2_XACT_MASK) | (get()->t_infomask2 & HEAP2_XACT_MASK);
  }

 private:
  alignas(8) char bytes_[MAXALIGN(SizeofHeapTupleHeader)] = {};
};

// Visible to everyone for good, and neither locked nor deleted.
inline bool is_settled(const HeapTupleHeaderData* header) {
  return HeapTupleHeaderXminFrozen(header) && !TransactionIdIsValid(HeapTupleHeaderGetRawXmax(header));
}

}  // namespace colonnade::storage
