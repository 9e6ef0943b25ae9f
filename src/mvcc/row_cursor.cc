// Reads a window, merges its unlisted and listed versions by row number into steps, and hands those out one at a time.
// The cursor is before the window's first step (-1), on a step, or past the last. Leaving the window at either end
// reads the nearest one in that direction that has a step.
//
// A window is a copy, so no lock is held between calls. Both directions give the same order.
#include <algorithm>
#include <bit>
#include <functional>

#include "mvcc/row_cursor.h"

namespace colonnade::mvcc {

using codec::kVectorRows;
using storage::RowNumber;

bool order_small_table(Window& window, RowNumber table_end) {
  if (window.has_group || window.rows.begin != storage::kFirstRow || window.rows.end != table_end) return false;
  std::ranges::sort(window.listed, std::greater<>(), &ListedVersion::page_offset);
  return true;
}

void RowCursor::reset(storage::RowRange rows) {
  rows_ = rows;
  window_rows_ = {rows.begin, rows.begin};
  window_ = nullptr;
  steps_.clear();
  at_ = -1;
}

void RowCursor::forget_order() {
  has_read_ = is_repeated_ = false;
  whole_table_ = nullptr;
  kept_.forget();
}

void RowCursor::end() {
  release();
  groups().destroy();
  kept_.forget();
}

const Window& RowCursor::window_at(storage::RowRange rows) {
  if (const Window* kept = whole_table_ != nullptr ? whole_table_ : kept_.find(rows)) {
    windows_.judge().note_reuse();
    return *kept;
  }
  Window& window = windows_.read(rows);
  const bool is_first = !std::exchange(has_read_, true);
  if (is_first && order_ == Order::kLikeHeap && order_small_table(window, rows_.end)) whole_table_ = &window;
  if (is_repeated_) kept_.offer(window);
  return window;
}

void RowCursor::read(storage::RowRange rows) {
  window_ = &window_at(rows);
  const Window& window = *window_;
  window_rows_ = whole_table_ != nullptr ? rows_ : window.rows;
  steps_.clear();
  Step* out = steps_.extend(window.unlisted_count + window.listed.size());
  size_t listed = 0;
  for (uint32_t word = 0; window.unlisted_count > 0 && word < codec::RowMask::kWords; ++word) {
    for (uint64_t bits = window.unlisted.words[word]; bits != 0; bits &= bits - 1) {
      const uint32_t in_vector = 64 * word + std::countr_zero(bits);
      while (listed < window.listed.size() &&
             window.listed[listed].row < groups().get().row_at(window.vector * kVectorRows + in_vector)) {
        *out++ = kVectorRows + listed++;
      }
      *out++ = in_vector;
    }
  }
  while (listed < window.listed.size()) *out++ = kVectorRows + listed++;
}

bool RowCursor::read_forward() {
  while (window_rows_.end < rows_.end) {
    read({window_rows_.end, rows_.end});
    at_ = 0;
    if (!steps_.empty()) return true;
  }
  at_ = int(steps_.size());
  return false;
}

// Windows can be found only forwards, so this looks for the last one with rows in ever longer stretches before `end`.
bool RowCursor::read_backward(RowNumber end) {
  for (uint64_t stretch = kVectorRows; end > rows_.begin; stretch *= 2) {
    const RowNumber begin = rows_.begin + (end - rows_.begin - std::min(stretch, end - rows_.begin));
    storage::RowRange last{};
    for (RowNumber row = begin; row < end; row = window_rows_.end) {
      read({row, end});
      if (!steps_.empty()) last = window_rows_;
    }
    if (last.empty()) {
      end = begin;
    } else if (last.end != end) {
      end = last.end;
      stretch = (last.end - last.begin + 1) / 2;
    } else {
      at_ = int(steps_.size()) - 1;
      return true;
    }
  }
  steps_.clear();
  window_rows_ = {rows_.begin, rows_.begin};
  at_ = -1;
  return false;
}

const CursorRow* RowCursor::previous() {
  if (window_ == nullptr) return read_backward(rows_.end) ? current() : nullptr;
  return --at_ >= 0 || read_backward(window_rows_.begin) ? current() : nullptr;
}

const CursorRow* RowCursor::next_after(uint64_t count) {
  while (at_ + 1 + count >= steps_.size()) {
    count -= std::min<uint64_t>(count, std::max(0, int(steps_.size()) - at_ - 1));
    if (!read_forward()) return nullptr;
    at_ = -1;
  }
  at_ += int(count) + 1;
  return current();
}

const CursorRow* RowCursor::current() {
  const Step step = steps_[at_];
  row_.has_group_header = step < kVectorRows;
  row_.group = &window_->group;
  if (row_.has_group_header) {
    storage::GroupReader& group = groups().get();
    row_.position = window_->vector * kVectorRows + step;
    row_.row = group.row_at(row_.position);
    row_.generation = group.generation_at(row_.position);
    row_.verdict = window_->group_verdict;
    row_.header = &window_->group_header;
    return &row_;
  }

  const ListedVersion& version = window_->listed[step - kVectorRows];
  row_.position = version.place;
  row_.row = version.row;
  row_.generation = version.generation;
  row_.verdict = version.verdict;
  row_.header = &version.header;
  if (version.tuple_length > 0) {
    row_.group = nullptr;
    row_.tuple = window_->tuple(version, RelationGetRelid(windows_.table()));
  }
  return &row_;
}

}  // namespace colonnade::mvcc
