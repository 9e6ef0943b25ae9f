// The library's entry point.
#include "access/access_method.h"
#include "admin/extension_schema.h"
#include "compact_index/access_method.h"
#include "index_scans/prefetch/hooks.h"
#include "index_scans/skip/distinct_paths.h"
#include "interchange_loader/file_formats.h"
#include "nodes/ddl.h"
#include "nodes/plan/hooks.h"
#include "nodes/visibility.h"
#include "nodes/wrapper.h"
#include "partitioning/guards.h"
#include "pg/boundary.h"
#include "pg/frozen_loads.h"
#include "pg/index_settings.h"
#include "pg/options/ddl.h"
#include "planner/fetch_columns.h"
#include "planner/index_cost.h"
#include "planner/vector/planning.h"
#include "rollup/access_method.h"
#include "sql_fetch/fetch_bytes.h"
#include "vector/malloc_keep.h"

extern "C" {
#include "commands/extension.h"
#include "tcop/pquery.h"
#include "utils/guc.h"

PG_MODULE_MAGIC;
}

namespace colonnade {
namespace {

void load() {
  pg::is_preloaded = process_shared_preload_libraries_in_progress;
  // The planner loads it to ask about the index method, even for a query of the catalog. Any real use is refused later.
  if (creating_extension || (ActivePortal != nullptr && ActivePortal->commandTag == CMDTAG_LOAD))
    pg::require_preloading();
  if (!pg::is_preloaded) return;

  interchange_loader::install_file_formats();
  access::install_access_method();
  compact_index::install_compact_index();
  rollup::install_rollups();
  partitioning::install_policies();
  pg::install_table_options();
  admin::install_schema_hooks();
  pg::install_index_settings();
  install_malloc_keep();
  index_scans::install_prefetch();
  index_scans::install_skip_scan();
  planner::install_fetch_columns();
  planner::install_index_cost();
  planner::install_vector_plans();
  sql_fetch::install_fetch_bytes();
  pg::install_frozen_loads();
  nodes::install_wrapper();
  nodes::install_planning();
  nodes::install_visibility();
  nodes::install_ddl();

  MarkGUCPrefixReserved("colonnade");
}

}  // namespace
}  // namespace colonnade

extern "C" void _PG_init() { colonnade::kCallback<colonnade::load>(); }
