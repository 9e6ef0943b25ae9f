// The searches of a loose index scan. Server-style.
//
// With the distinct columns (a, b) and the last row (1, 5), the next row is the first one that any of these finds:
//
//   a = 1 AND b > 5     a = 1 AND b IS NULL     a > 1     a IS NULL
//
// Where nulls come first, IS NOT NULL takes the place of "> NULL", and IS NULL is only the very first search.
#pragma once

#include <span>

#include "index_scans/btree_position.h"

namespace colonnade::index_scans {

class Probes {
 public:
  // `columns` are the index's own attribute numbers, ascending.
  Probes(Relation index, const List* columns, ScanDirection direction);

  int key_count() const { return int(columns_.size()); }

  // Makes this entry's values the last row's.
  void remember(IndexTuple entry);
  bool is_in_group(IndexTuple entry) const;

  // Each sets up a probe. The last two return false if there is none left.
  void first();
  bool go_past_group();
  bool next();  // After one that has been scanned to its end.

  // Writes the probe's key_count() keys, merged with the query's own. They last until the next call.
  void write_keys(std::span<const ScanKeyData> query_keys, ScanKeyData* out);

 private:
  enum class Test : uint8_t { kBeyond, kIsNull, kIsNotNull };

  struct Column {
    ScanKeyData equal;
    ScanKeyData beyond;
    bool nulls_come_first;  // In the scan's direction.
    bool is_null;           // In the last row.
    Datum value;
  };

  bool go_past_value_at(int level);
  ScanKeyData key_at(int level) const;

  Relation index_;
  MemoryContext context_ = CurrentMemoryContext;
  std::span<Column> columns_;
  IndexTuple last_entry_ = nullptr;
  IndexTuple entry_in_keys_ = nullptr;  // A probe may return many groups, and its keys point into this all the while.
  int level_ = 0;                       // The column that is tested. Those before it must equal their last values.
  Test test_ = Test::kIsNotNull;
};

}  // namespace colonnade::index_scans
