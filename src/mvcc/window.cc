#include <algorithm>

#include "mvcc/row_lookup.h"
#include "mvcc/window.h"

namespace colonnade::mvcc {
namespace {

using codec::kVectorRows;
using storage::RowNumber;

codec::RowMask mask_of_range(uint32_t first, uint32_t end) {
  const auto bits_before = [](uint32_t row, uint32_t word) {
    const uint32_t count = row - std::min(row, 64 * word);
    return count >= 64 ? UINT64_MAX : (uint64_t{1} << count) - 1;
  };
  codec::RowMask mask;
  for (uint32_t word = 0; word < codec::RowMask::kWords; ++word) {
    mask.words[word] = bits_before(end, word) & ~bits_before(first, word);
  }
  return mask;
}

}  // namespace

Verdict SnapshotJudge::judge(HeapTuple header, Buffer buffer, bool /*values_in_group*/) {
  return is_visible(table_, header, buffer, snapshot_) ? kTake : kLeaveOut;
}

HeapTupleData Window::tuple(const ListedVersion& version, Oid table) const {
  return {version.tuple_length, make_tid(version.row, version.generation), table,
          reinterpret_cast<HeapTupleHeader>(&tuples[version.place])};
}

WindowReader::WindowReader(Relation table, Judge& judge)
    : judge_(&judge), leaves_(table, storage::kDeltaTree), directory_(table), groups_(CurrentMemoryContext) {}

void WindowReader::release() {
  leaves_.release();
  groups_.close();
}

// The tree comes first and the directory second. VACUUM changes them in the other order, so no row is missed.
Window& WindowReader::read(storage::RowRange rows) {
  CHECK_FOR_INTERRUPTS();
  const storage::Node leaf = leaves_.lock(rows.begin, BUFFER_LOCK_SHARE);
  directory_.observe(leaf);
  frame({rows.begin, std::min(rows.end, leaf.range().end)});
  const storage::ItemRange items = items_of_rows(leaf, window_.rows);
  for (uint32_t index = items.first; index < items.end; ++index) list(storage::DeltaItem(leaf, index));
  leaves_.unlock();
  return window_;
}

void WindowReader::frame(storage::RowRange rows) {
  window_.rows = rows;
  window_.has_group = false;
  window_.unlisted = {};
  window_.unlisted_count = 0;
  window_.listed.clear();
  window_.tuples.clear();
  window_.dead_rows = 0;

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

  window_.has_group = true;
  window_.group = entry.shape;
  window_.group_header = entry.header;
  window_.vector = first / kVectorRows;
  if (window_.group_verdict == kLeaveOut) return;
  window_.unlisted = mask_of_range(first - vector_start, end - vector_start);
  window_.unlisted_count = end - first;
}

// Takes a row that has a delta item out of the unlisted ones, and returns its position if the group has it.
std::optional<uint32_t> WindowReader::hide(RowNumber row) {
  if (!window_.has_group) return std::nullopt;
  const std::optional<uint32_t> position = groups_.position_of(table(), window_.group, row);
  if (position && window_.unlisted.test(*position % kVectorRows)) {
    window_.unlisted.reset(*position % kVectorRows);
    --window_.unlisted_count;
  }
  return position;
}

void WindowReader::list(const storage::DeltaItem& item) {
  const storage::RowSet rows = item.rows().within(window_.rows);
  if (rows.members == 0) return;
  if (item.kind() == storage::DeltaKind::kDead) window_.dead_rows += std::popcount(rows.members);

  HeapTupleData header{sizeof(storage::RowHeader), make_tid(item.key().row(), item.generation()),
                       RelationGetRelid(table()), item.header()};
  const Verdict verdict =
      item.is_tombstone() ? kLeaveOut : judge_->judge(&header, leaves_.buffer(), !item.has_values());
  const auto page_offset = uint16_t(item.bytes().data() - BufferGetPage(leaves_.buffer()));

  rows.for_each([&](RowNumber row) {
    const std::optional<uint32_t> position = hide(row);
    if (verdict == kLeaveOut) return;
    ListedVersion version{item.header_for(row), row, item.generation(), verdict, page_offset};
    if (item.has_values()) {
      version.tuple_length = item.tuple_length();
      version.place = window_.tuples.size();
      item.copy_tuple(window_.tuples.extend(MAXALIGN(version.tuple_length)));
    } else {
      if (!position) storage::report_damage(table(), BufferGetBlockNumber(leaves_.buffer()), "A row has no values.");
      version.place = *position;
    }
    window_.listed.push_back(version);
  });
}

}  // namespace colonnade::mvcc
