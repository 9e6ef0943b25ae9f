// A header's xmax, read as a list of the transactions that lock, update or delete the version.
#pragma once

#include <span>

#include "pg/memory.h"
#include "storage/row_header.h"

extern "C" {
#include "access/multixact.h"
#include "nodes/lockoptions.h"
#include "storage/lockdefs.h"
}

namespace colonnade::mvcc {

struct Holder {
  TransactionId xid;
  LockTupleMode mode;
  bool changes;  // It updates or deletes, and doesn't merely lock.
};

bool modes_conflict(LockTupleMode held, LockTupleMode wanted);
// The heavyweight lock that waiters for a row queue on.
LOCKMODE queue_lock_mode(LockTupleMode mode);

class Holders {
 public:
  // Keeps those that still matter: the running ones, and one whose change has committed.
  void read(const storage::RowHeader& header);

  bool empty() const { return list_.empty(); }
  // This transaction's, counting its live subtransactions and their parents.
  bool has_own(LockTupleMode at_least = LockTupleKeyShare) const;
  // Another transaction that is running and conflicts with `mode`, or InvalidTransactionId.
  TransactionId blocker(LockTupleMode mode) const;
  const Holder* changer() const;

  // Makes these and `added` the header's xmax.
  void write_with(Holder added, storage::RowHeader& header) const;
  // Gives the next version the locks that an update leaves standing. Those of `except` are left out.
  void pass_on(storage::RowHeader& header, TransactionId except) const;

  void release() { list_.release(); }

 private:
  struct Entry {
    Holder holder;
    bool running;
  };

  void consider(Holder holder, bool known_committed);

  pg::Array<Entry> list_;
};

}  // namespace colonnade::mvcc
