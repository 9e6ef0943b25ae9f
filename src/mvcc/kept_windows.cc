#include "mvcc/kept_windows.h"

#include <algorithm>

#include "pg/injection_point.h"

namespace colonnade::mvcc {
namespace {

size_t all_kept_bytes = 0;

template <class T>
pg::Array<T> copy_of(const pg::Array<T>& values, MemoryContext context) {
  pg::Array<T> copy(context);
  copy.append(values);
  return copy;
}

}  // namespace

// Lives in its own context, so that an abort gives its share back too.
struct KeptWindows::Copies {
  explicit Copies(MemoryContext own) : context(own), windows(own) {}
  Copies(const Copies&) = delete;
  Copies& operator=(const Copies&) = delete;
  ~Copies() { all_kept_bytes -= bytes; }

  MemoryContext context;
  pg::Array<Window> windows;
  size_t bytes = 0;
};

const Window* KeptWindows::find(storage::RowRange rows) const {
  if (copies_ == nullptr) return nullptr;
  const pg::Array<Window>& windows = copies_->windows;
  const Window* found =
      std::ranges::lower_bound(windows, rows.begin, {}, [](const Window& window) { return window.rows.begin; });
  if (found == windows.end() || found->rows.begin != rows.begin || found->rows.end > rows.end) return nullptr;
  pg::fast_path("kept window");
  return found;
}

void KeptWindows::offer(const Window& window) {
  const size_t bytes = sizeof window + window.listed.size() * sizeof(ListedVersion) + window.tuples.size();
  if (window.has_group || all_kept_bytes + bytes > size_t(work_mem) << 10) return;
  if (copies_ == nullptr) {
    MemoryContext context = AllocSetContextCreate(parent_, "colonnade kept windows", ALLOCSET_SMALL_SIZES);
    copies_ = pg::make<Copies>(context, context);
  }
  auto& [context, windows, charged] = *copies_;
  if (!windows.empty() && window.rows.begin < windows.back().rows.end) return;
  Window copy = window;
  copy.listed = copy_of(window.listed, context);
  copy.tuples = copy_of(window.tuples, context);
  windows.push_back(copy);
  const size_t allocated = MemoryContextMemAllocated(context, false);
  all_kept_bytes += allocated - std::exchange(charged, allocated);
}

void KeptWindows::forget() {
  if (copies_ != nullptr) MemoryContextDelete(std::exchange(copies_, nullptr)->context);
}

}  // namespace colonnade::mvcc
