#include "access/access_method.h"
#include "access/order/sorted_load.h"
#include "access/page_tools.h"
#include "access/vacuum/truncate.h"
#include "codec/write/interruption.h"

#include "access/analyze.h"
#include "access/bitmap_scan.h"
#include "access/cluster.h"
#include "access/index_build.h"
#include "access/insert.h"
#include "access/logical_decoding.h"
#include "access/modify.h"
#include "access/pending_inserts.h"
#include "access/row_fetch.h"
#include "access/slot.h"
#include "access/statement_hooks.h"
#include "access/table_scan.h"
#include "access/table_size.h"
#include "access/toasting.h"
#include "access/vacuum/vacuum.h"
#include "mvcc/moved_rows.h"
#include "mvcc/tentative_row.h"
#include "mvcc/vacuum_request.h"
#include "pg/boundary.h"
#include "pg/table_kind.h"
#include "storage/wal.h"

namespace colonnade::access {
namespace {

const TupleTableSlotOps* slot_callbacks(Relation /*table*/) { return &kSlotOps; }

// All of a table is in its forks, and an empty file is an empty table, so heap's handling of files serves as it is.
// Logical replication truncates with no utility statement, and so with no flush before.
void set_new_file(Relation table, const RelFileLocator* file, char persistence, TransactionId* frozen_xid,
                  MultiXactId* least_multi) {
  flush_inserts(table);
  GetHeapamTableAmRoutine()->relation_set_new_filelocator(table, file, persistence, frozen_xid, least_multi);
}

void truncate_in_place(Relation table) {
  flush_inserts(table);
  GetHeapamTableAmRoutine()->relation_nontransactional_truncate(table);
}

void end_bulk_insert(Relation table, int /*options*/) {
  finish_sorted_load(table);
  finish_bulk_insert(table);
}

TableAmRoutine make_routine() {
  return {
      .type = T_TableAmRoutine,
      .slot_callbacks = slot_callbacks,
      .scan_begin = kCallback<scan_begin>,
      .scan_end = kCallback<scan_end>,
      .scan_rescan = kCallback<scan_rescan>,
      .scan_getnextslot = kCallback<scan_getnextslot>,
      .scan_set_tidrange = kCallback<scan_set_tidrange>,
      .scan_getnextslot_tidrange = kCallback<scan_getnextslot_tidrange>,
      .parallelscan_estimate = kCallback<parallelscan_estimate>,
      .parallelscan_initialize = kCallback<parallelscan_initialize>,
      .parallelscan_reinitialize = kCallback<parallelscan_reinitialize>,
      .index_fetch_begin = kCallback<index_fetch_begin>,
      .index_fetch_reset = kCallback<index_fetch_reset>,
      .index_fetch_end = kCallback<index_fetch_end>,
      .index_fetch_tuple = kCallback<index_fetch_tuple>,
      .tuple_fetch_row_version = kCallback<tuple_fetch_row_version>,
      .tuple_tid_valid = kCallback<tuple_tid_valid>,
      .tuple_get_latest_tid = kCallback<tuple_get_latest_tid>,
      .tuple_satisfies_snapshot = kCallback<tuple_satisfies_snapshot>,
      .index_delete_tuples = kCallback<index_delete_tuples>,
      .tuple_insert = kCallback<tuple_insert>,
      .tuple_insert_speculative = kCallback<tuple_insert_speculative>,
      .tuple_complete_speculative = kCallback<tuple_complete_speculative>,
      .multi_insert = kCallback<multi_insert>,
      .tuple_delete = kCallback<tuple_delete>,
      .tuple_update = kCallback<tuple_update>,
      .tuple_lock = kCallback<tuple_lock>,
      .finish_bulk_insert = kCallback<end_bulk_insert>,
      .relation_set_new_filelocator = kCallback<set_new_file>,
      .relation_nontransactional_truncate = kCallback<truncate_in_place>,
      .relation_copy_data = GetHeapamTableAmRoutine()->relation_copy_data,
      .relation_copy_for_cluster = kCallback<relation_copy_for_cluster>,
      .relation_vacuum = kCallback<relation_vacuum>,
      .scan_analyze_next_block = kCallback<scan_analyze_next_block>,
      .scan_analyze_next_tuple = kCallback<scan_analyze_next_tuple>,
      .index_build_range_scan = kCallback<index_build_range_scan>,
      .index_validate_scan = kCallback<index_validate_scan>,
      .relation_size = kCallback<relation_size>,
      .relation_needs_toast_table = kCallback<relation_needs_toast_table>,
      .relation_toast_am = kCallback<relation_toast_am>,
      .relation_estimate_size = kCallback<relation_estimate_size>,
      .scan_sample_next_block = kCallback<scan_sample_next_block>,
      .scan_sample_next_tuple = kCallback<scan_sample_next_tuple>,
  };
}

Datum handler(FunctionCallInfo /*call*/) { return PointerGetDatum(pg::colonnade_routine); }

}  // namespace

void install_access_method() {
  static TableAmRoutine routine = make_routine();
  install_bitmap_scans(routine);
  pg::colonnade_routine = &routine;
  storage::register_resource_manager(kCallback<decode_record>);
  codec::interruption_check = check_interrupts;
  install_truncation();
  mvcc::install_moved_row_checks();
  mvcc::install_tentative_rows();
  mvcc::install_vacuum_requests();
  install_pending_inserts();
  install_page_tools();
  install_statement_hooks();
}

}  // namespace colonnade::access

COLONNADE_SQL_FUNCTION(colonnade_handler, colonnade::access::handler)
