// Server-style.
#include "rollup/access_method.h"

#include "access/pending_inserts.h"
#include "access/written_groups.h"
#include "exec/expr/traits.h"
#include "pg/boundary.h"
#include "pg/index_kind.h"
#include "pg/table_kind.h"
#include "rollup/creation_check.h"
#include "rollup/store.h"
#include "rollup/upkeep.h"
#include "storage/meta_page.h"

extern "C" {
#include "access/reloptions.h"
#include "access/tableam.h"
#include "commands/vacuum.h"
#include "nodes/execnodes.h"
}

namespace colonnade::rollup {
namespace {

bool has_groups(Relation table) { return pg::is_colonnade(table) && storage::has_pages(table); }

// On heap it stays empty, so that a table can go there and come back, and a partitioned one can have it.
IndexBuildResult* build(Relation table, Relation index, IndexInfo* info) {
  pg::require_preloading();
  create_store(index, MAIN_FORKNUM);
  auto* result = pg::make_zeroed<IndexBuildResult>(1);
  result->heap_tuples = -1;  // This leaves the table's estimate as it is.
  // As any index, it can't be made if a key fails for some row.
  if (exec::hazard_of(info->ii_Expressions, NIL) >= exec::Hazard::kErrors) {
    const IndexBuildCallback ignore = [](Relation, ItemPointer, Datum*, bool*, bool, void*) {};
    result->heap_tuples = table_index_build_scan(table, index, info, true, false, ignore, nullptr, nullptr);
  }
  access::flush_inserts(table);
  if (has_groups(table)) result->index_tuples = refresh(table, index, nullptr).num_index_tuples;
  return result;
}

void build_empty(Relation index) { create_store(index, INIT_FORKNUM); }

IndexBulkDeleteResult* vacuum_cleanup(IndexVacuumInfo* info, IndexBulkDeleteResult* /*result*/) {
  if (info->analyze_only || !has_groups(info->heaprel)) return nullptr;
  return pg::make<IndexBulkDeleteResult>(CurrentMemoryContext, refresh(info->heaprel, info->index, info->strategy));
}

bytea* parse_options(Datum options, bool validates) {
  if (validates && untransformRelOptions(options) != NIL)
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("a rollup has no options"));
  return nullptr;
}

Datum handler(FunctionCallInfo /*call*/) {
  auto* routine = makeNode(IndexAmRoutine);
  routine->amcanmulticol = routine->amcaninclude = routine->amstorage = true;
  routine->amparallelvacuumoptions = VACUUM_OPTION_NO_PARALLEL;
  routine->ambuild = kCallback<build>;
  routine->ambuildempty = kCallback<build_empty>;
  routine->aminsert = [](auto...) { return false; };
  routine->ambulkdelete = [](auto...) -> IndexBulkDeleteResult* { return nullptr; };
  routine->amvacuumcleanup = kCallback<vacuum_cleanup>;
  routine->amcostestimate = [](auto...) {};
  routine->amoptions = kCallback<parse_options>;
  routine->amvalidate = [](Oid /*operator_class*/) { return true; };
  return PointerGetDatum(routine);
}

}  // namespace

void install_rollups() {
  install_creation_check();
  pg::rollup_build = kCallback<build>;
  access::take_written_groups = roll_up_new_groups;
}

}  // namespace colonnade::rollup

extern "C" {
PG_FUNCTION_INFO_V1(colonnade_rollup_handler);
Datum colonnade_rollup_handler(PG_FUNCTION_ARGS) { return colonnade::rollup::handler(fcinfo); }
}
