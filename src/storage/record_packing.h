// Compresses what a WAL record says of a page. Rows that were written together have nearly the same keys and headers,
// so each item's first bytes are first replaced by their differences from the item before, and LZ4 does the rest.
// Nothing here allocates, since it runs in critical sections.
#pragma once

#include <array>
#include <span>

#include "storage/tree_node.h"

namespace colonnade::storage {

// Takes the items of a page or a record in their order.
class HeadDifferences {
 public:
  void subtract(std::span<char> item) { step<true>(item); }
  void add_back(std::span<char> item) { step<false>(item); }

 private:
  template <bool kSubtracts>
  void step(std::span<char> item) {
    if (item.size() < previous_.size()) return;
    for (size_t i = 0; i < previous_.size(); ++i) {
      const char stored = item[i];
      item[i] = char(kSubtracts ? stored - previous_[i] : stored + previous_[i]);
      previous_[i] = kSubtracts ? stored : item[i];
    }
  }

  std::array<char, 32> previous_{};
};

// Both return the part of `out` that they have filled, which is empty if that was too small.
std::span<char> compress(ItemBytes bytes, std::span<char> out);
std::span<char> decompress(ItemBytes bytes, std::span<char> out);

std::span<char> pack_page(Page page, std::span<char> out);
bool unpack_page(ItemBytes packed, Page page);

}  // namespace colonnade::storage
