#include "planner/vector/keyed_indexes.h"

#include "pg/memory.h"

extern "C" {
#include "access/stratnum.h"
#include "catalog/pg_am_d.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
}

namespace colonnade::planner {
namespace {

bool is_keyed(const IndexOptInfo& index) {
  if (index.relam != BTREE_AM_OID || index.hypothetical || index.indpred != NIL || index.indexkeys[0] <= 0)
    return false;
  const Oid type = index.opcintype[0];
  const auto equality =
      Comparison::of_operator(get_opfamily_member(index.opfamily[0], type, type, BTEqualStrategyNumber));
  return equality && equality->domain == Domain::kInteger && get_typlen(type) > 1;
}

}  // namespace

std::span<const exec::KeyedIndex> keyed_indexes_of(const RelOptInfo& table) {
  pg::Array<const IndexOptInfo*> usable;
  for (const IndexOptInfo* index : exec::items<IndexOptInfo>(enable_indexscan ? table.indexlist : NIL)) {
    if (is_keyed(*index)) usable.push_back(index);
  }
  std::ranges::sort(usable, {}, [](const IndexOptInfo* index) { return std::pair(index->pages, index->indexoid); });
  pg::Array<exec::KeyedIndex> keyed;
  for (const IndexOptInfo* index : usable) keyed.push_back({index->indexkeys[0] - 1, index->indexoid});
  return {keyed.begin(), keyed.end()};
}

}  // namespace colonnade::planner
