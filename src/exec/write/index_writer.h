#pragma once

#include "pg/memory.h"

extern "C" {
#include "access/genam.h"
#include "nodes/execnodes.h"
#include "utils/snapshot.h"
}

namespace colonnade::exec {

// ON CONFLICT.
struct Conflicts {
  OnConflictAction action = ONCONFLICT_NONE;
  List* arbiters = NIL;  // Indexes of the statement's own table. NIL for all unique ones.
};

// Enters rows in a table's indexes, with PostgreSQL's own checks, waits and errors. Server-style.
class IndexWriter {
 public:
  // Whether they can take a row that is not in the table yet. A function of the user's might look for it.
  static bool can_go_first(Relation table);

  IndexWriter(Relation table, const Conflicts& conflicts, EState& executor);

  bool empty() const { return is_empty_; }
  // Those that a row must have, as pull_varattnos() gives them.
  const Bitmapset* columns() const { return columns_; }
  bool has_arbiters() const { return !arbiters_.empty(); }
  // False while one is being built or replaced, when only PostgreSQL knows which count.
  bool knows_arbiters() const { return knows_arbiters_; }

  enum class Rival : uint8_t {
    kNone,
    kSettled,  // Committed, or this transaction's own.
    kPending,  // It would take a wait, or be an error.
  };
  Rival find_rival(TupleTableSlot* row);
  void end_searches();

  // False if an arbiter has got a rival since find_rival(). The row must then be taken back.
  bool insert(TupleTableSlot* row);
  void close();

 private:
  struct Arbiter {
    Relation index;
    IndexInfo* info;
    ScanKey keys;
    ExprState* predicate;
    IndexScanDesc scan;
  };

  void add_arbiter(Relation index, IndexInfo* info);
  bool has_rival(Arbiter& arbiter, TupleTableSlot* row);
  bool is_rival_settled(const Arbiter& arbiter) const;

  EState* executor_;
  ResultRelInfo* target_;
  bool is_empty_ = true;
  Bitmapset* columns_ = nullptr;
  pg::Array<Arbiter> arbiters_;
  List* arbiter_ids_ = NIL;
  bool knows_arbiters_ = true;
  TupleTableSlot* rival_ = nullptr;
  SnapshotData dirty_{.snapshot_type = SNAPSHOT_DIRTY};
};

}  // namespace colonnade::exec
