// An order of a table's rows, and the comparison of rows by it. Server-style.
#pragma once

#include <span>

#include "pg/options/order_by.h"

extern "C" {
#include "executor/tuptable.h"
#include "utils/sortsupport.h"
}

namespace colonnade::access {

struct RowOrder {
  List* keys;                // Of pg::SortKey. NIL if there is no order.
  bool interleaved = false;  // Z-order: the keys count alike, not one after the other.

  const pg::SortKey& key(int index) const { return *static_cast<const pg::SortKey*>(list_nth(keys, index)); }
};

// The table's `order_by`, as far as its columns can be sorted.
RowOrder declared_order(Relation table);

// A row's values of the keys.
using KeyValues = NullableDatum*;

class KeyComparer {
 public:
  KeyComparer(Relation table, const RowOrder& order);

  int size() const { return int(support_.size()); }
  // A slot of the table that decodes only the keys.
  TupleTableSlot* make_slot() const;

  // Points into the slot.
  void read(TupleTableSlot* slot, KeyValues out) const;
  KeyValues copy(const NullableDatum* values) const;
  void free(KeyValues copied) const;

  int compare(const NullableDatum* a, const NullableDatum* b) const;
  int compare_key(int index, NullableDatum a, NullableDatum b) const {
    return ApplySortComparator(a.value, a.isnull, b.value, b.isnull, &support_[index]);
  }

 private:
  const CompactAttribute& column(int index) const {
    return *TupleDescCompactAttr(RelationGetDescr(table_), support_[index].ssup_attno - 1);
  }

  Relation table_;
  std::span<SortSupportData> support_;
};

}  // namespace colonnade::access
