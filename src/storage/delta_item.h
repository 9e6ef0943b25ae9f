// The items of the delta tree's leaves.
//
//   kValues      [key][heap tuple]                           one version, with its values
//   kPacked      [key][heap header][length: 4][LZ4 bytes]    the same, for a tuple a little too large for a leaf
//   kState       [key][members: 8][heap header]              versions whose values are in their row group
//   kFollowed    [key][members: 8][heap header]              the same, updated to consecutive rows from t_ctid on
//   kScattered   [the same][least: 7][width: 1][bits]        the same, updated to any rows. The first's is t_ctid, and
//                                                            each later one's is `least` plus so many of the bits
//   kDead        [key][members: 8]                           rows that no one can see, and that indexes may name
//   kGone        [key][members: 8]                           the same, once the indexes are clean
//
// The last five are sets: bit i of `members` is row `key + i`, and bit 0 is set. No other item has a key between a
// set's first and last member. A row's versions are adjacent, oldest first. If a row has any item, its items say all
// there is to know about it; otherwise its row group does.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "storage/row_header.h"
#include "storage/tree_node.h"

namespace colonnade::storage {

// Stored on disk: never renumbered or reused.
enum class DeltaKind : uint8_t {
  kValues = 1,
  kPacked = 2,
  kState = 3,
  kDead = 4,
  kGone = 5,
  kFollowed = 6,
  kScattered = 7
};

constexpr bool is_tombstone(DeltaKind kind) { return kind == DeltaKind::kDead || kind == DeltaKind::kGone; }

struct RowSet {
  static constexpr uint64_t kSpan = 64;

  RowNumber first;
  uint64_t members;

  RowNumber end() const { return first + std::bit_width(members); }
  RowRange span() const { return {first, end()}; }
  bool contains(RowNumber row) const { return row - first < kSpan && (members >> (row - first) & 1) != 0; }
  // How many members come before `row`, which is within the span.
  uint32_t rank_of(RowNumber row) const { return std::popcount(members & ((uint64_t{1} << (row - first)) - 1)); }
  // The members within `rows`, from the first of them. There may be none.
  RowSet within(RowRange rows) const;
  RowSet without(RowRange rows) const;
  // Adds `later`, which begins after the last member, if it is near enough.
  bool absorb(RowSet later);

  template <class Visit>
  void for_each(Visit visit) const {
    for (uint64_t rest = members; rest != 0; rest &= rest - 1) visit(first + std::countr_zero(rest));
  }
};

// Any of the sets, but for the later successors of a scattered one. A tombstone is stored without the header.
struct SetItem {
  ItemKey key;
  uint64_t members;
  RowHeader header;

  static SetItem tombstone(DeltaKind kind, RowSet rows) { return {make_key(rows.first, kind), rows.members, {}}; }
  static SetItem state(RowNumber row, Generation generation, const RowHeader& header) {
    return {make_key(row, DeltaKind::kState, generation), 1, header};
  }

  DeltaKind kind() const { return DeltaKind(key.kind); }
  RowSet rows() const { return {key.row(), members}; }
  ItemBytes bytes() const {
    return bytes_of(*this).first(is_tombstone(kind()) ? offsetof(SetItem, header) : sizeof *this);
  }
  // The same for some of its rows. Those of a followed set must be neighbours in it.
  SetItem only(RowSet subset) const;
  // Takes in the rows of `later`, if they are near enough and in the same state.
  bool absorb(const SetItem& later);

  RowHeader header_for(RowNumber row) const;
};

// Versions that one command has updated to other rows: a followed set if those are consecutive, or else a scattered
// one.
class SuccessorsItem {
 public:
  static constexpr size_t kMaxBytes = sizeof(SetItem) + sizeof(uint64_t) + (RowSet::kSpan - 1) * 5;

  // `header` names the successor.
  SuccessorsItem(RowNumber row, Generation generation, const RowHeader& header)
      : set_{make_key(row, DeltaKind::kFollowed, generation), 1, header} {}

  // Takes in a later row, if it is near enough.
  bool absorb(RowNumber row, RowNumber successor);
  const SetItem& set() const { return set_; }
  // They last as long as the object.
  ItemBytes encode();

 private:
  SetItem set_;
  std::array<RowNumber, RowSet::kSpan - 1> later_successors_;
  alignas(8) std::array<char, kMaxBytes + sizeof(uint64_t)> encoded_;
};

// A view of an item on a locked leaf.
class DeltaItem {
 public:
  DeltaItem(const TreeNode& leaf, uint32_t index);

  const ItemKey& key() const { return *reinterpret_cast<const ItemKey*>(data_); }
  DeltaKind kind() const { return DeltaKind(key().kind); }
  Generation generation() const { return key().generation; }
  ItemBytes bytes() const { return {data_, length_}; }

  bool has_values() const { return kind() <= DeltaKind::kPacked; }
  bool is_tombstone() const { return storage::is_tombstone(kind()); }
  bool is_state() const { return !has_values() && !is_tombstone(); }
  RowSet rows() const { return {key().row(), has_values() ? 1 : reinterpret_cast<const SetItem*>(data_)->members}; }

  // In the page; null for a tombstone. In a set of several rows, t_ctid is that of the first.
  HeapTupleHeader header() const;
  // A copy of the header as it holds for one of the item's rows.
  RowHeader header_for(RowNumber row) const;
  SetItem as_set() const;
  // For a scattered set: the same for its last members.
  SuccessorsItem scattered_part(RowSet last) const;

  // For an item with values.
  uint32_t tuple_length() const;
  void copy_tuple(char* out) const;

 private:
  char* data_;
  uint32_t length_;
};

// A version with its values, made ready outside the critical section.
class ValuesItem {
 public:
  // The longest tuple that needs no compression.
  static constexpr uint32_t kMaxPlainTuple = TreeNode::kMaxItemBytes - sizeof(ItemKey);

  // False for the few tuples that fit a heap page, but not a leaf even when compressed.
  static bool can_hold(const HeapTupleData& tuple);

  // Raises heap's error for a tuple that is too large.
  explicit ValuesItem(const HeapTupleData& tuple);

  uint32_t space() const { return TreeNode::space_for(length_); }
  ItemBytes finish(RowNumber row, Generation generation, const RowHeader& header);

 private:
  alignas(8) char data_[TreeNode::kMaxItemBytes];
  uint32_t length_;
  DeltaKind kind_ = DeltaKind::kValues;
};

void check_tuple_length(uint32_t length, uint32_t limit = MaxHeapTupleSize);

}  // namespace colonnade::storage
