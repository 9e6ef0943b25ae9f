#include "vector/arena.h"

namespace colonnade {
namespace {

constexpr size_t kFirstBlock = size_t{32} << 10;
constexpr size_t kDoublings = 6;
#ifdef __SANITIZE_ADDRESS__
constexpr size_t kLargestKeptBlock = 0;  // So that it sees a read after a reset.
#else
constexpr size_t kLargestKeptBlock = kFirstBlock << kDoublings;
#endif

}  // namespace

void Arena::reset() {
  std::erase_if(blocks_, [](const MemoryBlock& block) { return block.size() > kLargestKeptBlock; });
  opened_ = 0;
  next_ = end_ = nullptr;
  used_ = 0;
}

void Arena::open_block(size_t least) {
  if (opened_ == blocks_.size()) blocks_.emplace_back();
  MemoryBlock& block = blocks_[opened_];
  if (block.size() < least + kSlack) {
    const size_t doubled = kFirstBlock << std::min(opened_, kDoublings);
    const size_t size = block.has_room_for(doubled) ? doubled : std::clamp(used_ / 4, kFirstBlock, doubled);
    block.grow(std::max(least + kSlack, size), 0);
  }
  ++opened_;
  next_ = block.data();
  end_ = next_ + block.size() - kSlack;
}

}  // namespace colonnade
