#include "nodes/collation.h"

#include <utility>

#include "nodes/moved_partition.h"
#include "nodes/remote.h"
#include "nodes/wrapper.h"
#include "pg/boundary.h"

extern "C" {
#include "catalog/pg_collation.h"
#include "catalog/pg_database.h"
#include "common/hashfn.h"
#include "mb/pg_wchar.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/pg_locale.h"
#include "utils/syscache.h"
}

namespace colonnade::nodes {
namespace {

// The foreign servers that have answered, in TopMemoryContext.
List* alike_servers = NIL;
List* unlike_servers = NIL;

void forget_servers(Datum /*argument*/, int /*cache*/, uint32 /*hash*/) {
  list_free(std::exchange(alike_servers, NIL));
  list_free(std::exchange(unlike_servers, NIL));
}

void remember(Oid server, bool is_alike) {
  static bool is_watching = false;
  if (!std::exchange(is_watching, true)) CacheRegisterSyscacheCallback(FOREIGNSERVEROID, forget_servers, 0);
  MemoryContext outer = MemoryContextSwitchTo(TopMemoryContext);
  List*& servers = is_alike ? alike_servers : unlike_servers;
  servers = lappend_oid(servers, server);
  MemoryContextSwitchTo(outer);
}

// Missing values are empty.
struct Locale {
  char provider;
  const char* collate;
  const char* ctype;
  const char* name;
  const char* rules;
};

Locale our_locale() {
  HeapTuple row = SearchSysCacheCopy1(DATABASEOID, ObjectIdGetDatum(MyDatabaseId));
  const auto read = [&](AttrNumber column) -> const char* {
    bool is_null = false;
    const Datum value = SysCacheGetAttr(DATABASEOID, row, column, &is_null);
    return is_null ? "" : TextDatumGetCString(value);
  };
  return {.provider = DatumGetChar(SysCacheGetAttrNotNull(DATABASEOID, row, Anum_pg_database_datlocprovider)),
          .collate = read(Anum_pg_database_datcollate),
          .ctype = read(Anum_pg_database_datctype),
          .name = read(Anum_pg_database_datlocale),
          .rules = read(Anum_pg_database_daticurules)};
}

char* our_collation_definition() {
  const Locale locale = our_locale();
  if (locale.provider == COLLPROVIDER_LIBC) {
    return psprintf("provider = libc, lc_collate = %s, lc_ctype = %s", quote_literal_cstr(locale.collate),
                    quote_literal_cstr(locale.ctype));
  }
  return psprintf("provider = %s, locale = %s%s", collprovider_name(locale.provider), quote_literal_cstr(locale.name),
                  *locale.rules != '\0' ? psprintf(", rules = %s", quote_literal_cstr(locale.rules)) : "");
}

bool is_equality_test(const Node* node) {
  Oid op = InvalidOid;
  if (IsA(node, OpExpr) || IsA(node, DistinctExpr)) op = reinterpret_cast<const OpExpr*>(node)->opno;
  if (IsA(node, ScalarArrayOpExpr)) op = reinterpret_cast<const ScalarArrayOpExpr*>(node)->opno;
  return OidIsValid(op) && (get_oprrest(op) == F_EQSEL || get_oprrest(op) == F_NEQSEL);
}

bool has_default_column(Node* node, void* /*context*/) {
  if (node != nullptr && IsA(node, Var)) return castNode(Var, node)->varcollid == DEFAULT_COLLATION_OID;
  return expression_tree_walker_impl(node, has_default_column, nullptr);
}

bool finds_collation(Node* node, void* /*context*/) {
  if (node == nullptr) return false;
  // The default collation gives way to any other, but the named one that stands for it on a node would clash.
  if (is_equality_test(node) && OidIsValid(exprInputCollation(node)) &&
      exprInputCollation(node) != DEFAULT_COLLATION_OID && has_default_column(node, nullptr))
    return true;
  const bool is_count = IsA(node, Aggref) && castNode(Aggref, node)->aggfnoid == F_COUNT_ANY;
  if (OidIsValid(exprInputCollation(node)) && !is_equality_test(node) && !is_count) return true;
  return expression_tree_walker_impl(node, finds_collation, nullptr);
}

}  // namespace

bool depends_on_collation(Node* expression) { return finds_collation(expression, nullptr); }

char* query_for_our_locale() {
  const Locale locale = our_locale();
  const bool is_libc = locale.provider == COLLPROVIDER_LIBC;
  const char* version = get_collation_actual_version(locale.provider, is_libc ? locale.collate : locale.name);
  return psprintf(
      "SELECT 1 FROM pg_database WHERE datname = current_database() AND datlocprovider = '%c' AND datcollate = %s "
      "AND datctype = %s AND coalesce(datlocale, '') = %s AND coalesce(daticurules, '') = %s "
      "AND coalesce(pg_database_collation_actual_version(oid), '') = %s AND getdatabaseencoding() = '%s'",
      locale.provider, quote_literal_cstr(locale.collate), quote_literal_cstr(locale.ctype),
      quote_literal_cstr(locale.name), quote_literal_cstr(locale.rules),
      quote_literal_cstr(version != nullptr ? version : ""), GetDatabaseEncodingName());
}

bool node_sorts_alike(const PlannerInfo* root, const RelOptInfo& partition) {
  return node_sorts_alike(root->simple_rte_array[partition.relid]->relid,
                          OidIsValid(partition.userid) ? partition.userid : GetUserId());
}

bool node_sorts_alike(Oid partition, Oid user) {
  const Oid server = GetForeignServerIdByRelId(partition);
  if (list_member_oid(alike_servers, server)) return true;
  if (list_member_oid(unlike_servers, server)) return false;
  bool is_alike = false;
  // The plan may never need this node, so a failure is left for the scan to report.
  const ErrorData* error = try_node([&] {
    Relation table = table_open(partition, NoLock);
    is_alike = node_finds_row(table, user, psprintf("SELECT FROM (%s) q", query_for_our_locale()));
    table_close(table, NoLock);
  });
  if (error == nullptr) remember(server, is_alike);
  return is_alike;
}

char* our_collation_in(const char* schema) {
  const char* definition = our_collation_definition();
  const uint32 hash = string_hash(definition, strlen(definition) + 1);
  return quote_qualified_identifier(schema, psprintf("coordinator_%08x", hash));
}

char* statement_to_create_our_collation(const char* schema) {
  return psprintf("CREATE COLLATION IF NOT EXISTS %s (%s)", our_collation_in(schema), our_collation_definition());
}

}  // namespace colonnade::nodes
