// A statement frees its memory when it ends, and glibc gives all but 128 kB of that back to the kernel. The next
// statement faults it in again, which on many partitions takes longer than a short query's own work.
#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>

#include "pg/server.h"
#include "vector/huge_pages.h"
#include "vector/malloc_keep.h"

extern "C" {
#include "utils/guc.h"
}

namespace colonnade {
namespace {

constexpr int kDefaultKilobytes = 64 << 10;
constexpr int kMaxKilobytes = 1 << 20;

int kept_kilobytes = kDefaultKilobytes;
bool is_defined = false;

void tune_allocator(int kilobytes) {
  keep_huge_pages(static_cast<size_t>(kilobytes) << 10);
#ifdef __GLIBC__
  constexpr int kGlibcDefault = 128 << 10;
  constexpr int kLargestMmapThreshold = 32 << 20;
  static int in_force = 0;
  if (kilobytes == in_force) return;

  const int bytes = kilobytes << 10;
  // Free memory stays until there is more than the limit. M_TOP_PAD would keep it too, but would also claim that much
  // address space in every process.
  mallopt(M_TRIM_THRESHOLD, std::max(bytes, kGlibcDefault));
  // A block that is mapped by itself is never kept, and after any mallopt() glibc no longer adapts this threshold.
  mallopt(M_MMAP_THRESHOLD, std::clamp(bytes / 2, kGlibcDefault, kLargestMmapThreshold));
  if (kilobytes < in_force) malloc_trim(0);
  in_force = kilobytes;
#endif
}

// Defining the setting assigns its default before the configured value, and 0 must leave the allocator untouched.
void assign(int kilobytes, void* /*extra*/) {
  if (is_defined) tune_allocator(kilobytes);
}

}  // namespace

void start_heap_in_huge_pages() {
#if defined(__GLIBC__) && defined(MADV_HUGEPAGE)
  constexpr size_t kBytes = 12 * kHugePage;
  static void* lead = nullptr;  // It fills the heap up to where a huge page can start.
  if (lead != nullptr || size_t{1024} * kept_kilobytes < 2 * (kBytes + kHugePage)) return;
  auto* block = static_cast<char*>(malloc(kBytes + kHugePage));
  if (block == nullptr) return;
  const size_t lead_bytes = kHugePage - reinterpret_cast<uintptr_t>(block) % kHugePage;
  madvise(block + lead_bytes, kBytes, MADV_HUGEPAGE);
  lead = realloc(block, lead_bytes);
#endif
}

void install_malloc_keep() {
  DefineCustomIntVariable("colonnade.malloc_keep", "Sets how much freed memory a backend keeps for later statements.",
                          "Zero leaves the allocator alone.", &kept_kilobytes, kDefaultKilobytes, 0, kMaxKilobytes,
                          PGC_USERSET, GUC_UNIT_KB, nullptr, assign, nullptr);
  is_defined = true;
  tune_allocator(kept_kilobytes);
}

}  // namespace colonnade
