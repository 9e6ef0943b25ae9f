// colonnade.table_summary(), which is behind the view colonnade.tables. Server-style.
#include <cmath>

#include "access/row_sample.h"
#include "admin/disorder.h"
#include "admin/result_rows.h"
#include "admin/targets.h"
#include "pg/boundary.h"
#include "pg/table_kind.h"
#include "storage/meta_page.h"

extern "C" {
#include "access/heaptoast.h"
#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_authid_d.h"
#include "utils/acl.h"
#include "utils/snapmgr.h"
}

namespace colonnade::admin {
namespace {

constexpr uint64_t kSizeSampleRows = 1000;
constexpr uint64_t kOrderSampleRows = 20000;

struct TableTotals {
  void add(Relation table, bool with_order);

  mvcc::RowCensus rows;
  int64 groups = 0;
  int64 unsealed_bytes = 0;
  double heap_pages = 0;
  double ordered_rows = 0;  // Of tables that have an order.
  double rows_in_place = 0;
};

// TOAST is left out, since it is the same for both.
double heap_pages_of(Relation table, uint64_t rows) {
  TupleTableSlot* slot = table_slot_create(table, nullptr);
  double bytes = 0;
  double sampled = 0;
  const storage::RowRange all{storage::kFirstRow, storage::end_row(table)};
  access::visit_rows(table, GetActiveSnapshot(), all, access::stride_for(rows, kSizeSampleRows), slot, [&] {
    HeapTuple tuple = ExecCopySlotHeapTuple(slot);
    bytes += double(MAXALIGN(tuple->t_len) + sizeof(ItemIdData));
    sampled += 1;
    heap_freetuple(tuple);
  });
  ExecDropSingleTupleTableSlot(slot);
  if (sampled == 0) return 0;
  const double per_page = (BLCKSZ - SizeOfPageHeaderData) / (bytes / sampled);
  return std::ceil(double(rows) / (per_page >= 1 ? std::floor(per_page) : per_page));
}

void TableTotals::add(Relation table, bool with_order) {
  const mvcc::RowCensus census = mvcc::count_rows(table, GetOldestNonRemovableTransactionId(table));
  rows.live += census.live;
  rows.dead += census.dead;
  rows.unsealed += census.unsealed;
  storage::for_each_entry(table, {storage::kFirstRow, storage::end_row(table)},
                          [&](const storage::GroupEntry& entry) { groups += entry.is_group() ? 1 : 0; });
  if (storage::has_pages(table)) {
    for_each_leaf(table, storage::kDeltaTree, storage::kAllRows, BUFFER_LOCK_SHARE,
                  [&](Buffer leaf) { unsealed_bytes += storage::TreeNode(leaf).size() > 0 ? BLCKSZ : 0; });
  }
  heap_pages += heap_pages_of(table, census.live);

  const access::RowOrder order = with_order ? access::declared_order(table) : access::RowOrder{NIL};
  if (order.keys == NIL) return;
  const Disorder disorder(table, order, GetActiveSnapshot(), access::stride_for(census.live, kOrderSampleRows));
  if (disorder.rows() == 0) return;
  ordered_rows += double(census.live);
  rows_in_place += double(census.live) * double(disorder.rows_in_place()) / double(disorder.rows());
}

Datum table_summary(FunctionCallInfo fcinfo) {
  ResultRows result(fcinfo);
  // Such a role sees every table's size and counts in the server's own views too.
  List* parts = has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS)
                    ? lock_parts(PG_GETARG_OID(0), AccessShareLock, pg::is_colonnade)
                    : lock_for_reader(PG_GETARG_OID(0));
  if (parts == NIL) PG_RETURN_VOID();
  const ReadRights rights(PG_GETARG_OID(0));

  TableTotals summary;
  int64 table_bytes = 0;
  int64 toast_bytes = 0;
  int64 index_bytes = 0;
  foreach_oid(part, parts) {
    Relation table = table_open(part, NoLock);
    run_as_owner(table, [&] { summary.add(table, rights.whole_table()); });
    table_bytes += DatumGetInt64(DirectFunctionCall1(pg_table_size, part));
    index_bytes += DatumGetInt64(DirectFunctionCall1(pg_indexes_size, part));
    const Oid toast = table->rd_rel->reltoastrelid;
    if (OidIsValid(toast)) toast_bytes += DatumGetInt64(DirectFunctionCall1(pg_total_relation_size, toast));
    table_close(table, NoLock);
  }
  const bool has_order = summary.ordered_rows > 0;
  result.add({bigint(int64(summary.rows.live)),
              bigint(int64(summary.rows.unsealed)),
              bigint(int64(summary.rows.dead)),
              bigint(summary.groups),
              bigint(table_bytes),
              bigint(index_bytes),
              bigint(int64(summary.heap_pages) * BLCKSZ + toast_bytes),
              {Float8GetDatum(has_order ? summary.rows_in_place / summary.ordered_rows : 0), !has_order},
              bigint(summary.unsealed_bytes)});
  PG_RETURN_VOID();
}

}  // namespace
}  // namespace colonnade::admin

COLONNADE_SQL_FUNCTION(colonnade_table_summary, colonnade::admin::table_summary)
