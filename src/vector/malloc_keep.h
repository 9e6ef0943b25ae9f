// colonnade.malloc_keep: how much freed memory a backend keeps for its next statement.
#pragma once

namespace colonnade {

void install_malloc_keep();
// For a parallel worker, which has kept nothing, and would fault in all of its small blocks a small page at a time.
void start_heap_in_huge_pages();

}  // namespace colonnade
