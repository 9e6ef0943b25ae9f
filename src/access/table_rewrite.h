#pragma once

#include "access/insert_buffer.h"

namespace colonnade::access {

// Fills a new table with versions of an old one, and keeps their transaction state and update chains. Server-style.
//
// Every version gets a row of its own in a frozen row group. Those that are not settled get a delta item besides.
class TableRewrite {
 public:
  TableRewrite(Relation old_table, Relation new_table, TransactionId xid_cutoff, MultiXactId multi_cutoff);

  // `tuple` has the version's header and TID.
  void add(HeapTuple tuple);
  void finish();

 private:
  struct State {
    storage::RowNumber row;
    storage::RowHeader header;
  };
  // A version that an update made.
  struct Successor {
    ItemPointerData old_tid;
    TransactionId xmin;
    storage::RowNumber row;
  };

  void write_states();

  Relation old_table_;
  Relation new_table_;
  TransactionId xid_cutoff_;
  MultiXactId multi_cutoff_;
  InsertBuffer* buffer_;
  Datum* values_;
  bool* nulls_;
  pg::Array<State> states_;
  pg::Array<State> updated_;  // Their t_ctid is still an old TID.
  pg::Array<Successor> successors_;
};

}  // namespace colonnade::access
