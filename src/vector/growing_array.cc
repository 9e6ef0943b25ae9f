#include "vector/growing_array.h"

#include <cstdlib>
#include <cstring>
#include <new>

#include "pg/server.h"
#include "vector/huge_pages.h"

namespace colonnade {
namespace {

bool is_huge(size_t size) { return size >= kHugePage; }

void free_block(char* data, size_t size) { is_huge(size) ? free_huge_pages(data, size) : std::free(data); }

}  // namespace

MemoryBlock::~MemoryBlock() {
  if (account_) account_->remove(size_);
  free_block(data_, size_);
}

bool MemoryBlock::has_room_for(size_t added) const {
  const MemoryAccount* account = account_ ? account_.get() : MemoryAccount::open();
  const size_t limit = account != nullptr && account->limit ? *account->limit : static_cast<size_t>(work_mem) << 10;
  return (account != nullptr ? account->used() : size_) + added <= limit / 4 * 3;
}

void MemoryBlock::grow(size_t size, size_t kept) {
  if (!account_ && MemoryAccount::open() != nullptr) {
    account_ = MemoryAccount::open()->shared_from_this();
    account_->add(size_);
  }
  const size_t rounding = -size % kHugePage;
  const bool rounds_up = rounding <= size / 4 || (rounding <= size && has_room_for(size + rounding - size_));
  resize(rounds_up ? size + rounding : size, kept);
}

void MemoryBlock::resize(size_t size, size_t kept) {
  const bool moves_pages = is_huge(size_);
  char* grown = moves_pages     ? grow_huge_pages(data_, size_, size)
                : is_huge(size) ? allocate_huge_pages(size)
                                : static_cast<char*>(std::malloc(size));
  if (grown == nullptr) throw std::bad_alloc();
  if (account_) account_->add(moves_pages ? size - size_ : size);
  if (!moves_pages) {
    if (kept > 0) std::memcpy(grown, data_, kept);
    free_block(data_, size_);
    if (account_) account_->remove(size_);
  }
  data_ = grown;
  size_ = size;
}

}  // namespace colonnade
