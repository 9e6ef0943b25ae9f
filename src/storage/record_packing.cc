#include "storage/record_packing.h"

#include <lz4.h>

#include <algorithm>

namespace colonnade::storage {
namespace {

template <class Visit>
void for_each_delta_item(Page page, Visit visit) {
  const TreeNode node(page);
  for (uint32_t index = 0; has_kind(page, PageKind::kDelta) && index < node.size(); ++index)
    visit(std::span(&node.item<char>(index), node.bytes(index).size()));
}

}  // namespace

std::span<char> compress(ItemBytes bytes, std::span<char> out) {
  return out.first(LZ4_compress_default(bytes.data(), out.data(), int(bytes.size()), int(out.size())));
}

std::span<char> decompress(ItemBytes bytes, std::span<char> out) {
  return out.first(std::max(0, LZ4_decompress_safe(bytes.data(), out.data(), int(bytes.size()), int(out.size()))));
}

std::span<char> pack_page(Page page, std::span<char> out) {
  PGAlignedBlock copy = *reinterpret_cast<const PGAlignedBlock*>(page);
  HeadDifferences differences;
  for_each_delta_item(copy.data, [&](std::span<char> item) { differences.subtract(item); });
  return compress(copy.data, out);
}

bool unpack_page(ItemBytes packed, Page page) {
  if (decompress(packed, {page, BLCKSZ}).size() != BLCKSZ) return false;
  HeadDifferences differences;
  for_each_delta_item(page, [&](std::span<char> item) { differences.add_back(item); });
  return true;
}

}  // namespace colonnade::storage
