// Memory in huge pages, since faulting in a hash table one small page at a time costs more than filling it. Even so the
// kernel takes long to clear them, so some that are freed are kept, and are the first to be used again.
#pragma once

#include <cstddef>

namespace colonnade {

inline constexpr size_t kHugePage = size_t{2} << 20;

// What a size has beyond a multiple of kHugePage is in small pages. Both throw std::bad_alloc.
char* allocate_huge_pages(size_t size);
// Frees the old block.
char* grow_huge_pages(char* pages, size_t old_size, size_t size);
void free_huge_pages(char* pages, size_t size);

// How many bytes to keep. None are until this is called.
void keep_huge_pages(size_t bytes);

}  // namespace colonnade
