#include "planner/estimate/sampling.h"

#include "access/row_sample.h"
#include "access/scan_columns.h"
#include "exec/expr/nodes.h"
#include "pg/boundary.h"
#include "pg/table_kind.h"
#include "planner/estimate/statistics_row.h"

extern "C" {
#include "access/detoast.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/transam.h"
#include "access/xact.h"
#include "optimizer/plancat.h"
#include "utils/acl.h"
#include "utils/datum.h"
#include "utils/inval.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
}

namespace colonnade::planner {
namespace {

constexpr double kLargeTableRows = 100'000;
constexpr int kStatisticsTarget = 25;
constexpr size_t kMostRemembered = 400;
constexpr size_t kLongValue = 1024;  // ANALYZE only counts longer ones.
constexpr double kStaleGrowth = 1.25;

struct Remembered {
  Oid table;
  AttrNumber number;
  double rows;
  HeapTuple statistics;  // Null for a column of which nothing can be said.
};

pg::Array<Remembered>* remembered = nullptr;
get_relation_info_hook_type next_hook = nullptr;

template <class Test>
void forget_if(Test test) {
  for (size_t i = remembered->size(); i-- > 0;) {
    Remembered& one = (*remembered)[i];
    if (!test(one)) continue;
    if (one.statistics != nullptr) heap_freetuple(one.statistics);
    one = remembered->back();
    remembered->truncate(remembered->size() - 1);
  }
}

void forget_table(Datum /*argument*/, Oid table) {
  forget_if([table](const Remembered& one) { return !OidIsValid(table) || one.table == table; });
}

bool is_large_table(const RangeTblEntry* entry) {
  if (entry->rtekind != RTE_RELATION || entry->inh || !pg::is_colonnade(entry->relid)) return false;
  Relation table = table_open(entry->relid, NoLock);
  BlockNumber pages = 0;
  double rows = 0;
  double visible_share = 0;
  estimate_rel_size(table, nullptr, &pages, &rows, &visible_share);
  table_close(table, NoLock);
  return rows >= kLargeTableRows;
}

// A lookup in one table gains nothing, and nor does a query over small ones.
bool is_worth_sampling(const PlannerInfo* root, const RelOptInfo& rel) {
  const Query& query = *root->parse;
  const auto entries = exec::items<RangeTblEntry>(query.rtable);
  const auto is_table = [](const RangeTblEntry* entry) { return entry->rtekind == RTE_RELATION; };
  return rel.reloptkind == RELOPT_BASEREL && !root->simple_rte_array[rel.relid]->inh &&
         (query.groupClause != NIL || std::ranges::count_if(entries, is_table) > 1) &&
         (rel.tuples >= kLargeTableRows || std::ranges::any_of(entries, is_large_table));
}

// A new table is taken to have a few pages of rows, in case it is about to grow. Beside a large one, that is more
// likely to mislead.
void count_small_table(PlannerInfo* root, Oid table, bool is_parent, RelOptInfo* rel) {
  if (next_hook != nullptr) next_hook(root, table, is_parent, rel);
  if (is_parent || rel->reloptkind != RELOPT_BASEREL || rel->tuples >= kLargeTableRows || !pg::is_colonnade(table))
    return;
  Relation relation = table_open(table, NoLock);
  if (relation->rd_rel->reltuples < 0 && is_worth_sampling(root, *rel)) {
    const auto rows = static_cast<double>(storage::end_row(relation) - storage::kFirstRow);
    if (rows > 0) rel->tuples = std::min(rel->tuples, rows);
    for (IndexOptInfo* index : exec::items<IndexOptInfo>(rel->indexlist))
      index->tuples = std::min(index->tuples, rel->tuples);
  }
  table_close(relation, NoLock);
}

// The owner may have turned a column's statistics off. A type of one's own could run any code.
bool may_sample(Oid table, AttrNumber number) {
  HeapTuple row = SearchSysCache2(ATTNUM, ObjectIdGetDatum(table), Int16GetDatum(number));
  if (!HeapTupleIsValid(row)) return false;
  const auto* column = static_cast<Form_pg_attribute>(static_cast<void*>(GETSTRUCT(row)));
  bool has_no_target = false;
  const Datum target = SysCacheGetAttr(ATTNUM, row, Anum_pg_attribute_attstattarget, &has_no_target);
  const bool is_fit = column->atttypid < FirstGenbkiObjectId && column->attndims == 0 && column->attgenerated == '\0' &&
                      (has_no_target || DatumGetInt16(target) != 0);
  ReleaseSysCache(row);
  return is_fit;
}

struct Sample {
  VacAttrStats statistics;
  pg::Array<NullableDatum> values;

  static Datum fetch(VacAttrStats* statistics, int row, bool* is_null) {
    const NullableDatum value = reinterpret_cast<Sample*>(statistics)->values[row];
    *is_null = value.isnull;
    return value.value;
  }
};

// False if the type can't be compared, or has an analysis of its own.
bool prepare(VacAttrStats& statistics, Form_pg_attribute column) {
  HeapTuple type = SearchSysCacheCopy1(TYPEOID, ObjectIdGetDatum(column->atttypid));
  statistics.attstattarget = kStatisticsTarget;
  statistics.attrtypid = column->atttypid;
  statistics.attrtypmod = column->atttypmod;
  statistics.attrcollid = column->attcollation;
  statistics.attrtype = static_cast<Form_pg_type>(static_cast<void*>(GETSTRUCT(type)));
  statistics.anl_context = CurrentMemoryContext;
  std::ranges::fill(statistics.statypid, column->atttypid);
  std::ranges::fill(statistics.statyplen, column->attlen);
  std::ranges::fill(statistics.statypbyval, column->attbyval);
  std::ranges::fill(statistics.statypalign, column->attalign);
  return !OidIsValid(statistics.attrtype->typanalyze) && std_typanalyze(&statistics);
}

// Null if there is nothing to go by.
HeapTuple sample_column(Relation table, AttrNumber number, double rows) {
  Form_pg_attribute column = TupleDescAttr(RelationGetDescr(table), number - 1);
  Sample sample{};
  if (!prepare(sample.statistics, column)) return nullptr;
  TupleTableSlot* slot = table_slot_create(table, nullptr);
  access::limit_to_columns_of(slot, access::scan_using({&number, 1}, NIL));
  void* any_long = palloc0(2 * kLongValue);
  SET_VARSIZE(any_long, 2 * kLongValue);
  const auto take_value = [&] {
    CHECK_FOR_INTERRUPTS();
    NullableDatum value{};
    value.value = slot_getattr(slot, number, &value.isnull);
    if (!value.isnull) {
      const bool is_long = column->attlen == -1 && toast_raw_datum_size(value.value) > kLongValue;
      value.value = is_long ? PointerGetDatum(any_long) : datumCopy(value.value, column->attbyval, column->attlen);
    }
    sample.values.push_back(value);
  };
  access::visit_rows(table, GetActiveSnapshot(), {storage::kFirstRow, storage::end_row(table)},
                     access::stride_for(static_cast<uint64_t>(rows), sample.statistics.minrows), slot, take_value);
  ExecDropSingleTupleTableSlot(slot);
  if (sample.values.empty()) return nullptr;
  const auto count = static_cast<int>(sample.values.size());
  sample.statistics.compute_stats(&sample.statistics, Sample::fetch, count, std::max<double>(rows, count));
  return sample.statistics.stats_valid ? row_of_statistics(sample.statistics) : nullptr;
}

HeapTuple sample_and_remember(Oid table, AttrNumber number, double rows) {
  MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "colonnade sample", ALLOCSET_DEFAULT_SIZES);
  MemoryContext outer = MemoryContextSwitchTo(scratch);
  Relation relation = table_open(table, NoLock);
  HeapTuple statistics = sample_column(relation, number, rows);
  table_close(relation, NoLock);

  MemoryContextSwitchTo(CacheMemoryContext);
  if (remembered->size() == kMostRemembered) forget_table(0, InvalidOid);
  remembered->push_back({table, number, rows, statistics = heap_copytuple(statistics)});
  MemoryContextSwitchTo(outer);
  MemoryContextDelete(scratch);
  return statistics;
}

}  // namespace

void install_sampling() { next_hook = std::exchange(get_relation_info_hook, kCallback<count_small_table>); }

HeapTuple sampled_statistics(PlannerInfo* root, const RelOptInfo& rel, AttrNumber number) {
  const RangeTblEntry& entry = *root->simple_rte_array[rel.relid];
  if (SearchSysCacheExists3(STATRELATTINH, ObjectIdGetDatum(entry.relid), Int16GetDatum(number), BoolGetDatum(false)) ||
      !is_worth_sampling(root, rel))
    return nullptr;
  // Reading rows that the query doesn't could fail a serializable transaction. An estimate must not show hidden ones.
  if (!pg::is_colonnade(entry.relid) || !ActiveSnapshotSet() || IsolationIsSerializable() ||
      entry.securityQuals != NIL ||
      pg_class_aclcheck(entry.relid, OidIsValid(rel.userid) ? rel.userid : GetUserId(), ACL_SELECT) != ACLCHECK_OK ||
      !may_sample(entry.relid, number))
    return nullptr;

  if (remembered == nullptr) {
    remembered = pg::make<pg::Array<Remembered>>(CacheMemoryContext, CacheMemoryContext);
    CacheRegisterRelcacheCallback(kCallback<forget_table>, 0);
  }
  forget_if([&](const Remembered& one) { return one.table == entry.relid && rel.tuples > kStaleGrowth * one.rows; });
  const auto* known = std::ranges::find_if(
      *remembered, [&](const Remembered& one) { return one.table == entry.relid && one.number == number; });
  return heap_copytuple(known != remembered->end() ? known->statistics
                                                   : sample_and_remember(entry.relid, number, rel.tuples));
}

}  // namespace colonnade::planner
