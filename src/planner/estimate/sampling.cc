#include "planner/estimate/sampling.h"

#include "access/row_sample.h"
#include "access/scan_columns.h"
#include "codec/hash.h"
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
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/miscnodes.h"
#include "optimizer/optimizer.h"
#include "optimizer/plancat.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
}

namespace colonnade::planner {
namespace {

constexpr double kLargeTableRows = 100'000;
constexpr int kStatisticsTarget = 25;
constexpr int kPathStatisticsTarget = 7;  // Each row costs a whole document.
constexpr size_t kMostRemembered = 400;
constexpr size_t kLongValue = 1024;  // ANALYZE only counts longer ones.
constexpr double kStaleGrowth = 1.25;

struct Remembered {
  Oid table;
  uint64 value;  // A column's number, or the hash of an expression.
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

// The owner may have turned a column's statistics off.
bool may_sample(Oid table, AttrNumber number) {
  HeapTuple row = SearchSysCache2(ATTNUM, ObjectIdGetDatum(table), Int16GetDatum(number));
  if (!HeapTupleIsValid(row)) return false;
  const auto* column = static_cast<Form_pg_attribute>(static_cast<void*>(GETSTRUCT(row)));
  bool has_no_target = false;
  const Datum target = SysCacheGetAttr(ATTNUM, row, Anum_pg_attribute_attstattarget, &has_no_target);
  const bool is_fit =
      column->attndims == 0 && column->attgenerated == '\0' && (has_no_target || DatumGetInt16(target) != 0);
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

// False if the type can't be compared, or has an analysis of its own. A user's type could run any code.
bool prepare(VacAttrStats& statistics, Node* value, Oid collation) {
  HeapTuple type = SearchSysCacheCopy1(TYPEOID, ObjectIdGetDatum(exprType(value)));
  statistics.attstattarget = IsA(value, Var) ? kStatisticsTarget : kPathStatisticsTarget;
  statistics.attrtypid = exprType(value);
  statistics.attrtypmod = exprTypmod(value);
  statistics.attrcollid = collation;
  statistics.attrtype = static_cast<Form_pg_type>(static_cast<void*>(GETSTRUCT(type)));
  statistics.anl_context = CurrentMemoryContext;
  std::ranges::fill(statistics.statypid, statistics.attrtypid);
  std::ranges::fill(statistics.statyplen, statistics.attrtype->typlen);
  std::ranges::fill(statistics.statypbyval, statistics.attrtype->typbyval);
  std::ranges::fill(statistics.statypalign, statistics.attrtype->typalign);
  return statistics.attrtypid < FirstGenbkiObjectId && !OidIsValid(statistics.attrtype->typanalyze) &&
         std_typanalyze(&statistics);
}

Var& column_of(Expr* value) { return *linitial_node(Var, pull_var_clause(exec::as_node(value), 0)); }

// Raises no error for a row that the query would leave out: a cast that fails gives NULL, and so does a huge document.
class Evaluation {
 public:
  Evaluation(Expr* value, TupleTableSlot* row)
      : column_(column_of(value).varattno),
        cast_(IsA(value, CoerceViaIO) ? exprType(exec::as_node(value)) : InvalidOid),
        state_(IsA(value, Var) ? nullptr
                               : ExecInitExpr(OidIsValid(cast_) ? castNode(CoerceViaIO, value)->arg : value, nullptr)) {
    context_->ecxt_scantuple = row;
    if (!OidIsValid(cast_)) return;
    Oid input = InvalidOid;
    getTypeInputInfo(cast_, &input, &input_parameter_);
    fmgr_info(input, &input_);
  }

  // It lasts until the next call.
  NullableDatum next() {
    ResetExprContext(context_);
    NullableDatum value{};
    value.value = slot_getattr(context_->ecxt_scantuple, column_, &value.isnull);
    if (state_ == nullptr || value.isnull) return value;
    if (toast_raw_datum_size(value.value) > kLongDocument) return {0, true};
    MemoryContext outer = MemoryContextSwitchTo(context_->ecxt_per_tuple_memory);
    value.value = ExecEvalExpr(state_, context_, &value.isnull);
    ErrorSaveContext errors{T_ErrorSaveContext};
    if (OidIsValid(cast_) && !value.isnull)
      value.isnull = !InputFunctionCallSafe(&input_, TextDatumGetCString(value.value), input_parameter_, -1,
                                            exec::as_node(&errors), &value.value);
    MemoryContextSwitchTo(outer);
    return value;
  }

 private:
  static constexpr size_t kLongDocument = 32 << 10;

  AttrNumber column_;
  Oid cast_;
  ExprState* state_;
  ExprContext* context_ = CreateStandaloneExprContext();
  FmgrInfo input_{};
  Oid input_parameter_ = InvalidOid;
};

// Null if there is nothing to go by.
HeapTuple sample_values(Relation table, Expr* expression, Oid collation, double rows) {
  Sample sample{};
  if (!prepare(sample.statistics, exec::as_node(expression), collation)) return nullptr;
  const FormData_pg_type& type = *sample.statistics.attrtype;
  TupleTableSlot* slot = table_slot_create(table, nullptr);
  access::limit_to_columns_of(slot, access::scan_using({&column_of(expression).varattno, 1}, NIL));
  Evaluation evaluation(expression, slot);
  void* any_long = palloc0(2 * kLongValue);
  SET_VARSIZE(any_long, 2 * kLongValue);
  const auto take_value = [&] {
    CHECK_FOR_INTERRUPTS();
    NullableDatum value = evaluation.next();
    if (!value.isnull) {
      const bool is_long = type.typlen == -1 && toast_raw_datum_size(value.value) > kLongValue;
      value.value = is_long ? PointerGetDatum(any_long) : datumCopy(value.value, type.typbyval, type.typlen);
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

HeapTuple sample_and_remember(Oid table, Expr* value, Oid collation, uint64 key, double rows) {
  MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "colonnade sample", ALLOCSET_DEFAULT_SIZES);
  MemoryContext outer = MemoryContextSwitchTo(scratch);
  Relation relation = table_open(table, NoLock);
  HeapTuple statistics = sample_values(relation, value, collation, rows);
  table_close(relation, NoLock);

  MemoryContextSwitchTo(CacheMemoryContext);
  if (remembered->size() == kMostRemembered) forget_table(0, InvalidOid);
  remembered->push_back({table, key, rows, statistics = heap_copytuple(statistics)});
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
  Oid type = InvalidOid;
  int32 modifier = -1;
  Oid collation = InvalidOid;
  get_atttypetypmodcoll(entry.relid, number, &type, &modifier, &collation);
  return sampled_statistics(root, rel, &makeVar(1, number, type, modifier, collation, 0)->xpr, collation);
}

// A lookup by an index is over sooner than the sampling would be.
bool is_worth_sampling_paths(const PlannerInfo* root, const RelOptInfo& rel) {
  const auto is_indexed = [&](Node* node) {
    return IsA(node, Var) && std::cmp_equal(castNode(Var, node)->varno, rel.relid) &&
           std::ranges::any_of(exec::items<IndexOptInfo>(rel.indexlist), [node](const IndexOptInfo* index) {
             return index->indexkeys[0] == castNode(Var, node)->varattno;
           });
  };
  return is_worth_sampling(root, rel) ||
         (rel.tuples >= kLargeTableRows && !exec::any_node(root->parse->jointree, is_indexed));
}

HeapTuple sampled_statistics(PlannerInfo* root, const RelOptInfo& rel, Expr* value, Oid collation) {
  const RangeTblEntry& entry = *root->simple_rte_array[rel.relid];
  const AttrNumber number = column_of(value).varattno;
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
  const std::string_view text = IsA(value, Var) ? "" : nodeToString(value);
  const uint64 key = text.empty() ? number : codec::hash_bytes(text) + collation;
  const auto* known = std::ranges::find_if(
      *remembered, [&](const Remembered& one) { return one.table == entry.relid && one.value == key; });
  return heap_copytuple(known != remembered->end()
                            ? known->statistics
                            : sample_and_remember(entry.relid, value, collation, key, rel.tuples));
}

}  // namespace colonnade::planner
