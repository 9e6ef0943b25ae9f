#pragma once

namespace colonnade::index_scans {

// Hooks that make stock index scans read ahead, and show in EXPLAIN ANALYZE what they read.
void install_prefetch();

}  // namespace colonnade::index_scans
