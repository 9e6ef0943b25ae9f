#include "exec/scan/recheck_source.h"

#include "pg/boundary.h"
#include "vector/row_gatherer.h"

extern "C" {
#include "access/tableam.h"
#include "executor/executor.h"
}

namespace colonnade::exec {
namespace {

class RecheckSource final : public ScanSource {
 public:
  RecheckSource(ScanState& node, Index table, const std::vector<int>& columns)
      : recheck_(*node.ps.state->es_epq_active),
        table_(table),
        fetched_(pg_call([&] { return table_slot_create(node.ss_currentRelation, &node.ps.state->es_tupleTable); })),
        rows_(RelationGetDescr(node.ss_currentRelation), columns) {}

  const ScannedBatch* next(const StretchTest& /*rules_out*/) override {
    if (std::exchange(recheck_.relsubs_done[table_ - 1], true)) return nullptr;
    rows_.start();
    pg_call([this] {
      row_ = recheck_.relsubs_slot[table_ - 1];
      if (row_ == nullptr && EvalPlanQualFetchRowMark(&recheck_, table_, fetched_)) row_ = fetched_;
      if (!TupIsNull(row_)) rows_.add(row_);
    });
    return rows_.size() == 0 ? nullptr : &(scanned_ = {&rows_.finish(), nullptr, 1});
  }

  void end() override { recheck_.relsubs_done[table_ - 1] = recheck_.relsubs_blocked[table_ - 1]; }
  void identify(uint32_t /*row*/, TupleTableSlot* slot) override {
    slot->tts_tid = row_->tts_tid;
    slot->tts_tableOid = row_->tts_tableOid;
  }

 private:
  EPQState& recheck_;
  Index table_;
  TupleTableSlot* fetched_;
  TupleTableSlot* row_ = nullptr;
  RowGatherer rows_;
  ScannedBatch scanned_;
};

}  // namespace

std::unique_ptr<ScanSource> recheck_source(ScanState& node, const std::vector<int>& columns) {
  const EPQState* recheck = node.ps.state->es_epq_active;
  const Index table = reinterpret_cast<const Scan*>(node.ps.plan)->scanrelid;
  // The copies of subqueries are made before there are any marks.
  if (recheck == nullptr || recheck->relsubs_rowmark == nullptr ||
      (recheck->relsubs_rowmark[table - 1] == nullptr &&
       !list_member_int(recheck->resultRelations, static_cast<int>(table))))
    return nullptr;
  return std::make_unique<RecheckSource>(node, table, columns);
}

}  // namespace colonnade::exec
