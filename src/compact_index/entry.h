// An index's entries, their order, and places in that order. Server-style.
#pragma once

#include <array>
#include <span>

#include "storage/tree_node.h"

extern "C" {
#include "access/itup.h"
#include "fmgr.h"
}

namespace colonnade::compact_index {

using storage::ItemBytes;
using storage::RowNumber;

// A view. Values that are passed by value are sign-extended, and none is external.
struct Entry {
  const Datum* values;
  const bool* nulls;
  RowNumber row;
  uint32_t stride = 1;  // Between its columns.

  NullableDatum operator[](int column) const { return {values[column * stride], nulls[column * stride]}; }
};

// Room for the columns of one entry. Their bytes lie elsewhere.
struct EntrySpace {
  std::array<Datum, INDEX_MAX_KEYS> values;
  std::array<bool, INDEX_MAX_KEYS> nulls;
};

// Compares a column's values with those of its own type or another, in the index's order.
struct ValueOrder {
  FmgrInfo* function;
  Oid collation;
  int integer_bytes;  // Of the other value, where both are plain integers. Else 0.
  int sign;           // -1 if it descends.
  bool nulls_first;

  // With another comparison function.
  ValueOrder with(FmgrInfo* other) const;
  int compare(Datum stored, Datum other) const {
    if (integer_bytes == 0) return call(stored, other);
    const int spare_bits = 64 - 8 * integer_bytes;
    const int64_t word = static_cast<int64_t>(other << spare_bits) >> spare_bits;
    return sign * (int(static_cast<int64_t>(stored) > word) - int(static_cast<int64_t>(stored) < word));
  }
  int compare(NullableDatum stored, NullableDatum other) const {
    if (!stored.isnull && !other.isnull) [[likely]]
      return compare(stored.value, other.value);
    return (int(stored.isnull) - int(other.isnull)) * (nulls_first ? -1 : 1);
  }

 private:
  int call(Datum stored, Datum other) const;
};

// A place among the entries: at the first `count` keys, and then at a row. With fewer than all keys, that is
// kFirstRow for before all that have them, or kRowLimit for after.
struct Place {
  struct Key {
    NullableDatum value;
    const ValueOrder* order;
  };

  int count = 0;
  RowNumber row = storage::kFirstRow;
  std::array<Key, INDEX_MAX_KEYS> keys;
};

// What is known of an index's columns. It is cheap to make, and lasts while the index is open.
class Shape {
 public:
  explicit Shape(Relation index);
  Shape(const Shape&) = delete;
  Shape& operator=(const Shape&) = delete;

  Relation index() const { return index_; }
  int columns() const { return RelationGetDescr(index_)->natts; }
  int key_count() const { return key_count_; }
  const CompactAttribute& column(int index) const { return *TupleDescCompactAttr(RelationGetDescr(index_), index); }
  const ValueOrder& order(int key) const { return orders_[key]; }

  int compare_keys(const Entry& a, const Entry& b) const;
  int compare(const Entry& a, const Entry& b) const {
    const int order = compare_keys(a, b);
    return order != 0 ? order : int(a.row > b.row) - int(a.row < b.row);
  }
  int compare(const Entry& entry, const Place& place) const;
  // It points into the entry's bytes.
  Place place_of(const Entry& entry) const;
  // Whether another entry with its keys would break the index's uniqueness.
  bool must_be_unique(const Entry& entry) const;

  // Compresses long values, as a B-tree does.
  IndexTuple form(const Entry& entry) const { return form_first(entry, columns(), entry.row); }
  // The same without its included columns.
  IndexTuple form_separator(const Entry& entry, RowNumber row) const { return form_first(entry, key_count_, row); }
  // For an item that begins with a tuple. Raises an error unless that lies within it.
  Entry read(ItemBytes item, EntrySpace& space) const;

 private:
  IndexTuple form_first(const Entry& entry, int count, RowNumber row) const;

  Relation index_;
  int key_count_;
  std::array<ValueOrder, INDEX_MAX_KEYS> orders_;
};

inline ItemBytes bytes_of_tuple(const IndexTupleData* tuple) {
  return {reinterpret_cast<const char*>(tuple), size_t(tuple->t_info & INDEX_SIZE_MASK)};
}

[[noreturn]] void report_damage(Relation index, const char* problem);

}  // namespace colonnade::compact_index
