#include "nodes/indexes.h"

#include "nodes/moved_partition.h"
#include "nodes/shape.h"

extern "C" {
#include "access/htup_details.h"
#include "catalog/index.h"
#include "catalog/pg_depend.h"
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

void refuse_renamed_columns(Oid partition, Oid index) {
  for_catalog_rows(DependRelationId, InvalidOid, Anum_pg_depend_objid, index, nullptr,
                   [&](HeapTuple row, TupleDesc /*descriptor*/) {
                     const auto* use = reinterpret_cast<Form_pg_depend>(GETSTRUCT(row));
                     if (use->classid != RelationRelationId || use->refobjsubid <= 0) return;
                     const char* name = get_attname(use->refobjid, AttrNumber(use->refobjsubid), false);
                     refuse_if_renamed(partition, get_attnum(partition, name), "an index");
                   });
}

}  // namespace

char* script_to_create_index(Oid partition, Oid index) {
  refuse_renamed_columns(partition, index);
  return psprintf("CREATE INDEX ON %s%s;\n", name_on_node(partition), definition_of(index));
}

// The node chose its name.
char* script_to_drop_index(Oid partition, Oid index) {
  const char* definition = quote_literal_cstr(definition_of(index));
  return psprintf(
      "DECLARE found_index regclass := (SELECT indexrelid FROM pg_index WHERE indrelid = %s::regclass\n"
      "AND NOT indisunique AND NOT indisexclusion AND right(pg_get_indexdef(indexrelid), length(%s)) = %s LIMIT 1);\n"
      "BEGIN IF found_index IS NOT NULL THEN EXECUTE format('DROP INDEX %%s', found_index); END IF; END;\n",
      quote_literal_cstr(name_on_node(partition)), definition, definition);
}

}  // namespace colonnade::nodes
