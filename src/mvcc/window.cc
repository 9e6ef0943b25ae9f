// Reads a window under one share lock on a delta leaf. First it is framed: it ends where the leaf, the directory entry
// or the stored vector does, and the entry's header is judged once for all of its rows. Then each item takes its rows
// out of that mask, and is judged. So a row of the window ends in one of three states:
//
//   unlisted  its bit is set, and its values are in the group
//   listed    each of its versions that the judge takes is copied out of the leaf
//   left out  it is a tombstone, is still in a writer's memory, or has no version that the judge takes
//
// A window is never empty of row numbers, so a scan always advances, and nothing in it points into the leaf.
#include <algorithm>

#include "mvcc/row_lookup.h"
#include "mvcc/window.h"

extern "C" {
#include "access/xact.h"
#include "storage/predicate.h"
}

namespace colonnade::mvcc {
namespace {

using codec::kVectorRows;
using storage::RowNumber;

constexpr uint32_t kNoPosition = UINT32_MAX;

// A leaf's items lie in the order of their writing, so the processor can't guess which it will need next.
void warm_up(const storage::TreeNode& leaf) {
  for (uint32_t index = 0; index < leaf.size(); ++index) __builtin_prefetch(leaf.bytes(index).data());
}

}  // namespace

Verdict SnapshotJudge::judge(HeapTuple header, Buffer buffer, bool /*values_in_group*/) {
  const auto judge_anew = [&] { return is_visible(table_, header, buffer, snapshot_) ? kTake : kLeaveOut; };
  if (snapshot_->snapshot_type != SNAPSHOT_MVCC || IsolationIsSerializable()) return judge_anew();

  const HeapTupleFields& fields = header->t_data->t_choice.t_heap;
  const Stamps stamps{fields.t_xmin, fields.t_xmax, fields.t_field3.t_cid,
                      uint32_t(header->t_data->t_infomask & HEAP_XACT_MASK), snapshot_->curcid};
  for (const Judged& judged : std::span(lately_judged_).first(std::min<size_t>(judged_count_, lately_judged_.size()))) {
    if (judged.stamps == stamps) return judged.verdict;
  }
  const Verdict verdict = judge_anew();
  lately_judged_[judged_count_++ % lately_judged_.size()] = {stamps, verdict};
  return verdict;
}

// Judging a row is where a serializable transaction otherwise learns that it is doomed.
void SnapshotJudge::note_reuse() { CheckForSerializableConflictOutNeeded(table_, snapshot_); }

WindowReader::WindowReader(Relation table, Judge& judge, Detail detail)
    : judge_(&judge),
      detail_(detail),
      leaves_(table, storage::kDeltaTree),
      directory_(table),
      groups_(CurrentMemoryContext) {}

void WindowReader::release() {
  leaves_.release();
  groups_.close();
}

// The tree comes first and the directory second. VACUUM changes them in the other order, so no row is missed.
Window& WindowReader::read(storage::RowRange rows) {
  CHECK_FOR_INTERRUPTS();
  const Buffer last_leaf = leaves_.buffer();
  const storage::TreeNode leaf = leaves_.lock(rows.begin, BUFFER_LOCK_SHARE);
  if (leaves_.buffer() != last_leaf) warm_up(leaf);
  directory_.observe(leaf);
  frame({rows.begin, std::min(rows.end, leaf.range().end)});
  const storage::ItemRange items = items_of_rows(leaf, window_.rows);
  for (uint32_t index = items.first; index < items.end; ++index) list(storage::DeltaItem(leaf, index));
  if (detail_ == Detail::kValues && items.empty() && window_.unlisted_count > 0 && window_.ends_vector)
    look_ahead(leaf, std::min({rows.end, leaf.range().end, group_end_}));
  leaves_.unlock();
  return window_;
}

void WindowReader::look_ahead(const storage::TreeNode& leaf, RowNumber end) {
  if (window_.rows.end >= end) return;
  if (const storage::ItemRange items = items_of_rows(leaf, {window_.rows.end, end}); !items.empty())
    end = storage::DeltaItem(leaf, items.first).key().row();
  storage::GroupReader& group = groups_.get();
  uint32_t position = group.position_from(end);
  if (position < window_.group.rows) position -= position % kVectorRows;
  const uint32_t first = (window_.vector + 1) * kVectorRows;
  if (position <= first) return;
  window_.plain_end = group.row_at(position - 1) + 1;
  if (window_.plain_end <= window_.rows.end) throw codec::CorruptData("The row numbers of a group are out of order.");
  window_.plain_vectors = codec::divide_up(position - first, kVectorRows);
}

void WindowReader::frame(storage::RowRange rows) {
  window_.rows = rows;
  window_.has_group = is_reserved_ = false;
  window_.unlisted = {};
  window_.unlisted_count = 0;
  window_.listed.clear();
  window_.tuples.clear();
  window_.dead_rows = 0;
  window_.plain_vectors = 0;
  last_listed_ = storage::kRowLimit;

  storage::GroupEntry* entry = directory_.find(rows);
  if (entry == nullptr) return;
  if (entry->key.row() > rows.begin) {
    window_.rows.end = entry->key.row();
    return;
  }
  window_.rows.end = std::min(rows.end, entry->end);
  HeapTupleData header{sizeof entry->header, storage::make_tid(rows.begin), RelationGetRelid(table()),
                       entry->header.get()};
  window_.group_verdict = judge_->judge(&header, leaves_.buffer(), true);
  is_reserved_ = !entry->is_group();
  if (entry->is_group()) frame_vector(*entry);
}

void WindowReader::frame_vector(const storage::GroupEntry& entry) {
  storage::GroupReader& group = groups_.open(table(), entry.shape);
  const uint32_t first = group.position_from(window_.rows.begin);
  if (first == entry.shape.rows) return;

  const uint32_t vector_start = first / kVectorRows * kVectorRows;
  const uint32_t vector_end = std::min(vector_start + kVectorRows, entry.shape.rows);
  const RowNumber next_vector = vector_end < entry.shape.rows ? group.row_at(vector_end) : entry.end;
  if (next_vector <= window_.rows.begin) throw codec::CorruptData("The row numbers of a group are out of order.");
  window_.ends_vector = next_vector <= window_.rows.end;
  if (window_.ends_vector) window_.rows.end = next_vector;
  const uint32_t end =
      window_.ends_vector ? vector_end : std::clamp(group.position_from(window_.rows.end), first, vector_end);

  group_end_ = entry.end;
  window_.has_group = true;
  window_.group = entry.shape;
  window_.group_header = entry.header;
  window_.vector = first / kVectorRows;
  if (window_.group_verdict == kLeaveOut) return;
  window_.unlisted = codec::RowMask::of_range(first - vector_start, end - vector_start);
  window_.unlisted_count = end - first;
}

// kNoPosition if the window's group does not have the row.
inline uint32_t WindowReader::position_of(RowNumber row) {
  const storage::GroupShape& group = window_.group;
  if (!window_.has_group) return kNoPosition;
  if (!group.has(storage::GroupShape::kSparse)) return row - group.base < group.rows ? row - group.base : kNoPosition;
  return groups_.position_of(table(), group, row).value_or(kNoPosition);
}

inline void WindowReader::set_unlisted(uint32_t position, bool is_unlisted) {
  const uint32_t bit = position % kVectorRows;
  window_.unlisted_count += uint32_t(is_unlisted) - uint32_t(window_.unlisted.test(bit));
  is_unlisted ? window_.unlisted.set(bit) : window_.unlisted.reset(bit);
}

inline void WindowReader::list(const storage::DeltaItem& item) {
  const bool is_one_row = item.rows().members == 1 && window_.rows.contains(item.key().row());
  const storage::RowSet rows = is_one_row ? item.rows() : item.rows().within(window_.rows);
  if (rows.members == 0) return;
  if (item.kind() == storage::DeltaKind::kDead) window_.dead_rows += std::popcount(rows.members);

  HeapTupleData header{sizeof(storage::RowHeader), make_tid(item.key().row(), item.generation()),
                       RelationGetRelid(table()), item.header()};
  const Verdict verdict =
      item.is_tombstone() ? kLeaveOut : judge_->judge(&header, leaves_.buffer(), !item.has_values());

  rows.for_each([&](RowNumber row) {
    const uint32_t position = position_of(row);
    if (std::exchange(last_listed_, row) != row && position != kNoPosition) set_unlisted(position, false);
    if (verdict != kLeaveOut) list_version(item, row, verdict, position);
  });
}

void WindowReader::list_version(const storage::DeltaItem& item, RowNumber row, Verdict verdict, uint32_t position) {
  if (!item.has_values()) {
    if (is_reserved_) return;  // A lock has followed an update to here.
    if (position == kNoPosition)
      storage::report_damage(table(), BufferGetBlockNumber(leaves_.buffer()), "A row has no values.");
    if (detail_ == Detail::kValues) return set_unlisted(position, true);
  }
  ListedVersion& version = *window_.listed.extend(1);
  if (detail_ == Detail::kVersions) version.header = item.header_for(row);
  version.row = row;
  version.generation = item.generation();
  version.verdict = verdict;
  version.page_offset = item.bytes().data() - BufferGetPage(leaves_.buffer());
  version.tuple_length = item.has_values() ? item.tuple_length() : 0;
  version.place = item.has_values() ? window_.tuples.size() : position;
  if (item.has_values()) item.copy_tuple(window_.tuples.extend(MAXALIGN(version.tuple_length)));
}

}  // namespace colonnade::mvcc
