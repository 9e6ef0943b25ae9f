#pragma once

#include "exec/aggregate/functions/group_marks.h"

namespace colonnade::exec {

// An accumulator whose state is one plain value, and a mark that tells whether the group has had any.
template <class T>
class ValuePerGroup : public Accumulator {
 public:
  explicit ValuePerGroup(T neutral) : neutral_(neutral) {}

  void grow(uint32_t groups) final {
    values_.pad(groups, neutral_);
    marks_.grow(groups);
  }

  void clear() override {
    values_.clear();
    marks_.clear();
  }

  size_t bytes() const final { return values_.bytes() + marks_.bytes(); }

 protected:
  GrowingArray<T> values_;
  GroupMarks marks_;

 private:
  T neutral_;
};

}  // namespace colonnade::exec
