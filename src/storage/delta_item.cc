#include <lz4.h>

#include <algorithm>
#include <utility>

#include "storage/delta_item.h"

namespace colonnade::storage {
namespace {

constexpr uint32_t kTupleOffset = sizeof(ItemKey);
constexpr uint32_t kPackedLengthOffset = kTupleOffset + sizeof(RowHeader);
constexpr uint32_t kPackedOffset = kPackedLengthOffset + sizeof(uint32_t);

constexpr uint32_t kRowNumberBits = 40;

struct ScatteredHead {
  SetItem set;
  uint64_t least : 56;
  uint64_t width : 8;
};

uint32_t least_length(DeltaKind kind) {
  switch (kind) {
    case DeltaKind::kValues: return kTupleOffset + sizeof(RowHeader);
    case DeltaKind::kPacked: return kPackedOffset;
    case DeltaKind::kState:
    case DeltaKind::kFollowed: return sizeof(SetItem);
    case DeltaKind::kScattered: return sizeof(ScatteredHead);
    case DeltaKind::kDead:
    case DeltaKind::kGone: return offsetof(SetItem, header);
  }
  return UINT32_MAX;
}

// Compresses all but the header into a kPacked item. Returns 0 if that would not fit a leaf.
int pack(const HeapTupleData& tuple, char* item) {
  return LZ4_compress_default(reinterpret_cast<const char*>(tuple.t_data) + sizeof(RowHeader), item + kPackedOffset,
                              int(tuple.t_len - sizeof(RowHeader)), TreeNode::kMaxItemBytes - kPackedOffset);
}

// A header that pointed at the item's own TID now points at that of `row`.
RowHeader rebased(RowHeader header, const ItemKey& key, RowNumber row) {
  if (same_tid(header->t_ctid, make_tid(key.row(), key.generation))) header->t_ctid = make_tid(row, key.generation);
  return header;
}

// A header that points so many rows further.
RowHeader advanced(RowHeader header, uint64_t rows) {
  if (rows != 0) header->t_ctid = make_tid(row_of(header->t_ctid) + rows, generation_of(header->t_ctid));
  return header;
}

// The bits that `rows` have in a set that begins at `first`.
uint64_t bits_of(RowRange rows, RowNumber first) {
  const auto bits_before = [&](RowNumber row) {
    const uint64_t count = row <= first ? 0 : row - first;
    return count >= RowSet::kSpan ? UINT64_MAX : (uint64_t{1} << count) - 1;
  };
  return bits_before(rows.end) & ~bits_before(rows.begin);
}

RowSet from_first_member(RowNumber first, uint64_t members) {
  if (members == 0) return {first, 0};
  return {first + std::countr_zero(members), members >> std::countr_zero(members)};
}

}  // namespace

RowSet RowSet::within(RowRange rows) const { return from_first_member(first, members & bits_of(rows, first)); }

RowSet RowSet::without(RowRange rows) const { return from_first_member(first, members & ~bits_of(rows, first)); }

bool RowSet::absorb(RowSet later) {
  if (later.first < end() || later.end() - first > kSpan) return false;
  members |= later.members << (later.first - first);
  return true;
}

RowHeader SetItem::header_for(RowNumber row) const {
  return kind() == DeltaKind::kFollowed ? advanced(header, rows().rank_of(row)) : rebased(header, key, row);
}

SetItem SetItem::only(RowSet subset) const {
  return {make_key(subset.first, kind(), key.generation), subset.members, header_for(subset.first)};
}

bool SetItem::absorb(const SetItem& later) {
  if (kind() != later.kind() || key.generation != later.key.generation) return false;
  if (kind() == DeltaKind::kState) {
    const bool ends_chain = same_tid(later.header->t_ctid, make_tid(later.key.row(), later.key.generation));
    if (!ends_chain || header != later.header_for(key.row())) return false;
  }
  if (kind() == DeltaKind::kFollowed && advanced(header, std::popcount(members)) != later.header) return false;
  RowSet joined = rows();
  if (!joined.absorb(later.rows())) return false;
  members = joined.members;
  return true;
}

bool SuccessorsItem::absorb(RowNumber row, RowNumber successor) {
  RowSet joined = set_.rows();
  if (!joined.absorb({row, 1})) return false;
  const int rank = std::popcount(std::exchange(set_.members, joined.members));
  later_successors_[rank - 1] = successor;
  if (successor != row_of(set_.header->t_ctid) + rank) set_.key.kind = uint8_t(DeltaKind::kScattered);
  return true;
}

ItemBytes SuccessorsItem::encode() {
  if (set_.kind() == DeltaKind::kFollowed) return set_.bytes();
  const auto later = std::span(later_successors_).first(std::popcount(set_.members) - 1);
  const auto [least, greatest] = std::ranges::minmax(later);
  const ScatteredHead head{set_, uint64_t(least), uint64_t(std::bit_width(greatest - least))};
  encoded_.fill(0);
  memcpy(encoded_.data(), &head, sizeof head);
  size_t bit = 8 * sizeof head;
  for (const RowNumber successor : later) {
    uint64_t word = 0;
    memcpy(&word, &encoded_[bit / 8], sizeof word);
    word |= (successor - least) << bit % 8;
    memcpy(&encoded_[bit / 8], &word, sizeof word);
    bit += head.width;
  }
  return {encoded_.data(), (bit + 7) / 8};
}

DeltaItem::DeltaItem(const TreeNode& leaf, uint32_t index)
    : data_(&leaf.item<char>(index)), length_(leaf.bytes(index).size()) {
  if (kind() < DeltaKind::kValues || kind() > DeltaKind::kScattered) TreeNode::report_bad_item();
  if (length_ < least_length(kind()) || (rows().members & 1) == 0) TreeNode::report_bad_item();
}

HeapTupleHeader DeltaItem::header() const {
  if (is_tombstone()) return nullptr;
  return reinterpret_cast<HeapTupleHeader>(data_ + (has_values() ? kTupleOffset : offsetof(SetItem, header)));
}

RowHeader DeltaItem::header_for(RowNumber row) const {
  if (row == key().row()) return RowHeader(header());
  if (kind() == DeltaKind::kState) return rebased(RowHeader(header()), key(), row);
  const uint32_t rank = rows().rank_of(row);
  if (kind() == DeltaKind::kFollowed) return advanced(RowHeader(header()), rank);
  const auto& head = *reinterpret_cast<const ScatteredHead*>(data_);
  const size_t bit = 8 * sizeof head + size_t{rank - 1} * head.width;
  if (head.width > kRowNumberBits || bit + head.width > 8 * size_t{length_}) TreeNode::report_bad_item();
  uint64_t word = 0;
  memcpy(&word, data_ + bit / 8, std::min(sizeof word, length_ - bit / 8));
  RowHeader own(header());
  own->t_ctid = make_tid(RowNumber{head.least} + (word >> bit % 8 & ((uint64_t{1} << head.width) - 1)));
  return own;
}

SuccessorsItem DeltaItem::scattered_part(RowSet last) const {
  SuccessorsItem part(last.first, generation(), header_for(last.first));
  last.without({last.first, last.first + 1}).for_each([&](RowNumber row) {
    part.absorb(row, row_of(header_for(row)->t_ctid));
  });
  return part;
}

SetItem DeltaItem::as_set() const {
  return {key(), rows().members, is_tombstone() ? RowHeader() : RowHeader(header())};
}

uint32_t DeltaItem::tuple_length() const {
  const uint32_t length = kind() == DeltaKind::kValues
                              ? length_ - kTupleOffset
                              : *reinterpret_cast<const uint32_t*>(data_ + kPackedLengthOffset);
  if (length < sizeof(RowHeader) || length > MaxHeapTupleSize || header()->t_hoff > length) TreeNode::report_bad_item();
  return length;
}

void DeltaItem::copy_tuple(char* out) const {
  const uint32_t length = tuple_length();
  if (kind() == DeltaKind::kValues) {
    memcpy(out, header(), length);
    return;
  }
  memcpy(out, header(), sizeof(RowHeader));
  const int rest = int(length - sizeof(RowHeader));
  if (LZ4_decompress_safe(data_ + kPackedOffset, out + sizeof(RowHeader), int(length_ - kPackedOffset), rest) != rest) {
    TreeNode::report_bad_item();
  }
}

bool ValuesItem::can_hold(const HeapTupleData& tuple) {
  if (tuple.t_len <= kMaxPlainTuple) [[likely]]
    return true;
  PGAlignedBlock item;
  return pack(tuple, item.data) > 0;
}

ValuesItem::ValuesItem(const HeapTupleData& tuple) : length_(kTupleOffset + tuple.t_len) {
  const auto* bytes = reinterpret_cast<const char*>(tuple.t_data);
  if (tuple.t_len <= kMaxPlainTuple) {
    memcpy(data_ + kTupleOffset, bytes, tuple.t_len);
    return;
  }
  // Heap's pages hold a few bytes more than a leaf. Compression makes up the difference.
  check_tuple_length(tuple.t_len);
  memcpy(data_ + kTupleOffset, bytes, sizeof(RowHeader));
  memcpy(data_ + kPackedLengthOffset, &tuple.t_len, sizeof tuple.t_len);
  const int packed = pack(tuple, data_);
  if (packed <= 0) check_tuple_length(tuple.t_len, kMaxPlainTuple);
  kind_ = DeltaKind::kPacked;
  length_ = kPackedOffset + packed;
}

ItemBytes ValuesItem::finish(RowNumber row, Generation generation, const RowHeader& header) {
  *reinterpret_cast<ItemKey*>(data_) = make_key(row, kind_, generation);
  header.stamp(reinterpret_cast<HeapTupleHeader>(data_ + kTupleOffset));
  return {data_, length_};
}

void check_tuple_length(uint32_t length, uint32_t limit) {
  if (length <= limit) return;
  ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
          errmsg("row is too big: size %zu, maximum size %u", MAXALIGN(length), limit));
}

}  // namespace colonnade::storage
