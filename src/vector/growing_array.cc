#include "vector/growing_array.h"

#include <cstdlib>
#include <cstring>
#include <new>

#include "pg/server.h"
#include "vector/huge_pages.h"

namespace colonnade {
namespace {

void free_block(char* data, size_t size, bool is_huge) { is_huge ? free_huge_pages(data, size) : std::free(data); }

}  // namespace

MemoryBlock::~MemoryBlock() {
  if (account_) account_->remove(size_);
  free_block(data_, size_, is_huge_);
}

bool MemoryBlock::has_room_for(size_t added) const {
  const MemoryAccount* account = account_ ? account_.get() : MemoryAccount::open();
  return (account != nullptr ? account->used() : size_) + added <= (static_cast<size_t>(work_mem) << 10) / 2;
}

void MemoryBlock::grow(size_t size, size_t kept) {
  if (!account_ && MemoryAccount::open() != nullptr) {
    account_ = MemoryAccount::open()->shared_from_this();
    account_->add(size_);
  }
  const size_t rounding = -size % kHugePage;
  const bool is_huge = rounding <= size / 4 || (rounding <= size && has_room_for(size + rounding - size_));
  resize(is_huge ? size + rounding : size, kept, is_huge);
}

void MemoryBlock::resize(size_t size, size_t kept, bool is_huge) {
  const bool moves_pages = is_huge_ && is_huge;
  char* grown = moves_pages ? grow_huge_pages(data_, size_, size)
                : is_huge   ? allocate_huge_pages(size)
                            : static_cast<char*>(std::malloc(size));
  if (grown == nullptr) throw std::bad_alloc();
  if (account_) account_->add(moves_pages ? size - size_ : size);
  if (!moves_pages) {
    if (kept > 0) std::memcpy(grown, data_, kept);
    free_block(data_, size_, is_huge_);
    if (account_) account_->remove(size_);
  }
  data_ = grown;
  size_ = size;
  is_huge_ = is_huge;
}

}  // namespace colonnade
