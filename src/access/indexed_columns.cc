#include "access/indexed_columns.h"

#include <array>
#include <span>
#include <utility>

#include "pg/boundary.h"
#include "pg/index_kind.h"

extern "C" {
#include "access/genam.h"
#include "access/sysattr.h"
#include "optimizer/optimizer.h"
#include "utils/inval.h"
}

namespace colonnade::access {
namespace {

struct Known {
  Oid table;
  Bitmapset* in_entries;
  Bitmapset* in_rollup_expressions;
};
// By the table's OID, since an UPDATE may alternate between partitions.
std::array<Known, 509> known_tables{};
uint64 invalidations = 0;

Known& place_of(Oid table) { return known_tables[table % known_tables.size()]; }

void forget(Datum /*unused*/, Oid table) {
  ++invalidations;
  for (Known& known : OidIsValid(table) ? std::span(&place_of(table), 1) : known_tables) known.table = InvalidOid;
}

Known look_up(Relation table) {
  Known found{RelationGetRelid(table)};
  foreach_oid(id, RelationGetIndexList(table)) {
    Relation index = index_open(id, AccessShareLock);
    const bool is_rollup = pg::is_rollup(index);
    Bitmapset*& columns = is_rollup ? found.in_rollup_expressions : found.in_entries;
    if (!index->rd_indam->amsummarizing) {
      pull_varattnos(
          reinterpret_cast<Node*>(list_concat(RelationGetIndexExpressions(index), RelationGetIndexPredicate(index))), 1,
          &columns);
      for (const int16 number : std::span(index->rd_index->indkey.values, is_rollup ? 0 : index->rd_index->indnatts))
        columns = number != 0 ? bms_add_member(columns, number - FirstLowInvalidHeapAttributeNumber) : columns;
    }
    index_close(index, AccessShareLock);
  }
  return found;
}

const Known& known_of(Relation table) {
  if (invalidations == 0) CacheRegisterRelcacheCallback(kCallback<forget>, ++invalidations);
  Known& known = place_of(RelationGetRelid(table));
  while (known.table != RelationGetRelid(table)) {
    const uint64 before = invalidations;
    const Known found = look_up(table);
    if (invalidations != before) continue;
    MemoryContext caller = MemoryContextSwitchTo(CacheMemoryContext);
    const Known old =
        std::exchange(known, {found.table, bms_copy(found.in_entries), bms_copy(found.in_rollup_expressions)});
    MemoryContextSwitchTo(caller);
    bms_free(old.in_entries);
    bms_free(old.in_rollup_expressions);
  }
  return known;
}

}  // namespace

Bitmapset* columns_in_entries(Relation table) { return bms_copy(known_of(table).in_entries); }

bool has_columns_in_entries(Relation table) { return known_of(table).in_entries != nullptr; }

Bitmapset* indexed_columns(Relation table) {
  const Known& columns = known_of(table);
  return bms_union(columns.in_entries, columns.in_rollup_expressions);
}

}  // namespace colonnade::access
