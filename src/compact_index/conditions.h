// A scan's keys: whether an entry meets them, and if not, where the next one that may lies. Server-style.
#pragma once

#include <optional>

#include "compact_index/entry.h"
#include "pg/memory.h"

extern "C" {
#include "access/skey.h"
}

namespace colonnade::compact_index {

class Conditions {
 public:
  enum class Verdict : uint8_t { kMatch, kMismatch, kEnd };

  explicit Conditions(const Shape& shape) : shape_(&shape) {}

  // False if no entry can meet them.
  bool set(std::span<const ScanKeyData> keys);

  // Whether an entry that matches may still fail the keys.
  bool is_lossy() const { return is_lossy_; }

  Place start(bool forward) const;
  Verdict judge(const Entry& entry, bool forward) const { return examine(entry, forward, nullptr); }
  // For a mismatch. The place points into the entry.
  Place next_chance(const Entry& entry, bool forward) const;

 private:
  // In the index's order, so that a descending column's > is an end.
  enum class Kind : uint8_t { kIsNull, kOneOf, kFrom, kUpTo, kIsNotNull };

  struct Condition {
    int column;
    Kind kind;
    bool is_inclusive;
    Datum value;
    std::span<const Datum> values;  // For kOneOf, in order.
    ValueOrder order;
    Oid type;  // That `order` was made for.
    // A later member of a row comparison. It counts only where the one before counts, and finds its own value.
    bool breaks_tie;
  };

  // Where a column's values begin to match.
  struct Edge {
    Place::Key key;
    bool is_inclusive;
  };

  ValueOrder order_between(int column, Oid left, Oid right) const;
  bool add(const ScanKeyData& key);
  bool add_row(const ScanKeyData* member);
  std::span<Datum> sorted_elements(const Condition& condition, Datum array);
  static std::optional<Edge> first_edge(const Condition& condition, bool forward);
  std::optional<Edge> first_edge_of(int column, bool forward) const;
  static Verdict test(const Condition& condition, NullableDatum value, bool forward, Edge& next);
  bool has_later_values(int column, NullableDatum value, bool forward) const;
  void extend(Place& place, std::optional<Edge> edge, bool forward) const;
  Verdict examine(const Entry& entry, bool forward, Place* next) const;

  const Shape* shape_;
  std::span<Condition> conditions_;  // The first of `room_`, whose orders serve from one rescan to the next.
  pg::Array<Condition> room_;
  bool is_lossy_ = false;
  MemoryContext context_ = CurrentMemoryContext;
  MemoryContext arrays_ = nullptr;
};

}  // namespace colonnade::compact_index
