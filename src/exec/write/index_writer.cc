#include "exec/write/index_writer.h"

#include "access/pending_inserts.h"
#include "exec/expr/traits.h"
#include "pg/index_kind.h"

extern "C" {
#include "access/amapi.h"
#include "access/sysattr.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/partition.h"
#include "catalog/pg_language_d.h"
#include "catalog/pg_proc_d.h"
#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
}

namespace colonnade::exec {
namespace {

bool is_users_function(Oid function, void* /*context*/) { return function >= FirstNormalObjectId; }

bool needs_stored_row(Node* node) {
  if (IsA(node, Var)) return castNode(Var, node)->varattno <= 0;
  return IsA(node, CoerceToDomain) || check_functions_in_node(node, is_users_function, nullptr);
}

// The operator classes of extensions are written in C, and read no table.
bool has_interpreted_support(Relation index) {
  const std::span functions(index->rd_support,
                            index->rd_indam->amsupport * IndexRelationGetNumberOfKeyAttributes(index));
  return std::ranges::any_of(functions, [](Oid function) {
    if (function < FirstNormalObjectId) return false;
    const Oid language = GetSysCacheOid1(PROCOID, Anum_pg_proc_prolang, ObjectIdGetDatum(function));
    return language != ClanguageId && language != INTERNALlanguageId;
  });
}

bool stands_for_one_of(Relation index, List* arbiters) {
  const Oid id = RelationGetRelid(index);
  foreach_oid(candidate, lcons_oid(id, index->rd_rel->relispartition ? get_partition_ancestors(id) : NIL)) {
    if (list_member_oid(arbiters, candidate)) return true;
  }
  return false;
}

}  // namespace

bool IndexWriter::can_go_first(Relation table) {
  foreach_oid(id, RelationGetIndexList(table)) {
    Relation index = index_open(id, AccessShareLock);
    List* expressions = list_concat(RelationGetIndexExpressions(index), RelationGetIndexPredicate(index));
    const bool is_interpreted = has_interpreted_support(index);
    index_close(index, AccessShareLock);
    if (is_interpreted || any_node(expressions, needs_stored_row)) return false;
  }
  return access::can_buffer_rows(table);
}

IndexWriter::IndexWriter(Relation table, const Conflicts& conflicts, EState& executor)
    : executor_(&executor), target_(makeNode(ResultRelInfo)) {
  InitResultRelInfo(target_, table, 0, nullptr, 0);
  ExecOpenIndices(target_, conflicts.action != ONCONFLICT_NONE);
  for (int i = 0; i < target_->ri_NumIndices; ++i) {
    IndexInfo& info = *target_->ri_IndexRelationInfo[i];
    // All that a rollup does for a row is to refuse one for which a key can't be computed.
    const bool is_idle =
        pg::is_rollup(target_->ri_IndexRelationDescs[i]) && hazard_of(info.ii_Expressions, NIL) < Hazard::kErrors;
    if (is_idle) info.ii_ReadyForInserts = false;
    if (is_idle) continue;
    is_empty_ = false;
    pull_varattnos(as_node(list_concat_copy(info.ii_Expressions, info.ii_Predicate)), 1, &columns_);
    for (const AttrNumber column : std::span(info.ii_IndexAttrNumbers, info.ii_NumIndexAttrs))
      columns_ = bms_add_member(columns_, column - FirstLowInvalidHeapAttributeNumber);
  }
  if (conflicts.action == ONCONFLICT_NONE) return;
  for (int i = 0; i < target_->ri_NumIndices; ++i) {
    Relation index = target_->ri_IndexRelationDescs[i];
    if (!index->rd_index->indisunique) continue;
    knows_arbiters_ = knows_arbiters_ && index->rd_index->indisvalid && index->rd_index->indimmediate;
    if (conflicts.arbiters == NIL || stands_for_one_of(index, conflicts.arbiters))
      add_arbiter(index, target_->ri_IndexRelationInfo[i]);
  }
  if (conflicts.arbiters != NIL && std::ssize(arbiters_) != list_length(conflicts.arbiters)) knows_arbiters_ = false;
  rival_ = table_slot_create(table, &executor.es_tupleTable);
}

void IndexWriter::add_arbiter(Relation index, IndexInfo* info) {
  auto* keys = pg::make_zeroed<ScanKeyData>(info->ii_NumIndexKeyAttrs);
  for (int i = 0; i < info->ii_NumIndexKeyAttrs; ++i) {
    ScanKeyEntryInitialize(&keys[i], 0, AttrNumber(i + 1), info->ii_UniqueStrats[i], InvalidOid,
                           index->rd_indcollation[i], info->ii_UniqueProcs[i], 0);
  }
  arbiters_.push_back({index, info, keys, ExecPrepareQual(info->ii_Predicate, executor_)});
  arbiter_ids_ = lappend_oid(arbiter_ids_, RelationGetRelid(index));
}

// No unique index here has an expression.
bool IndexWriter::has_rival(Arbiter& arbiter, TupleTableSlot* row) {
  ExprContext* context = GetPerTupleExprContext(executor_);
  context->ecxt_scantuple = row;
  if (!ExecQual(arbiter.predicate, context)) return false;
  const int count = arbiter.info->ii_NumIndexKeyAttrs;
  for (int i = 0; i < count; ++i) {
    const int column = arbiter.info->ii_IndexAttrNumbers[i] - 1;
    if (row->tts_isnull[column] && !arbiter.info->ii_NullsNotDistinct) return false;
    arbiter.keys[i].sk_flags = row->tts_isnull[column] ? SK_ISNULL | SK_SEARCHNULL : 0;
    arbiter.keys[i].sk_argument = row->tts_values[column];
  }
  if (arbiter.scan == nullptr)
    arbiter.scan = index_beginscan(target_->ri_RelationDesc, arbiter.index, &dirty_, nullptr, count, 0);
  index_rescan(arbiter.scan, arbiter.keys, count, nullptr, 0);
  return index_getnext_slot(arbiter.scan, ForwardScanDirection, rival_);
}

// At a higher level of isolation, another's row that the snapshot can't see is an error.
bool IndexWriter::is_rival_settled(const Arbiter& arbiter) const {
  if (TransactionIdIsValid(dirty_.xmin) || TransactionIdIsValid(dirty_.xmax) || arbiter.scan->xs_recheck) return false;
  if (!IsolationUsesXactSnapshot()) return true;
  bool is_null = false;
  const Datum xmin = slot_getsysattr(rival_, MinTransactionIdAttributeNumber, &is_null);
  return TransactionIdIsCurrentTransactionId(DatumGetTransactionId(xmin)) ||
         table_tuple_satisfies_snapshot(target_->ri_RelationDesc, rival_, GetActiveSnapshot());
}

IndexWriter::Rival IndexWriter::find_rival(TupleTableSlot* row) {
  ResetPerTupleExprContext(executor_);
  for (Arbiter& arbiter : arbiters_) {
    if (!has_rival(arbiter, row)) continue;
    const bool is_settled = is_rival_settled(arbiter);
    // This drops the pins, which must outlast neither a wait nor the step to another partition.
    ExecClearTuple(rival_);
    index_rescan(arbiter.scan, arbiter.keys, arbiter.info->ii_NumIndexKeyAttrs, nullptr, 0);
    return is_settled ? Rival::kSettled : Rival::kPending;
  }
  return Rival::kNone;
}

void IndexWriter::end_searches() {
  for (Arbiter& arbiter : arbiters_) {
    if (arbiter.scan != nullptr) index_endscan(std::exchange(arbiter.scan, nullptr));
  }
}

bool IndexWriter::insert(TupleTableSlot* row) {
  ResetPerTupleExprContext(executor_);
  bool has_lost = false;
  list_free(ExecInsertIndexTuples(target_, row, executor_, false, has_arbiters(), &has_lost, arbiter_ids_, false));
  return !has_lost;
}

void IndexWriter::close() { ExecCloseIndices(target_); }

}  // namespace colonnade::exec
