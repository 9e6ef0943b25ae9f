#include "pg/index_settings.h"

#include "pg/table_kind.h"

extern "C" {
#include "access/tableam.h"
#include "utils/guc.h"
}

namespace colonnade::pg {
namespace {

enum Scope : int { kNoTable, kColonnadeTables, kAllTables };

// The other spellings of a Boolean are accepted, but not listed.
constexpr config_enum_entry kScopes[] = {
    {"off", kNoTable, false},         {"on", kColonnadeTables, false},
    {"all", kAllTables, false},       {"false", kNoTable, true},
    {"true", kColonnadeTables, true}, {"no", kNoTable, true},
    {"yes", kColonnadeTables, true},  {"0", kNoTable, true},
    {"1", kColonnadeTables, true},    {},
};

int prefetch_scope = kColonnadeTables;
int skip_scope = kColonnadeTables;

bool covers(int scope, Relation table) {
  if (is_colonnade(table)) return scope != kNoTable;
  return scope == kAllTables && table->rd_tableam == GetHeapamTableAmRoutine();
}

void define_scope(const char* name, const char* description, int* scope) {
  DefineCustomEnumVariable(name, description, "\"on\" is for colonnade tables, and \"all\" for heap tables too.", scope,
                           kColonnadeTables, kScopes, PGC_USERSET, GUC_EXPLAIN, nullptr, nullptr, nullptr);
}

}  // namespace

bool prefetches_any_table() { return prefetch_scope != kNoTable; }

// The server reads a temporary table's pages one request at a time, whoever asks.
bool prefetches(Relation table) { return covers(prefetch_scope, table) && !RelationUsesLocalBuffers(table); }

bool skips_in_any_table() { return skip_scope != kNoTable; }

bool skips_in(Oid table) {
  Relation relation = RelationIdGetRelation(table);
  const bool result = covers(skip_scope, relation);
  RelationClose(relation);
  return result;
}

void install_index_settings() {
  define_scope("colonnade.index_prefetch", "Makes index scans read pages ahead.", &prefetch_scope);
  define_scope("colonnade.skip_scan", "Lets DISTINCT jump from one value to the next in an index.", &skip_scope);
}

}  // namespace colonnade::pg
