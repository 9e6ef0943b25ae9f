// What EXPLAIN ANALYZE shows of a vector node, over all loops and processes.
#pragma once

#include <array>
#include <cstdint>

#include "pg/server.h"

extern "C" {
#include "executor/execdesc.h"
#include "storage/dsm.h"
}

namespace colonnade::exec {

enum class Counter : uint8_t {
  kVectorsRead,
  kVectorsSkipped,
  kVectorsSummarized,
  kUnsealedRows,
  kRowsSearchedCompressed,
  kRowsFoundByIndex,
  kManifestsSkipped,
  kFilesRead,
  kFilesSkipped,
  kGroupsRead,
  kGroupsSkipped,
  kBytesRead,
  kCellsRead,
  kRowsFromRollup,
  kRowsScanned,
  kRowsRemovedByJoinFilter,
  kBands,
  kStrayRows,
  kRowsWritten,
  kSpilledBytes,
  kExchangedRows,
  kSteps,       // How often rows were taken one by one for fear of an error.
  kPeakMemory,  // That of the process with the most.
};

struct Counts {
  std::array<uint64_t, static_cast<size_t>(Counter::kPeakMemory) + 1> values{};

  uint64_t& operator[](Counter which) { return values[static_cast<size_t>(which)]; }
  uint64_t operator[](Counter which) const { return values[static_cast<size_t>(which)]; }
  void add(const Counts& other);
};

// Does nothing unless the node is instrumented.
void count(PlanState& node, Counter which, size_t amount);

// PostgreSQL brings back only its own counts from parallel workers, and gives shared memory only to nodes that divide
// their work. So a leader lends its workers a segment with room for every node's counts. All three are server-style.
//
// Returns what collect_counts() takes after the run, or null if there will be no workers to hear from.
dsm_segment* ask_workers_for_counts(const QueryDesc& query);
void collect_counts(const QueryDesc& query, dsm_segment* segment);
// In a worker, as the node ends.
void send_counts(const PlanState& node, const Counts& counts);

}  // namespace colonnade::exec
