#include "exec/write/index_writer.h"

#include "access/pending_inserts.h"
#include "exec/expr/nodes.h"

extern "C" {
#include "access/tableam.h"
#include "catalog/partition.h"
#include "executor/executor.h"
}

namespace colonnade::exec {
namespace {

bool is_users_function(Oid function, void* /*context*/) { return function >= FirstNormalObjectId; }

bool needs_stored_row(Node* node) {
  return IsA(node, Var) ? castNode(Var, node)->varattno <= 0
                        : check_functions_in_node(node, is_users_function, nullptr);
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
    index_close(index, AccessShareLock);
    if (any_node(expressions, needs_stored_row)) return false;
  }
  return access::can_buffer_rows(table);
}

IndexWriter::IndexWriter(Relation table, const Conflicts& conflicts, EState& executor)
    : executor_(&executor), target_(makeNode(ResultRelInfo)) {
  InitResultRelInfo(target_, table, 0, nullptr, 0);
  ExecOpenIndices(target_, conflicts.action != ONCONFLICT_NONE);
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

IndexWriter::Rival IndexWriter::find_rival(TupleTableSlot* row) {
  ResetPerTupleExprContext(executor_);
  for (Arbiter& arbiter : arbiters_) {
    if (!has_rival(arbiter, row)) continue;
    const bool is_pending = TransactionIdIsValid(dirty_.xmin) || TransactionIdIsValid(dirty_.xmax);
    return is_pending || arbiter.scan->xs_recheck ? Rival::kPending : Rival::kSettled;
  }
  return Rival::kNone;
}

void IndexWriter::end_searches() {
  for (Arbiter& arbiter : arbiters_) {
    if (arbiter.scan != nullptr) index_endscan(std::exchange(arbiter.scan, nullptr));
  }
  if (rival_ != nullptr) ExecClearTuple(rival_);
}

bool IndexWriter::insert(TupleTableSlot* row) {
  ResetPerTupleExprContext(executor_);
  bool has_lost = false;
  list_free(ExecInsertIndexTuples(target_, row, executor_, false, has_arbiters(), &has_lost, arbiter_ids_, false));
  return !has_lost;
}

void IndexWriter::close() { ExecCloseIndices(target_); }

}  // namespace colonnade::exec
