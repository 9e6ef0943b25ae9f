#include "vector/huge_pages.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <new>

namespace colonnade {
namespace {

std::array<char*, 512> kept;
size_t kept_count = 0;
size_t most_kept = 0;

size_t in_whole_pages(size_t size) { return size - size % kHugePage; }
// The rest of a last page is mapped too, which costs nothing until it is touched.
size_t mapped_size(size_t size) { return in_whole_pages(size + kHugePage - 1); }

char* map(size_t size) {
  void* mapped =
      mmap(nullptr, mapped_size(size) + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  const size_t lead = -reinterpret_cast<uintptr_t>(mapped) % kHugePage;
  char* aligned = static_cast<char*>(mapped) + lead;
  if (lead > 0) munmap(mapped, lead);
  munmap(aligned + mapped_size(size), kHugePage - lead);
#ifdef MADV_HUGEPAGE
  const size_t whole = in_whole_pages(size);
  madvise(aligned, whole, MADV_HUGEPAGE);
  if (whole < size) madvise(aligned + whole, kHugePage, MADV_NOHUGEPAGE);
#endif
  return aligned;
}

// One at a time, since the pages of a block may come from several mappings.
void move_page(char* from, char* to) {
#ifdef MREMAP_FIXED
  if (mremap(from, kHugePage, kHugePage, MREMAP_MAYMOVE | MREMAP_FIXED, to) != MAP_FAILED) return;
#endif
  std::memcpy(to, from, kHugePage);
  munmap(from, kHugePage);
}

}  // namespace

char* allocate_huge_pages(size_t size) {
  return size == kHugePage && kept_count > 0 ? kept[--kept_count] : grow_huge_pages(nullptr, 0, size);
}

char* grow_huge_pages(char* pages, size_t old_size, size_t size) {
  const size_t old_whole = in_whole_pages(old_size);
  const size_t whole = in_whole_pages(size);
  if (old_whole < old_size && old_whole == whole) return pages;
  char* grown = map(size);
  for (size_t at = 0; at < whole && (at < old_whole || kept_count > 0); at += kHugePage)
    move_page(at < old_whole ? pages + at : kept[--kept_count], grown + at);
  if (old_whole < old_size) {
    std::memcpy(grown + old_whole, pages + old_whole, old_size - old_whole);
    munmap(pages + old_whole, kHugePage);
  }
  return grown;
}

void free_huge_pages(char* pages, size_t size) {
  size_t at = 0;
  for (; at < in_whole_pages(size) && kept_count < most_kept; at += kHugePage) kept[kept_count++] = pages + at;
  if (at < size) munmap(pages + at, mapped_size(size) - at);
}

void keep_huge_pages(size_t bytes) {
  most_kept = std::min(bytes / kHugePage, kept.size());
  while (kept_count > most_kept) munmap(kept[--kept_count], kHugePage);
}

}  // namespace colonnade
