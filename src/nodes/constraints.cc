#include "nodes/constraints.h"

#include <algorithm>

#include "nodes/collation.h"
#include "nodes/moved_partition.h"
#include "nodes/remote.h"

extern "C" {
#include "access/htup_details.h"
#include "catalog/partition.h"
#include "catalog/pg_constraint.h"
#include "executor/executor.h"
#include "executor/spi.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
}

namespace colonnade::nodes {
namespace {

constexpr int kRowsPerFetch = 100;

const CheckShape* find_check(const Shape& shape, Oid oid) {
  const CheckShape* found = std::ranges::find(shape.checks, oid, &CheckShape::oid);
  return found != shape.checks.end() ? found : nullptr;
}

bool is_new_or_newly_valid(const CheckShape& check, const Shape& before) {
  const CheckShape* was = find_check(before, check.oid);
  return was == nullptr || was->is_validated != check.is_validated;
}

// A renamed check is made anew, since the node may not have it under its old name.
bool is_renamed(const CheckShape& check, const Shape& other) {
  const CheckShape* same = find_check(other, check.oid);
  return same != nullptr && strcmp(same->name, check.name) != 0;
}

bool was_not_null(const Shape& before, size_t index) {
  return index < before.columns.size() && before.columns[index].is_not_null;
}

// Fetches every row, and tests it here.
bool all_rows_pass(Relation partition, Node* condition) {
  Oid user = InvalidOid;
  int security = 0;
  GetUserIdAndSecContext(&user, &security);
  SetUserIdAndSecContext(keeper_of(partition), security | SECURITY_RESTRICTED_OPERATION);
  const int level = NewGUCNestLevel();
  EState* estate = CreateExecutorState();
  ExprState* test = ExecPrepareExpr(reinterpret_cast<Expr*>(condition), estate);
  ExprContext* context = GetPerTupleExprContext(estate);
  TupleTableSlot* row = MakeSingleTupleTableSlot(RelationGetDescr(partition), &TTSOpsVirtual);
  context->ecxt_scantuple = row;

  SPI_connect();
  const char* query = psprintf("SELECT COALESCE(p.*) FROM ONLY %s p", name_here(RelationGetRelid(partition)));
  Portal cursor = SPI_cursor_open_with_args(nullptr, query, 0, nullptr, nullptr, nullptr, false, CURSOR_OPT_NO_SCROLL);
  bool passes = true;
  for (uint64 count = 1; passes && count > 0;) {
    SPI_cursor_fetch(cursor, true, kRowsPerFetch);
    SPITupleTable* rows = SPI_tuptable;
    count = SPI_processed;
    for (uint64 index = 0; passes && index < count; ++index) {
      bool is_null = false;
      ResetExprContext(context);
      MemoryContext outer = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
      ExecStoreHeapTupleDatum(SPI_getbinval(rows->vals[index], rows->tupdesc, 1, &is_null), row);
      MemoryContextSwitchTo(outer);
      row->tts_tableOid = RelationGetRelid(partition);
      passes = DatumGetBool(ExecEvalExprSwitchContext(test, context, &is_null)) || is_null;
    }
    SPI_freetuptable(rows);
  }
  SPI_cursor_close(cursor);
  SPI_finish();

  ExecDropSingleTupleTableSlot(row);
  FreeExecutorState(estate);
  AtEOXact_GUC(false, level);
  SetUserIdAndSecContext(user, security);
  return passes;
}

char* exclusion_text(Oid constraint) {
  const int level = print_for_node();
  char* definition = TextDatumGetCString(DirectFunctionCall1(pg_get_constraintdef, ObjectIdGetDatum(constraint)));
  AtEOXact_GUC(true, level);
  return definition;
}

// The node's constraint is named after the partition's former index, so it is found by its definition.
char* query_for_exclusion(Oid partition, const char* definition) {
  return psprintf("SELECT conname FROM pg_constraint WHERE conrelid = %s::regclass AND pg_get_constraintdef(oid) = %s",
                  quote_literal_cstr(name_on_node(partition)), quote_literal_cstr(definition));
}

// A definition as text has the columns' names here, so it is of use only if they are the same there.

}  // namespace

bool adds_valid_constraint(const Shape& before, const Shape& after) {
  for (size_t index = 0; index < after.columns.size(); ++index) {
    if (after.columns[index].is_not_null && !was_not_null(before, index)) return true;
  }
  return std::ranges::any_of(after.checks, [&](const CheckShape& check) {
    return check.is_validated && is_new_or_newly_valid(check, before);
  });
}

char* script_to_loosen(Relation partition, const Shape& before, const Shape& after) {
  const char* table = name_on_node(RelationGetRelid(partition));
  StringInfo script = makeStringInfo();
  for (const CheckShape& check : before.checks) {
    if (find_check(after, check.oid) != nullptr && !is_renamed(check, after)) continue;
    appendStringInfo(script, "ALTER TABLE %s DROP CONSTRAINT IF EXISTS %s;\n", table, quote_identifier(check.name));
  }
  for (size_t index = 0; index < after.columns.size(); ++index) {
    const ColumnShape& column = after.columns[index];
    if (!column.exists || column.is_not_null || !was_not_null(before, index)) continue;
    appendStringInfo(script, "ALTER TABLE %s ALTER %s DROP NOT NULL;\n", table, quote_identifier(column.name_on_node));
  }
  return script->data;
}

char* script_to_tighten(Relation partition, const Shape& before, const Shape& after) {
  const Oid oid = RelationGetRelid(partition);
  const char* table = name_on_node(oid);
  StringInfo script = makeStringInfo();
  for (size_t index = 0; index < after.columns.size(); ++index) {
    const ColumnShape& column = after.columns[index];
    if (!column.exists || !column.is_not_null || was_not_null(before, index)) continue;
    appendStringInfo(script, "ALTER TABLE %s ALTER %s SET NOT NULL;\n", table, quote_identifier(column.name_on_node));
  }
  const int level = print_for_node();
  for (const CheckShape& check : after.checks) {
    if ((!is_new_or_newly_valid(check, before) && !is_renamed(check, before)) || !goes_to_node(check)) continue;
    const char* name = quote_identifier(check.name);
    appendStringInfo(script, "ALTER TABLE %s DROP CONSTRAINT IF EXISTS %s, ADD CONSTRAINT %s CHECK (%s)%s;\n", table,
                     name, name, text_for_node(oid, check.expression), check.is_validated ? "" : " NOT VALID");
  }
  AtEOXact_GUC(true, level);
  return script->data;
}

void validate_local_checks(Relation partition, const Shape& before, const Shape& after) {
  for (const CheckShape& check : after.checks) {
    if (!check.is_validated || !is_new_or_newly_valid(check, before) || goes_to_node(check)) continue;
    if (all_rows_pass(partition, check.expression)) continue;
    ereport(ERROR, errcode(ERRCODE_CHECK_VIOLATION),
            errmsg("check constraint \"%s\" of relation \"%s\" is violated by some row", check.name,
                   RelationGetRelationName(partition)),
            errtableconstraint(partition, check.name));
  }
}

void validate_bounds(Relation partition) {
  const Oid oid = RelationGetRelid(partition);
  auto* bounds = reinterpret_cast<Node*>(get_partition_qual_relid(oid));
  if (bounds == nullptr) return;
  const char* table = name_on_node(oid);
  // Version 0.1 left the bounds of its time on the node under this name.
  const char* forget = psprintf("ALTER TABLE %s DROP CONSTRAINT IF EXISTS partition_bounds;\n", table);
  if (means_the_same_on_node(bounds) && !depends_on_collation(bounds)) {
    // Unlike a query, this also sees rows that are newer than the transaction's snapshot of the node.
    const int level = print_for_node();
    const char* text = text_for_node(oid, bounds);
    AtEOXact_GUC(true, level);
    run_block_on_node(partition, psprintf("%sALTER TABLE %s ADD CONSTRAINT partition_bounds CHECK (%s);\n%s", forget,
                                          table, text, forget));
    return;
  }
  run_block_on_node(partition, forget);
  if (all_rows_pass(partition, bounds)) return;
  ereport(ERROR, errcode(ERRCODE_CHECK_VIOLATION),
          errmsg("partition constraint of relation \"%s\" is violated by some row", RelationGetRelationName(partition)),
          errtable(partition));
}

char* script_to_add_exclusions(Relation partition) {
  const Oid oid = RelationGetRelid(partition);
  StringInfo script = makeStringInfo();
  for_catalog_rows(ConstraintRelationId, ConstraintRelidTypidNameIndexId, Anum_pg_constraint_conrelid,
                   get_partition_parent(oid, true), nullptr, [&](HeapTuple row, TupleDesc /*descriptor*/) {
                     const auto* constraint = reinterpret_cast<Form_pg_constraint>(GETSTRUCT(row));
                     if (constraint->contype != CONSTRAINT_EXCLUSION) return;
                     for (AttrNumber attribute = 0; const ColumnShape& column : present_shape(oid).columns) {
                       ++attribute;
                       if (column.exists) refuse_if_renamed(oid, attribute, "add an exclusion constraint to");
                     }
                     const char* definition = exclusion_text(constraint->oid);
                     appendStringInfo(script, "IF NOT EXISTS (%s) THEN ALTER TABLE %s ADD %s; END IF;\n",
                                      query_for_exclusion(oid, definition), name_on_node(oid), definition);
                   });
  return script->data;
}

char* script_to_drop_exclusion(Oid partition, Oid constraint) {
  return psprintf(
      "DECLARE found_name name := (%s LIMIT 1); BEGIN IF found_name IS NOT NULL THEN\n"
      "EXECUTE format('ALTER TABLE %%s DROP CONSTRAINT %%I', %s, found_name); END IF; END;\n",
      query_for_exclusion(partition, exclusion_text(constraint)), quote_literal_cstr(name_on_node(partition)));
}

}  // namespace colonnade::nodes
