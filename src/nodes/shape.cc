#include "nodes/shape.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "nodes/moved_partition.h"

extern "C" {
#include "access/htup_details.h"
#include "access/reloptions.h"
#include "access/sysattr.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_constraint.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/ruleutils.h"
#include "utils/snapmgr.h"
}

namespace colonnade::nodes {
namespace {

ColumnShape column_shape(HeapTuple row, TupleDesc descriptor) {
  const auto* column = reinterpret_cast<Form_pg_attribute>(GETSTRUCT(row));
  bool is_null = false;
  const Datum options = heap_getattr(row, Anum_pg_attribute_attfdwoptions, descriptor, &is_null);
  const char* name = is_null ? nullptr : option_value(untransformRelOptions(options), "column_name");
  return {.exists = !column->attisdropped,
          .name_on_node = name != nullptr ? name : pstrdup(NameStr(column->attname)),
          .has_name_option = name != nullptr,
          .type = column->atttypid,
          .typmod = column->atttypmod,
          .collation = column->attcollation,
          .is_not_null = column->attnotnull,
          .generated = column->attgenerated};
}

void add_constraint(Shape& shape, HeapTuple row, TupleDesc descriptor) {
  const auto* constraint = reinterpret_cast<Form_pg_constraint>(GETSTRUCT(row));
  bool is_null = false;
  if (constraint->contype == CONSTRAINT_CHECK) {
    const char* tree = TextDatumGetCString(heap_getattr(row, Anum_pg_constraint_conbin, descriptor, &is_null));
    shape.checks.push_back({.oid = constraint->oid,
                            .name = pstrdup(NameStr(constraint->conname)),
                            .expression = static_cast<Node*>(stringToNode(tree)),
                            .is_validated = constraint->convalidated});
  } else if (constraint->contype == CONSTRAINT_NOTNULL && !constraint->convalidated) {
    ArrayType* key = DatumGetArrayTypeP(heap_getattr(row, Anum_pg_constraint_conkey, descriptor, &is_null));
    ColumnShape& column = shape.columns[*reinterpret_cast<int16*>(ARR_DATA_PTR(key)) - 1];
    column.has_unvalidated_not_null = std::exchange(column.is_not_null, false);
  }
}

Shape read_shape(Oid table, Snapshot snapshot) {
  Shape shape;
  for_catalog_rows(AttributeRelationId, AttributeRelidNumIndexId, Anum_pg_attribute_attrelid, table, snapshot,
                   [&](HeapTuple row, TupleDesc descriptor) {
                     if (reinterpret_cast<Form_pg_attribute>(GETSTRUCT(row))->attnum < 0) return;
                     shape.columns.push_back(column_shape(row, descriptor));
                   });
  for_catalog_rows(AttrDefaultRelationId, AttrDefaultIndexId, Anum_pg_attrdef_adrelid, table, snapshot,
                   [&](HeapTuple row, TupleDesc /*descriptor*/) {
                     const auto* expression = reinterpret_cast<Form_pg_attrdef>(GETSTRUCT(row));
                     shape.columns[expression->adnum - 1].expression = expression->oid;
                   });
  for_catalog_rows(ConstraintRelationId, ConstraintRelidTypidNameIndexId, Anum_pg_constraint_conrelid, table, snapshot,
                   [&](HeapTuple row, TupleDesc descriptor) { add_constraint(shape, row, descriptor); });
  return shape;
}

bool finds_local_identity(Node* node, void* /*context*/) {
  if (node == nullptr) return false;
  if (IsA(node, Var)) return castNode(Var, node)->varattno <= 0;
  // Its first argument is the parent's OID.
  if (IsA(node, FuncExpr) && castNode(FuncExpr, node)->funcid == F_SATISFIES_HASH_PARTITION) return true;
  return expression_tree_walker_impl(node, finds_local_identity, nullptr);
}

int member_for(int attribute) { return attribute - FirstLowInvalidHeapAttributeNumber; }

}  // namespace

Shape present_shape(Oid table) { return read_shape(table, nullptr); }

Shape shape_before(Oid table, CommandId command) {
  PushCopiedSnapshot(GetCatalogSnapshot(AttributeRelationId));
  GetActiveSnapshot()->curcid = command;
  Snapshot snapshot = RegisterSnapshot(GetActiveSnapshot());
  PopActiveSnapshot();
  const Shape shape = read_shape(table, snapshot);
  UnregisterSnapshot(snapshot);
  return shape;
}

bool means_the_same_on_node(Node* condition) {
  return !contain_mutable_functions(condition) && !finds_local_identity(condition, nullptr);
}

bool is_enforced(const CheckShape& check) {
  if (check.is_validated) return true;
  // PostgreSQL 17 has no column for it.
  const Datum definition = DirectFunctionCall1(pg_get_constraintdef, ObjectIdGetDatum(check.oid));
  return !std::string_view(TextDatumGetCString(definition)).ends_with(" NOT ENFORCED");
}

bool goes_to_node(const CheckShape& check) { return is_enforced(check) && means_the_same_on_node(check.expression); }

Bitmapset* columns_checked_only_here(Oid table) {
  const Shape shape = present_shape(table);
  const bool node_has_them = node_has_constraints(table);
  Bitmapset* columns = nullptr;
  pull_varattnos(reinterpret_cast<Node*>(get_partition_qual_relid(table)), 1, &columns);
  // A row can break these whatever is updated: it may be older than the constraint, or the time or user has changed.
  const bool checks_whole_row = std::ranges::any_of(shape.columns, &ColumnShape::has_unvalidated_not_null) ||
                                std::ranges::any_of(shape.checks, [](const CheckShape& check) {
                                  return is_enforced(check) && !goes_to_node(check);
                                });
  for (const CheckShape& check : shape.checks) {
    if (!node_has_them) pull_varattnos(check.expression, 1, &columns);
  }
  for (int attribute = 0; const ColumnShape& column : shape.columns) {
    ++attribute;
    if (checks_whole_row || (column.is_not_null && !node_has_them)) {
      columns = bms_add_member(columns, member_for(attribute));
    }
  }
  return columns;
}

char* text_for_node(Oid table, Node* expression) {
  List* names = NIL;
  for (const ColumnShape& column : present_shape(table).columns) {
    names = lappend(names, makeString(pstrdup(column.exists ? column.name_on_node : "")));
  }
  auto* entry = makeNode(RangeTblEntry);
  entry->rtekind = RTE_RELATION;
  entry->relid = table;
  entry->relkind = RELKIND_FOREIGN_TABLE;
  entry->rellockmode = AccessShareLock;
  entry->alias = entry->eref = makeAlias("partition", names);
  auto* statement = makeNode(PlannedStmt);
  statement->rtable = list_make1(entry);
  List* context = deparse_context_for_plan_tree(statement, list_make1(entry->alias->aliasname));
  return deparse_expression(expression, context, false, false);
}

int print_for_node() {
  const int level = NewGUCNestLevel();
  for (const auto& [name, value] : {std::pair("search_path", "pg_catalog, pg_temp"),
                                    {"DateStyle", "ISO"},
                                    {"TimeZone", "GMT"},
                                    {"bytea_output", "hex"},
                                    {"IntervalStyle", "postgres"},
                                    {"extra_float_digits", "3"},
                                    {"standard_conforming_strings", "on"},
                                    {"quote_all_identifiers", "off"}}) {
    set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
  }
  return level;
}

}  // namespace colonnade::nodes
