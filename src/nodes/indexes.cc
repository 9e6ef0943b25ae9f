#include "nodes/indexes.h"

#include <span>

#include "nodes/moved_partition.h"
#include "nodes/shape.h"

extern "C" {
#include "catalog/dependency.h"
#include "catalog/index.h"
#include "catalog/partition.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
}

namespace colonnade::nodes {
namespace {

// From USING on.
const char* definition_of(Oid index) {
  const int level = print_for_node();
  const char* whole = TextDatumGetCString(DirectFunctionCall1(pg_get_indexdef, ObjectIdGetDatum(index)));
  const char* start = psprintf("CREATE INDEX %s ON ONLY %s", quote_identifier(get_rel_name(index)),
                               name_here(IndexGetRelation(index, false)));
  AtEOXact_GUC(true, level);
  return whole + strlen(start);
}

bool has_same_columns(Oid partition, Oid index, bool is_named) {
  Relation opened = index_open(index, AccessShareLock);
  const Oid table = opened->rd_index->indrelid;
  Bitmapset* columns = nullptr;
  pull_varattnos(
      reinterpret_cast<Node*>(list_concat(RelationGetIndexExpressions(opened), RelationGetIndexPredicate(opened))), 1,
      &columns);
  for (const AttrNumber column : std::span(opened->rd_index->indkey.values, opened->rd_index->indnatts))
    columns = bms_add_member(columns, column - FirstLowInvalidHeapAttributeNumber);
  index_close(opened, NoLock);
  for (int member = -FirstLowInvalidHeapAttributeNumber; (member = bms_next_member(columns, member)) >= 0;) {
    const char* name = get_attname(table, AttrNumber(member + FirstLowInvalidHeapAttributeNumber), false);
    if (is_named) refuse_if_renamed(partition, get_attnum(partition, name), "change the indexes of");
    if (strcmp(name, column_on_node(partition, get_attnum(partition, name))) != 0) return false;
  }
  return true;
}

char* query_for_index(Oid partition, Oid index) {
  const char* definition = quote_literal_cstr(definition_of(index));
  return psprintf(
      "SELECT indexrelid FROM pg_index WHERE indrelid = %s::regclass AND NOT indisunique AND NOT indisexclusion\n"
      "AND right(pg_get_indexdef(indexrelid), length(%s)) = %s",
      quote_literal_cstr(name_on_node(partition)), definition, definition);
}

// A local partition would have one for each of its parent's.
int count_equal_indexes(Oid partition, Oid index) {
  Relation parent = table_open(get_partition_parent(partition, true), AccessShareLock);
  const char* definition = definition_of(index);
  int count = 0;
  List* indexes = RelationGetIndexList(parent);
  foreach_oid(other, indexes) count +=
      get_index_isvalid(other) && strcmp(definition_of(other), definition) == 0 ? 1 : 0;
  table_close(parent, NoLock);
  return std::max(count, 1);
}

}  // namespace

const char* script_to_create_index(Oid partition, Oid index, bool is_named) {
  if (!has_same_columns(partition, index, is_named)) return "";
  return psprintf("IF (SELECT count(*) FROM (%s) found) < %d THEN CREATE INDEX ON %s%s; END IF;\n",
                  query_for_index(partition, index), count_equal_indexes(partition, index), name_on_node(partition),
                  definition_of(index));
}

// One that is not valid was made ON ONLY its table.
const char* script_to_drop_index(Oid partition, Oid index, bool is_named) {
  if (!get_index_isvalid(index) || !has_same_columns(partition, index, is_named)) return "";
  return psprintf(
      "DECLARE found_index regclass := (%s ORDER BY 1 DESC LIMIT 1);\n"
      "BEGIN IF found_index IS NOT NULL THEN EXECUTE format('DROP INDEX %%s', found_index); END IF; END;\n",
      query_for_index(partition, index));
}

const char* script_to_create_parents_indexes(Oid partition) {
  Relation parent = table_open(get_partition_parent(partition, true), AccessShareLock);
  const char* script = "";
  List* indexes = RelationGetIndexList(parent);
  foreach_oid(index, indexes) {
    if (!OidIsValid(get_index_constraint(index)))
      script = psprintf("%s%s", script, script_to_create_index(partition, index, false));
  }
  table_close(parent, NoLock);
  return script;
}

}  // namespace colonnade::nodes
