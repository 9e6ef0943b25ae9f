#include "access/written_groups.h"

#include <map>
#include <vector>

#include "pg/memory.h"

extern "C" {
#include "access/relation.h"
#include "access/xact.h"
}

namespace colonnade::access {
namespace {

struct Written {
  SubTransactionId subtransaction;  // Of the first. Its rollback would release the table's lock.
  std::vector<storage::RowNumber> groups;
};

std::map<Oid, Written> written;

void on_transaction(XactEvent event, void* /*unused*/) {
  if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_PREPARE || event == XACT_EVENT_ABORT) written.clear();
}

void on_subtransaction(SubXactEvent event, SubTransactionId id, SubTransactionId /*parent*/, void* /*unused*/) {
  if (event == SUBXACT_EVENT_ABORT_SUB)
    std::erase_if(written, [id](const auto& entry) { return entry.second.subtransaction >= id; });
}

}  // namespace

void note_written_group(Relation table, storage::RowNumber first_row) {
  if (!table->rd_rel->relhasindex) return;
  written.try_emplace(RelationGetRelid(table), GetCurrentSubTransactionId()).first->second.groups.push_back(first_row);
}

void hand_over_written_groups() {
  while (!written.empty() && !IsInParallelMode() && IsTransactionState()) {
    const Oid id = written.begin()->first;
    pg::Array<storage::RowNumber> groups;
    groups.append(written.begin()->second.groups);
    written.erase(id);
    Relation table = try_relation_open(id, RowExclusiveLock);
    if (table == nullptr) continue;
    take_written_groups(table, groups);
    relation_close(table, NoLock);
  }
}

void install_written_groups() {
  RegisterXactCallback(on_transaction, nullptr);
  RegisterSubXactCallback(on_subtransaction, nullptr);
}

}  // namespace colonnade::access
