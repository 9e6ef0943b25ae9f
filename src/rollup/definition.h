// What a rollup stores for each cell. It is all derived from the index's definition. Server-style.
#pragma once

#include "exec/expr/nodes.h"
#include "pg/memory.h"

extern "C" {
#include "utils/relcache.h"
}

namespace colonnade::rollup {

// These count towards a fingerprint that is stored: never renumbered.
enum class PartKind : uint8_t {
  kSample,  // A column that the keys use, from one of the cell's rows.
  kRows,
  kCount,
  kSum,
  kSquares,
  kLeast,
  kGreatest,
  kFirst,
  kLast,
  kSpread,  // This and the next are sketches.
  kDistinct,
  kQuantiles,
};

// Its expressions have the table as relation 1.
struct Part {
  PartKind kind;
  AttrNumber column;       // 0 for kRows.
  Expr* argument;          // What is aggregated.
  Aggref* call;            // Null for a sample or a sketch.
  Expr* of_row;            // The part for a single row. For a sketch it is NULL, and the row gives `argument` instead.
  bool subtracts = false;  // Taking the part of some rows from it gives just that of the others.

  // It is stored only where it is much smaller than the values.
  bool is_optional() const { return kind > PartKind::kSpread; }
};

// A column that a key cuts into buckets. It has the parts kLeast and kGreatest.
struct Bucketed {
  AttrNumber column;
  double width;
};

bool can_be_key(Node* key);

struct Definition {
  List* keys = NIL;
  pg::Array<Bucketed> bucketed;
  Var* time = nullptr;  // For first() and last().
  pg::Array<Part> parts;
  // A type or a collation can change without a new build.
  uint32_t fingerprint = 0;

  // It has no keys if the index can't work as a rollup.
  static Definition of(Relation table, Relation index);
  // The table is locked.
  static Definition of(Oid table, Oid index);

  // Its place among the parts, or -1.
  int find(PartKind kind, AttrNumber column) const;
  // The bit that says whether a partial has an optional part. 0 for any other.
  uint64_t bit_of(int part) const;
  TupleDesc descriptor() const;
};

}  // namespace colonnade::rollup
