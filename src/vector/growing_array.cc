#include "vector/growing_array.h"

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>

namespace colonnade {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kLargeBlock = kHugePage / 2;

char* map_huge_pages(size_t size) {
  void* mapped = mmap(nullptr, size + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  const size_t lead = -reinterpret_cast<uintptr_t>(mapped) % kHugePage;
  char* aligned = static_cast<char*>(mapped) + lead;
  if (lead > 0) munmap(mapped, lead);
  munmap(aligned + size, kHugePage - lead);
#ifdef MADV_HUGEPAGE
  madvise(aligned, size, MADV_HUGEPAGE);
#endif
  return aligned;
}

// Saves copying them, and having the kernel clear the pages that they would be copied to.
bool move_pages([[maybe_unused]] char* from, [[maybe_unused]] size_t size, [[maybe_unused]] char* to) {
#ifdef MREMAP_FIXED
  return mremap(from, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, to) != MAP_FAILED;
#else
  return false;
#endif
}

}  // namespace

MemoryBlock::~MemoryBlock() {
  if (account_) account_->remove(size_);
  if (size_ >= kLargeBlock) {
    munmap(data_, size_);
  } else {
    std::free(data_);
  }
}

void MemoryBlock::grow(size_t size, size_t kept) {
  MemoryBlock grown;
  if (size >= kLargeBlock) {
    size += -size % kHugePage;
    grown.data_ = map_huge_pages(size);
  } else {
    grown.data_ = static_cast<char*>(std::malloc(size));
    if (grown.data_ == nullptr) throw std::bad_alloc();
  }
  grown.size_ = size;
  if (size_ >= kLargeBlock && move_pages(data_, size_, grown.data_)) {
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
