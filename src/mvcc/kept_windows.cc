#include "mvcc/kept_windows.h"

#include <algorithm>

#include "pg/injection_point.h"

namespace colonnade::mvcc {
namespace {

template <class T>
pg::Array<T> copy_of(const pg::Array<T>& values, MemoryContext context) {
  pg::Array<T> copy(context);
  copy.append(values);
  return copy;
}

}  // namespace

const Window* KeptWindows::find(storage::RowRange rows) const {
  const Window* found =
      std::ranges::lower_bound(windows_, rows.begin, {}, [](const Window& window) { return window.rows.begin; });
  if (found == windows_.end() || found->rows.begin != rows.begin || found->rows.end > rows.end) return nullptr;
  pg::fast_path("kept window");
  return found;
}

void KeptWindows::offer(const Window& window) {
  if (window.has_group || (!windows_.empty() && window.rows.begin < windows_.back().rows.end)) return;
  const size_t bytes = sizeof window + window.listed.size() * sizeof(ListedVersion) + window.tuples.size();
  if (bytes_ + bytes > (size_t(work_mem) << 10) / 8) return;
  bytes_ += bytes;
  Window copy = window;
  copy.listed = copy_of(window.listed, context_);
  copy.tuples = copy_of(window.tuples, context_);
  windows_.push_back(copy);
}

void KeptWindows::forget() {
  for (Window& window : windows_) {
    window.listed.release();
    window.tuples.release();
  }
  windows_.release();
  bytes_ = 0;
}

}  // namespace colonnade::mvcc
