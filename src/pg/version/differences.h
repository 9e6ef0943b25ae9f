// What differs between PostgreSQL 17 and 18 in the fields of a struct or the shape of a callback. Server-style.
#pragma once

#include <utility>

#include "pg/server.h"

extern "C" {
#include "access/nbtree.h"
#include "access/relscan.h"
#include "commands/explain.h"
#include "commands/explain_state.h"
#include "commands/vacuum.h"
#include "executor/executor.h"
#include "optimizer/cost.h"
#include "pgstat.h"
#include "utils/lsyscache.h"
#include "utils/pg_locale.h"
}

namespace colonnade::pg {

struct Locale {
  bool deterministic;
  bool collate_is_c;
  pg_locale_t details;  // May be null.
};

using RunHook = void (*)(QueryDesc* query, ScanDirection direction, uint64 count);

#if PG_VERSION_NUM >= 180000

// Columns.
inline int alignment_of(const CompactAttribute& column) { return column.attalignby; }
inline bool is_packable(const CompactAttribute& column) { return column.attispackable; }
inline bool is_never_null(const CompactAttribute& column) { return column.attnullability == ATTNULLABLE_VALID; }
inline bool has_virtual_columns(const TupleConstr& constraints) { return constraints.has_generated_virtual; }
inline bool is_enforced(const ConstrCheck& check) { return check.ccenforced; }
inline void count_search(IndexScanDesc scan) {
  if (scan->instrument != nullptr) ++scan->instrument->nsearches;
}

inline Locale locale_of(Oid collation) {
  pg_locale_t locale = pg_newlocale_from_collation(collation);
  return {locale->deterministic, locale->collate_is_c, locale};
}

// Whether a cast of the jsonb null to a number gives NULL, and no error.
inline constexpr bool kCastsJsonNull = true;

// Tables.
inline auto& tid_range_of(TableScanDesc scan) { return scan->st.tidrange; }
inline void set_table(ParallelTableScanDesc scan, Relation table) { scan->phs_locator = table->rd_locator; }

inline bool truncates_on_vacuum(const StdRdOptions* options) {
  return options != nullptr && options->vacuum_truncate_set ? options->vacuum_truncate : vacuum_truncate;
}

// Index scans.
inline IndexScanInstrumentation* instrument_of(IndexScanState& node) { return &node.iss_Instrument; }
inline IndexScanInstrumentation* instrument_of(IndexOnlyScanState& node) { return &node.ioss_Instrument; }
// Changes at least whenever the scan searches its index anew.
inline uint64 search_count_of(IndexScanDesc scan) { return scan->instrument->nsearches; }
inline BlockNumber left_neighbour_of(const BTScanPosData& position) { return position.prevPage; }
// Between them, these keep a scan of a logged index from holding a pin, whatever its snapshot.
inline void set_drops_pins(BTScanOpaqueData& scan, bool drops) { scan.dropPin = drops; }
inline void drop_pin_after_step(Relation /*index*/, BTScanPosData& /*position*/) {}
// Whether the scan stays right if keys are added to its own.
inline bool takes_more_keys(const IndexPath& /*scan*/) { return true; }

// Plans.
inline int disabled_nodes_of(const Path& path) { return path.disabled_nodes; }
inline void inherit_disabled_nodes(Path& path, const Path& child) { path.disabled_nodes += child.disabled_nodes; }
// After the path's costs are set.
inline void disable(Path& path) { ++path.disabled_nodes; }
inline int range_table_size_of(const ExplainState& explain) { return explain.rtable_size; }
inline bool is_descending(const SortGroupClause& key) { return key.reverse_sort; }
// The expressions of GROUP BY, in a query that has them apart from their uses. Otherwise null.
inline List** grouping_expressions_of(const Query& query) {
  foreach_node(RangeTblEntry, entry, query.rtable) {
    if (entry->rtekind == RTE_GROUP) return &entry->groupexprs;
  }
  return nullptr;
}

// Callbacks.
template <MinimalTuple (*Copy)(TupleTableSlot*, Size)>
inline constexpr auto kMinimalTupleCallback = Copy;

// Returns the hook to call next.
template <RunHook Hook>
RunHook install_run_hook() {
  const RunHook next = std::exchange(ExecutorRun_hook, Hook);
  return next != nullptr ? next : standard_ExecutorRun;
}

#else

inline int alignment_of(const CompactAttribute& column) { return int(att_align_nominal(1, column.attalign)); }
inline bool is_packable(const CompactAttribute& column) { return column.attstorage != TYPSTORAGE_PLAIN; }
inline bool is_never_null(const CompactAttribute& column) { return column.attnotnull; }
inline bool has_virtual_columns(const TupleConstr& /*constraints*/) { return false; }
inline bool is_enforced(const ConstrCheck& /*check*/) { return true; }
inline void count_search(IndexScanDesc /*scan*/) {}

inline Locale locale_of(Oid collation) {
  if (lc_collate_is_c(collation)) return {true, true, nullptr};
  pg_locale_t locale = pg_newlocale_from_collation(collation);
  return {pg_locale_deterministic(locale), false, locale};
}

inline constexpr bool kCastsJsonNull = false;

inline auto& tid_range_of(TableScanDesc scan) { return *scan; }
inline void set_table(ParallelTableScanDesc scan, Relation table) { scan->phs_relid = RelationGetRelid(table); }
inline bool truncates_on_vacuum(const StdRdOptions* options) { return options == nullptr || options->vacuum_truncate; }

inline IndexScanInstrumentation* instrument_of(IndexScanState& /*node*/) { return nullptr; }
inline IndexScanInstrumentation* instrument_of(IndexOnlyScanState& /*node*/) { return nullptr; }

// Only the statistics count searches, for all scans of the index. Without them, each call gives a new number.
inline uint64 search_count_of(IndexScanDesc scan) {
  static uint64 unknown = PG_INT64_MAX;
  const PgStat_TableStatus* statistics = scan->indexRelation->pgstat_info;
  return statistics != nullptr && scan->indexRelation->pgstat_enabled ? statistics->counts.numscans : ++unknown;
}

// A scan doesn't note the left link, and its snapshot decides about pins.
inline BlockNumber left_neighbour_of(const BTScanPosData& /*position*/) { return P_NONE; }
inline void set_drops_pins(BTScanOpaqueData& /*scan*/, bool /*drops*/) {}
inline void drop_pin_after_step(Relation index, BTScanPosData& position) {
  if (RelationNeedsWAL(index)) BTScanPosUnpinIfPinned(position);
}

// With other keys on the columns of a row comparison, a B-tree scan can lose rows.
inline bool takes_more_keys(const IndexPath& scan) {
  foreach_node(IndexClause, clause, scan.indexclauses) {
    if (IsA(clause->rinfo->clause, RowCompareExpr)) return false;
  }
  return true;
}

// A disabled node has a huge cost, which the nodes above it include in theirs.
inline int disabled_nodes_of(const Path& path) { return path.startup_cost >= disable_cost ? 1 : 0; }
inline void inherit_disabled_nodes(Path& /*path*/, const Path& /*child*/) {}
inline void disable(Path& path) {
  path.startup_cost += disable_cost;
  path.total_cost += disable_cost;
}
inline int range_table_size_of(const ExplainState& explain) { return list_length(explain.rtable); }

inline bool is_descending(const SortGroupClause& key) {
  bool descends = false;
  get_equality_op_for_ordering_op(key.sortop, &descends);
  return descends;
}
inline List** grouping_expressions_of(const Query& /*query*/) { return nullptr; }

template <MinimalTuple (*Copy)(TupleTableSlot*, Size)>
inline constexpr auto kMinimalTupleCallback = +[](TupleTableSlot* slot) { return Copy(slot, 0); };

// The server ignores the last parameter.
template <RunHook Hook>
RunHook install_run_hook() {
  static const ExecutorRun_hook_type next = ExecutorRun_hook != nullptr ? ExecutorRun_hook : standard_ExecutorRun;
  ExecutorRun_hook = [](QueryDesc* query, ScanDirection direction, uint64 count, bool) {
    Hook(query, direction, count);
  };
  return [](QueryDesc* query, ScanDirection direction, uint64 count) { next(query, direction, count, false); };
}

#endif

}  // namespace colonnade::pg
