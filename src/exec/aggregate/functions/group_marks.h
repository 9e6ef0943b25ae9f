#pragma once

#include "exec/aggregate/accumulator.h"

namespace colonnade::exec {

// The greatest mark that each group's rows have had, or 0 for a group with no rows. It tells a sum of nothing from a
// sum of 0, and keeps a numeric sum's display scale. Once all groups have a mark, giving it again costs nothing.
class GroupMarks {
 public:
  void grow(uint32_t groups) { marks_.pad(groups, 0); }
  void clear() {
    marks_.clear();
    highest_ = 0;
    first_behind_ = 0;
  }
  size_t bytes() const { return marks_.bytes(); }

  uint8_t operator[](uint32_t group) const { return marks_[group]; }
  bool all_are(uint8_t mark) const { return first_behind_ == marks_.size() && highest_ == mark; }

  void mark(uint32_t group, uint8_t mark) {
    raise_highest(mark);
    marks_[group] = std::max(marks_[group], mark);
  }

  void mark(Groups groups, uint8_t mark = 1) {
    raise_highest(mark);
    if (first_behind_ == marks_.size()) return;
    uint8_t* __restrict marks = marks_.data();
    const uint32_t rows = groups.single ? 1 : groups.size;
    if (mark == highest_) {
      for (uint32_t row = 0; row < rows; ++row) marks[groups[row]] = mark;
    } else {
      for (uint32_t row = 0; row < rows; ++row) marks[groups[row]] = std::max(marks[groups[row]], mark);
    }
    while (first_behind_ < marks_.size() && marks[first_behind_] == highest_) ++first_behind_;
  }

  // Flags the groups with no mark.
  const uint8_t* unmarked(std::span<const uint32_t> groups, Arena& arena) const {
    if (first_behind_ == marks_.size()) return nullptr;
    auto* flags = arena.array<uint8_t>(groups.size());
    for (size_t i = 0; i < groups.size(); ++i) flags[i] = marks_[groups[i]] == 0 ? 1 : 0;
    return std::memchr(flags, 1, groups.size()) == nullptr ? nullptr : flags;
  }

 private:
  void raise_highest(uint8_t mark) {
    if (mark <= highest_) return;
    highest_ = mark;
    first_behind_ = 0;
  }

  GrowingArray<uint8_t> marks_;
  uint8_t highest_ = 0;
  size_t first_behind_ = 0;  // The groups before this one have the highest mark.
};

}  // namespace colonnade::exec
