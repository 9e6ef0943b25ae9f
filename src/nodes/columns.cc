#include "nodes/columns.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "nodes/collation.h"
#include "nodes/moved_partition.h"
#include "nodes/remote.h"

extern "C" {
#include "catalog/heap.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "commands/defrem.h"
#include "executor/spi.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_node.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"
}

namespace colonnade::nodes {
namespace {

// Volatile, but the same in kind wherever they run.
constexpr std::array<std::string_view, 6> kRandomSources = {"random", "random_normal", "gen_random_uuid",
                                                            "uuidv4", "uuidv7",        "clock_timestamp"};
constexpr std::array kSettingsOfCasts = {"TimeZone", "DateStyle", "IntervalStyle", "extra_float_digits",
                                         "bytea_output"};

const ColumnShape& column_at(const Shape& shape, size_t index) {
  static constexpr ColumnShape kAbsent{};
  return index < shape.columns.size() ? shape.columns[index] : kAbsent;
}

AttrNumber attribute_at(size_t index) { return static_cast<AttrNumber>(index + 1); }

// A column that has been renamed keeps its old name on the node, so a new one may need another.
const char* unused_name(const Shape& shape, size_t index) {
  const ColumnShape& column = shape.columns[index];
  const bool is_taken = std::ranges::any_of(shape.columns, [&](const ColumnShape& other) {
    return &other != &column && other.exists && strcmp(other.name_on_node, column.name_on_node) == 0;
  });
  return is_taken ? makeObjectName(column.name_on_node, nullptr, psprintf("%zu", index + 1)) : column.name_on_node;
}

bool is_bound_to_coordinator(Oid function, void* /*context*/) {
  if (func_volatile(function) == PROVOLATILE_IMMUTABLE) return false;
  return get_func_namespace(function) != PG_CATALOG_NAMESPACE ||
         std::ranges::find(kRandomSources, get_func_name(function)) == kRandomSources.end();
}

bool finds_coordinator_state(Node* node, void* /*context*/) {
  if (node == nullptr) return false;
  if (IsA(node, NextValueExpr) || IsA(node, SQLValueFunction)) return true;
  return check_functions_in_node(node, is_bound_to_coordinator, nullptr) ||
         expression_tree_walker_impl(node, finds_coordinator_state, nullptr);
}

// In `ADD c integer, ALTER c SET DEFAULT 1`, old rows don't get the default that the column ends up with.
Node* default_when_added(Relation partition, AttrNumber attribute, Node* statement) {
  const FormData_pg_attribute* column = TupleDescAttr(RelationGetDescr(partition), attribute - 1);
  const char* name = NameStr(column->attname);
  const ColumnDef* definition = nullptr;
  bool is_replaced = false;
  List* commands = IsA(statement, AlterTableStmt) ? castNode(AlterTableStmt, statement)->cmds : NIL;
  foreach_node(AlterTableCmd, command, commands) {
    if (command->subtype == AT_ColumnDefault && strcmp(command->name, name) == 0) is_replaced = true;
    if (command->subtype == AT_AddColumn && strcmp(castNode(ColumnDef, command->def)->colname, name) == 0) {
      definition = castNode(ColumnDef, command->def);
    }
  }
  if (!is_replaced || definition == nullptr) return build_column_default(partition, attribute);
  foreach_node(Constraint, constraint, definition->constraints) {
    if (constraint->contype != CONSTR_DEFAULT) continue;
    return cookDefault(make_parsestate(nullptr), constraint->raw_expr, column->atttypid, column->atttypmod, name, '\0');
  }
  return get_typdefault(column->atttypid);
}

// A constant where all rows get the same, since now() or current_user would differ on the node. Null for no value.
Node* value_for_old_rows(Relation partition, AttrNumber attribute, Node* statement) {
  Node* value = default_when_added(partition, attribute, statement);
  if (value == nullptr) return nullptr;
  if (!contain_volatile_functions(value)) {
    return reinterpret_cast<Node*>(evaluate_expr(expression_planner(reinterpret_cast<Expr*>(value)), exprType(value),
                                                 exprTypmod(value), InvalidOid));
  }
  if (finds_coordinator_state(value, nullptr)) {
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("cannot add column \"%s\" to partition \"%s\", which is on a node",
                   get_attname(RelationGetRelid(partition), attribute, false), RelationGetRelationName(partition)),
            errdetail("Its default differs for each row, and only this server can compute it."),
            errhint("Add the column without a default, set the default, and fill it with UPDATE."));
  }
  return value;
}

class ColumnScript {
 public:
  explicit ColumnScript(Relation partition)
      : partition_(partition), oid_(RelationGetRelid(partition)), table_(name_on_node(oid_)) {}

  char* text() const { return text_->data; }

  void drop(const ColumnShape& column) { alter(psprintf("DROP IF EXISTS %s", quote_identifier(column.name_on_node))); }

  void add(const ColumnShape& column, AttrNumber attribute, Node* statement) {
    Node* value = column.generated != '\0' ? build_column_default(partition_, attribute)
                                           : value_for_old_rows(partition_, attribute, statement);
    const int level = print_for_node();
    const char* name = quote_identifier(column.name_on_node);
    put_aside(column.name_on_node);
    const char* definition = psprintf("ADD %s %s", name, type_of(column));
    if (column.generated != '\0') {
      alter(psprintf("%s GENERATED ALWAYS AS (%s) %s", definition, text_for_node(oid_, value),
                     column.generated == ATTRIBUTE_GENERATED_STORED ? "STORED" : "VIRTUAL"));
    } else {
      alter(psprintf("%s DEFAULT (%s)", definition, value != nullptr ? text_for_node(oid_, value) : "NULL"));
      alter(psprintf("ALTER %s DROP DEFAULT", name));
    }
    AtEOXact_GUC(true, level);
  }

  void change_type(const ColumnShape& column) {
    const int level = print_for_node();
    const char* type = type_of(column);
    AtEOXact_GUC(true, level);
    // The node casts under this session's settings, and then postgres_fdw needs its own back.
    appendStringInfoString(text_, "DECLARE saved jsonb := '{}'; BEGIN\n");
    for (const char* name : kSettingsOfCasts) {
      appendStringInfo(text_, "saved['%s'] := to_jsonb(current_setting('%s')); PERFORM set_config('%s', %s, true);\n",
                       name, name, name, quote_literal_cstr(GetConfigOptionByName(name, nullptr, false)));
    }
    alter(psprintf("ALTER %s TYPE %s", quote_identifier(column.name_on_node), type));
    appendStringInfoString(text_, "PERFORM set_config(key, value, true) FROM jsonb_each_text(saved); END;\n");
  }

  void drop_expression(const ColumnShape& column) {
    alter(psprintf("ALTER %s DROP EXPRESSION IF EXISTS", quote_identifier(column.name_on_node)));
  }

  void set_expression(const ColumnShape& column, AttrNumber attribute) {
    const int level = print_for_node();
    alter(psprintf("ALTER %s SET EXPRESSION AS (%s)", quote_identifier(column.name_on_node),
                   text_for_node(oid_, build_column_default(partition_, attribute))));
    AtEOXact_GUC(true, level);
  }

 private:
  void alter(const char* action) { appendStringInfo(text_, "ALTER TABLE %s %s;\n", table_, action); }

  // The node may have a column of this name that nothing here stands for. Its values are not the new column's, and not
  // ours to destroy.
  void put_aside(const char* name) {
    const char* table = quote_literal_cstr(table_);
    appendStringInfo(text_,
                     "DECLARE aside text; BEGIN\n"
                     "aside := left(%s, 10) || '_unused_' || to_char(clock_timestamp(), 'YYYYMMDDHH24MISSUS');\n"
                     "EXECUTE format('ALTER TABLE %%1$s RENAME %%2$I TO %%3$I; ALTER TABLE %%1$s ALTER %%3$I DROP NOT "
                     "NULL', %s, %s, aside);\n"
                     "EXCEPTION WHEN undefined_column THEN END;\n",
                     quote_literal_cstr(name), table, quote_literal_cstr(name));
  }

  char* type_of(const ColumnShape& column) {
    char* type = format_type_with_typemod(column.type, column.typmod);
    if (!OidIsValid(column.collation)) return type;
    if (column.collation != DEFAULT_COLLATION_OID || node_sorts_alike(oid_, keeper_of(partition_))) {
      return psprintf("%s COLLATE %s", type, generate_collation_name(column.collation));
    }
    appendStringInfo(text_, "%s;\n", statement_to_create_our_collation(schema_on_node(oid_)));
    return psprintf("%s COLLATE %s", type, our_collation_in(schema_on_node(oid_)));
  }

  Relation partition_;
  Oid oid_;
  const char* table_;
  StringInfo text_ = makeStringInfo();
};

}  // namespace

void name_columns_on_node(Oid table, const Shape& before) {
  const Shape after = present_shape(table);
  for (size_t index = 0; index < after.columns.size(); ++index) {
    const ColumnShape& was = column_at(before, index);
    const ColumnShape& column = after.columns[index];
    if (!column.exists || column.has_name_option) continue;
    if (was.exists && (was.has_name_option || strcmp(was.name_on_node, column.name_on_node) == 0)) continue;
    const char* sql = psprintf("ALTER FOREIGN TABLE %s ALTER %s OPTIONS (column_name %s)", name_here(table),
                               quote_identifier(get_attname(table, attribute_at(index), false)),
                               quote_literal_cstr(was.exists ? was.name_on_node : unused_name(after, index)));
    SPI_connect();
    SPI_execute(sql, false, 0);
    SPI_finish();
  }
}

char* script_for_columns(Relation partition, const Shape& before, const Shape& after, Node* statement) {
  ColumnScript script(partition);
  // In the order of ALTER TABLE's own passes, since each may depend on the one before.
  const auto pass = [&](auto step) {
    for (size_t index = 0; index < after.columns.size(); ++index) {
      step(column_at(before, index), after.columns[index], attribute_at(index));
    }
  };
  pass([&](const ColumnShape& was, const ColumnShape& is, AttrNumber) {
    if (was.exists && is.exists && was.generated != is.generated) script.drop_expression(is);
    if (was.exists && !is.exists && was.generated != '\0') script.drop(was);
  });
  pass([&](const ColumnShape& was, const ColumnShape& is, AttrNumber) {
    if (was.exists && !is.exists && was.generated == '\0') script.drop(was);
  });
  pass([&](const ColumnShape& was, const ColumnShape& is, AttrNumber) {
    if (!was.exists || !is.exists) return;
    if (was.type != is.type || was.typmod != is.typmod || was.collation != is.collation) script.change_type(is);
  });
  pass([&](const ColumnShape& was, const ColumnShape& is, AttrNumber attribute) {
    if (!was.exists && is.exists && is.generated == '\0') script.add(is, attribute, statement);
  });
  pass([&](const ColumnShape& was, const ColumnShape& is, AttrNumber attribute) {
    if (!is.exists || is.generated == '\0' || was.expression == is.expression) return;
    was.exists ? script.set_expression(is, attribute) : script.add(is, attribute, statement);
  });
  return script.text();
}

}  // namespace colonnade::nodes
