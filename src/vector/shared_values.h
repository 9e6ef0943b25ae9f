#pragma once

#include <string_view>
#include <unordered_map>

namespace colonnade {

// Many rows of a vector may point at one long value: a constant, an entry of a dictionary, or one side of a join.
// Whoever copies the rows makes one copy of it for them all.
template <class Copy>
class SharedValues {
 public:
  template <class MakeCopy>
  Copy of(std::string_view value, MakeCopy make_copy) {
    constexpr size_t kLongValue = 1024;
    if (value.size() < kLongValue) [[likely]]
      return make_copy();
    auto& [size, copy] = copies_[value.data()];
    if (size != value.size()) copy = make_copy();
    size = value.size();
    return copy;
  }

 private:
  std::unordered_map<const char*, std::pair<size_t, Copy>> copies_;
};

}  // namespace colonnade
