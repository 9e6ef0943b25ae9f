// Makes rows fit a page, with heap's TOAST table and heap's rules.
#pragma once

#include <cstdint>

#include "pg/memory.h"

extern "C" {
#include "access/htup.h"
}

namespace colonnade::access {

bool needs_toasting(const HeapTupleData& tuple);

// An option of table_tuple_insert(), beyond the server's: the row comes from another partition.
inline constexpr int kInsertMovedRow = 1 << 16;

// `tuple` as heap would store it, which may be `tuple` itself.
HeapTuple toasted_for_insert(Relation table, HeapTuple tuple, int options);
// The same, and values of `old` that it no longer has are deleted. For `kept`, see kept_values.h.
HeapTuple toasted_for_update(Relation table, HeapTuple tuple, HeapTuple old, const Bitmapset* kept);

// Tells which rows of a load can be left to the encodings as they are.
class RowMeasure {
 public:
  explicit RowMeasure(TupleDesc columns);

  // A row of the table takes at most this much besides the contents of its variable-length values.
  uint32_t fixed_bytes() const { return fixed_bytes_; }
  // An upper bound of the row's size as a tuple with nothing compressed. More than a page if a value is external.
  size_t bytes(const Datum* values, const bool* nulls) const;

 private:
  uint32_t fixed_bytes_;
  pg::Array<uint16_t> varlenas_;
};

// The access method's callbacks.
bool relation_needs_toast_table(Relation table);
Oid relation_toast_am(Relation table);

}  // namespace colonnade::access
