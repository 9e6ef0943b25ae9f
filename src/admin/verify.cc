// colonnade.verify(). Each node and row group is checked in a subtransaction, so that one problem hides no other.
// Server-style.
#include <algorithm>

#include "access/vacuum/all_visible.h"
#include "admin/index_checks.h"
#include "admin/result_rows.h"
#include "admin/structure_checks.h"
#include "admin/targets.h"
#include "pg/boundary.h"
#include "pg/index_kind.h"
#include "pg/subtransaction.h"
#include "storage/delta_tree.h"
#include "storage/meta_page.h"
#include "storage/tree_shape.h"

extern "C" {
#include "access/genam.h"
#include "access/table.h"
#include "access/xlog.h"
}

namespace colonnade::admin {
namespace {

using storage::NodePlace;

class Verification {
 public:
  Verification(Relation table, ResultRows& result) : table_(table), result_(&result) {}

  void check_table();
  void check_indexes();

 private:
  template <class Check>
  bool attempt(BlockNumber block, Check check);
  void report(Oid relation, BlockNumber block, ErrorData* error);
  void check_tree(const storage::Tree& tree, void (*check_leaf)(Relation, Buffer));

  Relation table_;
  ResultRows* result_;
  bool any_problem_ = false;
};

// Damage shows as many kinds of error, such as a read past the file's end. These kinds say nothing about the table.
bool is_about_the_session(const ErrorData& error) {
  const int category = ERRCODE_TO_CATEGORY(error.sqlerrcode);
  return category == ERRCODE_OPERATOR_INTERVENTION || category == ERRCODE_INSUFFICIENT_RESOURCES ||
         category == ERRCODE_TRANSACTION_ROLLBACK;
}

void Verification::report(Oid relation, BlockNumber block, ErrorData* error) {
  if (is_about_the_session(*error)) ReThrowError(error);
  const char* problem = error->detail != nullptr ? psprintf("%s: %s", error->message, error->detail) : error->message;
  result_->add({{relation, false}, bigint(block), text_or_null(problem)});
  any_problem_ = true;
}

template <class Check>
bool Verification::attempt(BlockNumber block, Check check) {
  ErrorData* error = pg::attempt(check);
  if (error != nullptr) report(RelationGetRelid(table_), block, error);
  return error == nullptr;
}

void Verification::check_tree(const storage::Tree& tree, void (*check_leaf)(Relation, Buffer)) {
  pg::Array<NodePlace> nodes;
  nodes.push_back({tree.root, 0, storage::kFirstRow});
  attempt(tree.root, [&] { list_nodes(table_, tree, nodes); });
  // The root stands for the first leaf only where it is one.
  for (const NodePlace& node : std::span(nodes).subspan(nodes.size() > 1 ? 1 : 0)) {
    attempt(node.block, [&] {
      const Buffer buffer = lock_node(table_, tree, node.row, node.level, BUFFER_LOCK_SHARE);
      check_node(table_, tree, buffer);
      if (node.level == 0) check_leaf(table_, buffer);
      UnlockReleaseBuffer(buffer);
    });
  }
}

void Verification::check_table() {
  bool has_pages = false;
  const auto check_meta_page = [&] {
    has_pages = storage::has_pages(table_);
    if (has_pages) UnlockReleaseBuffer(storage::lock_meta_page(table_, BUFFER_LOCK_SHARE));
  };
  if (!attempt(storage::kMetaBlock, check_meta_page) || !has_pages) return;

  pg::Array<storage::GroupEntry> entries;
  check_tree(storage::kDirectory, check_directory_leaf);
  if (!any_problem_) entries = storage::list_entries(table_, storage::kRowLimit);
  for (const storage::GroupEntry& entry : entries) {
    if (entry.is_group()) attempt(entry.shape.start, [&] { check_group(table_, entry); });
  }
  check_tree(storage::kDeltaTree, check_delta_leaf);
  if (!any_problem_) attempt(storage::kMetaBlock, [&] { access::check_all_visible(table_); });
  // Replay may free pages at any time, which on a primary our lock prevents.
  if (!any_problem_ && !RecoveryInProgress()) attempt(storage::kMetaBlock, [&] { check_space(table_); });
}

void Verification::check_indexes() {
  foreach_oid(id, any_problem_ ? NIL : RelationGetIndexList(table_)) {
    Relation index = try_index_open(id, AccessShareLock);
    if (index == nullptr) continue;  // Dropped by replay.
    BlockNumber block = 0;
    const auto check = [&] { run_as_owner(table_, [&] { check_compact_index(table_, index, block); }); };
    if (index->rd_index->indisvalid && pg::is_compact_method(index->rd_rel->relam)) {
      if (ErrorData* error = pg::attempt(check)) report(id, block, error);
    }
    index_close(index, NoLock);
  }
}

Datum verify(FunctionCallInfo fcinfo) {
  PreventCommandIfParallelMode("colonnade.verify()");  // It takes snapshots of its own.
  ResultRows result(fcinfo);
  const LOCKMODE lock = RecoveryInProgress() ? AccessShareLock : ShareUpdateExclusiveLock;
  foreach_oid(part, lock_for_maintainer(PG_GETARG_OID(0), lock)) {
    Relation table = table_open(part, NoLock);
    Verification verification(table, result);
    verification.check_table();
    verification.check_indexes();
    table_close(table, NoLock);
  }
  PG_RETURN_VOID();
}

}  // namespace
}  // namespace colonnade::admin

COLONNADE_SQL_FUNCTION(colonnade_verify, colonnade::admin::verify)
