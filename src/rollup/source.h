// A table with a rollup as the source of a scan. Its columns are the table's, and then some parts.
#pragma once

#include "rollup/cell_tests.h"
#include "vector/scan_source.h"

namespace colonnade::rollup {

// The node's custom_exprs are each part for a single row, and then each witness.
struct SourcePlan {
  Oid index;
  std::span<const int> parts;  // Or CellBatch::kNull, for a column that only single rows have.
  std::span<const Witness> witnesses;
  std::span<const bool> is_policy;

  auto fields() { return std::tie(index, parts, witnesses, is_policy); }
};

// `columns` are those that are read. Ordinary C++.
std::unique_ptr<ScanSource> rollup_source(exec::Driver& driver, const SourcePlan& plan,
                                          const std::vector<int>& columns);

}  // namespace colonnade::rollup
