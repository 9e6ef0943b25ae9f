#include "vector/growing_array.h"

#include <cstdlib>
#include <cstring>
#include <new>

#include "pg/server.h"
#include "vector/huge_pages.h"

namespace colonnade {
namespace {

constexpr size_t kLargeBlock = kHugePage / 2;

}  // namespace

MemoryBlock::~MemoryBlock() {
  if (account_) account_->remove(size_);
  if (size_ >= kLargeBlock) {
    free_huge_pages(data_, size_);
  } else {
    std::free(data_);
  }
}

// A node has many arrays, and its limit counts only what they hold. So they double only while that adds little to it.
size_t MemoryBlock::next_size() const {
  constexpr size_t kAlwaysSpare = size_t{128} << 10;
  const size_t spare = std::max((static_cast<size_t>(work_mem) << 10) / 32, kAlwaysSpare);
  return size_ + std::clamp(spare, size_ / 4, size_);
}

void MemoryBlock::grow(size_t size, size_t kept) {
  MemoryBlock grown;
  if (size >= kLargeBlock) {
    size += -size % kHugePage;
    grown.data_ = size_ >= kLargeBlock ? grow_huge_pages(data_, size_, size) : allocate_huge_pages(size);
  } else {
    grown.data_ = static_cast<char*>(std::malloc(size));
    if (grown.data_ == nullptr) throw std::bad_alloc();
  }
  grown.size_ = size;
  if (size_ >= kLargeBlock) {
    if (account_) account_->remove(size_);
    data_ = nullptr;
    size_ = 0;
  } else if (kept > 0) {
    std::memcpy(grown.data_, data_, kept);
  }
  grown.account_ = account_ ? account_ : MemoryAccount::open();
  if (grown.account_) grown.account_->add(size);
  *this = std::move(grown);
}

}  // namespace colonnade
