#pragma once

#include <vector>

#include "vector/scan_source.h"

namespace colonnade::exec {

// What the tests of a vector ask of its rows. Nothing is read until all tests have had the chance to rule it out.
class EncodedFilter {
 public:
  enum class Keep : uint8_t { kInside, kOutside, kNulls, kValues };

  bool empty() const { return steps_.empty(); }
  void clear() { steps_.clear(); }
  // Only kNulls keeps NULLs.
  void add(int column, Keep keep, Bounds range = {});
  void apply(EncodedBatch& batch, codec::RowMask& rows) const;

 private:
  struct Step {
    int column;
    Keep keep;
    Bounds range;
  };

  std::vector<Step> steps_;
};

}  // namespace colonnade::exec
