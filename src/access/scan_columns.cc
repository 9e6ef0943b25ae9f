#include <algorithm>
#include <span>

#include "access/scan_columns.h"

extern "C" {
#include "nodes/nodeFuncs.h"
}

namespace colonnade::access {
namespace {

struct ColumnSearch {
  Index relation;
  std::span<bool> used;
};

bool mark_columns(Node* node, void* state) {
  if (node == nullptr) return false;
  if (!IsA(node, Var)) return expression_tree_walker_impl(node, mark_columns, state);

  const auto& search = *static_cast<ColumnSearch*>(state);
  const Var* var = castNode(Var, node);
  if (Index(var->varno) != search.relation || var->varattno < 0) return false;
  if (var->varattno == 0) {
    std::ranges::fill(search.used, true);
  } else if (size_t(var->varattno) <= search.used.size()) {
    search.used[var->varattno - 1] = true;
  }
  return false;
}

}  // namespace

const bool* columns_used_by(const Scan* scan, int count, MemoryContext context) {
  auto* flags = static_cast<bool*>(MemoryContextAllocZero(context, count + 1));
  ColumnSearch search{scan->scanrelid, {flags, size_t(count)}};
  const auto mark = [&](List* expressions) { mark_columns(reinterpret_cast<Node*>(expressions), &search); };
  mark(scan->plan.targetlist);
  mark(scan->plan.qual);
  if (IsA(scan, IndexScan)) {
    mark(reinterpret_cast<const IndexScan*>(scan)->indexqualorig);
    mark(reinterpret_cast<const IndexScan*>(scan)->indexorderbyorig);
  } else if (IsA(scan, BitmapHeapScan)) {
    mark(reinterpret_cast<const BitmapHeapScan*>(scan)->bitmapqualorig);
  }
  flags[count] = std::ranges::find(search.used, false) != search.used.end();
  return flags;
}

const Scan* scan_using(std::span<const AttrNumber> columns, List* expressions) {
  Scan& scan = makeNode(SeqScan)->scan;
  scan.scanrelid = 1;
  scan.plan.qual = expressions;
  for (const AttrNumber attnum : columns) {
    if (attnum == InvalidAttrNumber) continue;
    Var* column = makeNode(Var);
    column->varno = 1;
    column->varattno = attnum;
    scan.plan.targetlist = lappend(scan.plan.targetlist, column);
  }
  return &scan;
}

}  // namespace colonnade::access
