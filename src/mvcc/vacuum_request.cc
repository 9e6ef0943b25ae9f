#include "mvcc/vacuum_request.h"

#include <algorithm>

#include "pg/boundary.h"
#include "pg/listed.h"

extern "C" {
#include "access/xact.h"
#include "pgstat.h"
#include "postmaster/autovacuum.h"
#include "utils/pgstat_internal.h"
}

namespace colonnade::mvcc {
namespace {

constexpr double kRoomOfChangedRow = 10;
constexpr double kLeastChangedRows = 1000;

struct Thresholds {
  Oid table;
  double changed_rows;
  double inserted_rows;  // Enough for autovacuum.
};

Thresholds thresholds_of(Relation table) {
  const auto* options = reinterpret_cast<const StdRdOptions*>(table->rd_options);
  const auto setting = [options](auto AutoVacOpts::* option, double of_server) -> double {
    return options != nullptr && options->autovacuum.*option >= 0 ? options->autovacuum.*option : of_server;
  };
  const double rows = std::max(table->rd_rel->reltuples, 0.0F);
  return {RelationGetRelid(table),
          std::max(kLeastChangedRows, setting(&AutoVacOpts::vacuum_threshold, autovacuum_vac_thresh)) +
              rows * setting(&AutoVacOpts::vacuum_scale_factor, autovacuum_vac_scale) / kRoomOfChangedRow,
          rows + kLeastChangedRows + 1};
}

// Adds `unsealed_rows` to the inserts, and more if the dead rows and `changed_rows` are many.
void update_counts(const Thresholds& thresholds, uint64_t changed_rows, uint64_t unsealed_rows) {
  if (!pgstat_track_counts) return;
  PgStat_EntryRef* entry = pgstat_get_entry_ref(PGSTAT_KIND_RELATION, MyDatabaseId, thresholds.table, false, nullptr);
  if (entry == nullptr) return;
  pgstat_lock_entry(entry, false);
  PgStat_StatTabEntry& counts = reinterpret_cast<PgStatShared_Relation*>(entry->shared_stats)->stats;
  counts.ins_since_vacuum += PgStat_Counter(unsealed_rows);
  if (double(counts.dead_tuples) + double(changed_rows) >= thresholds.changed_rows)
    counts.ins_since_vacuum = std::max(counts.ins_since_vacuum, PgStat_Counter(thresholds.inserted_rows));
  pgstat_unlock_entry(entry);
}

void on_transaction(XactEvent event, void* /*unused*/) {
  if (event != XACT_EVENT_PRE_COMMIT && event != XACT_EVENT_PRE_PREPARE) return;
  for (const Thresholds* grown : pg::Listed<Thresholds>::all()) {
    const PgStat_TableStatus* unreported = find_tabstat_entry(grown->table);
    if (unreported != nullptr)
      update_counts(*grown, unreported->counts.tuples_updated + unreported->counts.tuples_deleted, 0);
  }
}

}  // namespace

void note_delta_growth(Relation table) {
  const auto listed = pg::Listed<Thresholds>::all();
  if (std::find_if(listed.rbegin(), listed.rend(),
                   [table](const Thresholds* one) { return one->table == RelationGetRelid(table); }) == listed.rend())
    pg::Listed<Thresholds>::add(TopTransactionContext, thresholds_of(table));
}

void request_vacuum(Relation table) {
  Thresholds thresholds = thresholds_of(table);
  thresholds.changed_rows = 0;
  pg::Listed<Thresholds>::add(TopTransactionContext, thresholds);
}

void note_work_left(Relation table, uint64_t unsealed_rows) { update_counts(thresholds_of(table), 0, unsealed_rows); }

void install_vacuum_requests() { RegisterXactCallback(kCallback<on_transaction>, nullptr); }

}  // namespace colonnade::mvcc
