// colonnade.set_options(), reset_options() and options(). Server-style.
#include "pg/boundary.h"
#include "pg/options/stored.h"

extern "C" {
#include "commands/defrem.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
}

namespace colonnade::pg {
namespace {

Oid table_argument(FunctionCallInfo fcinfo) {
  if (PG_ARGISNULL(0)) ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("the table must not be null"));
  const Oid table = PG_GETARG_OID(0);
  if (get_rel_name(table) == nullptr) {
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE), errmsg("relation with OID %u does not exist", table));
  }
  return table;
}

// The called function's parameters after the first. Each is named after an option.
struct Parameters {
  explicit Parameters(FunctionCallInfo fcinfo) {
    HeapTuple function = SearchSysCache1(PROCOID, ObjectIdGetDatum(fcinfo->flinfo->fn_oid));
    char* modes = nullptr;
    count = get_func_arg_info(function, &types, &names, &modes);
    ReleaseSysCache(function);
  }

  int count;
  Oid* types;
  char** names;
};

void add_item(StringInfo list, const char* item) { appendStringInfo(list, "%s%s", list->len == 0 ? "" : ", ", item); }

// Going through ALTER TABLE brings its permission checks, locks and event triggers.
Datum alter_table(Oid table, const char* action, StringInfo list) {
  if (list->len == 0) PG_RETURN_VOID();
  const char* name = quote_qualified_identifier(get_namespace_name(get_rel_namespace(table)), get_rel_name(table));
  const char* statement = psprintf("ALTER TABLE %s %s (%s)", name, action, list->data);
  SPI_connect();
  SPI_execute(statement, false, 0);
  SPI_finish();
  PG_RETURN_VOID();
}

Datum set_options(FunctionCallInfo fcinfo) {
  const Oid table = table_argument(fcinfo);
  const Parameters parameters(fcinfo);
  StringInfo list = makeStringInfo();
  for (int i = 1; i < parameters.count; ++i) {
    if (PG_ARGISNULL(i)) continue;
    Oid output = InvalidOid;
    bool is_varlena = false;
    getTypeOutputInfo(parameters.types[i], &output, &is_varlena);
    const char* value = OidOutputFunctionCall(output, PG_GETARG_DATUM(i));
    add_item(list, psprintf("%s = %s", quote_identifier(parameters.names[i]), quote_literal_cstr(value)));
  }
  return alter_table(table, "SET", list);
}

Datum reset_options(FunctionCallInfo fcinfo) {
  const Oid table = table_argument(fcinfo);
  const Parameters parameters(fcinfo);
  StringInfo chosen = makeStringInfo();
  StringInfo all = makeStringInfo();
  bool names_any = false;
  for (int i = 1; i < parameters.count; ++i) {
    add_item(all, quote_identifier(parameters.names[i]));
    if (PG_ARGISNULL(i)) continue;
    names_any = true;
    if (PG_GETARG_BOOL(i)) add_item(chosen, quote_identifier(parameters.names[i]));
  }
  return alter_table(table, "RESET", names_any ? chosen : all);
}

Datum options(FunctionCallInfo fcinfo) {
  const Oid table = table_argument(fcinfo);
  InitMaterializedSRF(fcinfo, 0);
  const auto* result = castNode(ReturnSetInfo, fcinfo->resultinfo);
  for_each_option_in_force(table, [&](DefElem* option, Oid source) {
    const Datum values[] = {CStringGetTextDatum(option->defname), CStringGetTextDatum(defGetString(option)),
                            ObjectIdGetDatum(source)};
    const bool nulls[] = {false, false, false};
    tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
  });
  PG_RETURN_VOID();
}

}  // namespace
}  // namespace colonnade::pg

COLONNADE_SQL_FUNCTION(colonnade_set_options, colonnade::pg::set_options)
COLONNADE_SQL_FUNCTION(colonnade_reset_options, colonnade::pg::reset_options)
COLONNADE_SQL_FUNCTION(colonnade_options, colonnade::pg::options)
