#include "compact_index/access_method.h"

#include "compact_index/build.h"
#include "compact_index/ddl.h"
#include "compact_index/insert.h"
#include "compact_index/pending_keys.h"
#include "compact_index/scan.h"
#include "compact_index/tree.h"
#include "compact_index/vacuum.h"
#include "pg/boundary.h"
#include "pg/version/index_method.h"
#include "vector/datum_parts.h"

extern "C" {
#include "access/amapi.h"
#include "access/nbtree.h"
#include "access/reloptions.h"
#include "commands/vacuum.h"
#include "utils/index_selfuncs.h"
}

namespace colonnade::compact_index {
namespace {

relopt_kind option_kind;

// What one statement has for one index.
struct Inserter {
  explicit Inserter(Relation index) : shape(index) {}

  Shape shape;
  uint64_t entries = 0;  // Since it began, or last found that its postponed ones had been flushed.
  bool has_postponed = false;
};

// A trigger may act on a row that must have passed its check by then.
bool may_postpone(Inserter& inserter, Relation table, IndexUniqueCheck check) {
  constexpr uint64_t kSingleEntries = 256;
  if (inserter.has_postponed && !has_pending_keys(inserter.shape.index())) {
    inserter.has_postponed = false;
    inserter.entries = 0;
  }
  return ++inserter.entries > kSingleEntries &&
         (check == UNIQUE_CHECK_NO || (check == UNIQUE_CHECK_YES && table->trigdesc == nullptr));
}

bool insert(Relation index, Datum* values, bool* nulls, ItemPointer tid, Relation table, IndexUniqueCheck check,
            bool /*is_unchanged*/, IndexInfo* info) {
  if (info->ii_AmCache == nullptr) info->ii_AmCache = pg::make<Inserter>(info->ii_Context, index);
  auto& inserter = *static_cast<Inserter*>(info->ii_AmCache);
  const Shape& shape = inserter.shape;
  EntrySpace space;
  for (int column = 0; column < shape.columns(); ++column) {
    const CompactAttribute& type = shape.column(column);
    space.values[column] = nulls[column] ? 0 : type.attbyval ? word_of(values[column], type.attlen) : values[column];
  }
  const Entry given{space.values.data(), nulls, storage::row_of(*tid)};
  if (may_postpone(inserter, table, check) && try_postpone(shape, table, given, check))
    return inserter.has_postponed = true;

  if (check != UNIQUE_CHECK_NO) flush_pending_keys(index);
  MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "colonnade index insert", ALLOCSET_DEFAULT_SIZES);
  MemoryContext caller = MemoryContextSwitchTo(scratch);
  IndexTuple tuple = shape.form(given);
  check_entry_size(index, tuple);
  const bool is_unique = insert_entry(shape, table, shape.read(bytes_of_tuple(tuple), space), check);
  MemoryContextSwitchTo(caller);
  MemoryContextDelete(scratch);
  return is_unique;
}

void finish_inserts(Relation index, IndexInfo* info) {
  auto* inserter = static_cast<Inserter*>(std::exchange(info->ii_AmCache, nullptr));
  if (inserter != nullptr && inserter->has_postponed) flush_pending_keys(index);
}

bytea* parse_options(Datum options, bool validates) {
  struct Options {
    int32 header;
    bool is_compact;
    int fillfactor;  // Of no effect, as on the table.
  };
  const std::array<relopt_parse_elt, 2> fields{{{kCompactOption, RELOPT_TYPE_BOOL, offsetof(Options, is_compact)},
                                                {"fillfactor", RELOPT_TYPE_INT, offsetof(Options, fillfactor)}}};
  auto* parsed = static_cast<Options*>(
      build_reloptions(options, validates, option_kind, sizeof(Options), fields.data(), fields.size()));
  if (validates && parsed != nullptr && !parsed->is_compact) refuse_to_unset_compact();
  return reinterpret_cast<bytea*>(parsed);
}

// The classes are copies of a B-tree's, which are valid.
bool validate_class(Oid /*operator_class*/) { return true; }

int tree_height(Relation index) { return int(root_level(Shape(index))); }

Datum handler(FunctionCallInfo /*call*/) {
  auto* routine = makeNode(IndexAmRoutine);
  routine->amstrategies = BTMaxStrategyNumber;
  routine->amsupport = BTSORTSUPPORT_PROC;
  routine->amcanorder = routine->amcanbackward = routine->amcanunique = routine->amcanmulticol = true;
  routine->amoptionalkey = routine->amsearcharray = routine->amsearchnulls = routine->amclusterable = true;
  routine->ampredlocks = routine->amcaninclude = true;
  routine->amparallelvacuumoptions = VACUUM_OPTION_NO_PARALLEL;
  routine->ambuild = kCallback<build>;
  routine->ambuildempty = kCallback<build_empty>;
  routine->aminsert = kCallback<insert>;
  routine->aminsertcleanup = kCallback<finish_inserts>;
  routine->ambulkdelete = kCallback<bulk_delete>;
  routine->amvacuumcleanup = kCallback<vacuum_cleanup>;
  routine->amcanreturn = btcanreturn;
  routine->amcostestimate = btcostestimate;
  routine->amoptions = kCallback<parse_options>;
  routine->amvalidate = validate_class;
  routine->ambeginscan = kCallback<begin_scan>;
  routine->amrescan = kCallback<rescan>;
  routine->amgettuple = kCallback<get_tuple>;
  routine->amgetbitmap = kCallback<get_bitmap>;
  routine->amendscan = kCallback<end_scan>;
  routine->ammarkpos = kCallback<mark_position>;
  routine->amrestrpos = kCallback<restore_position>;
  pg::declare_btree_order(*routine, kCallback<tree_height>);
  return PointerGetDatum(routine);
}

}  // namespace

void install_compact_index() {
  option_kind = add_reloption_kind();
  add_bool_reloption(option_kind, kCompactOption, "Makes a key's index a compact one", true, AccessExclusiveLock);
  add_int_reloption(option_kind, "fillfactor", "Has no effect", BTREE_DEFAULT_FILLFACTOR, BTREE_MIN_FILLFACTOR, 100,
                    ShareUpdateExclusiveLock);
  install_pending_keys();
  install_ddl();
}

}  // namespace colonnade::compact_index

// The planner calls it for the operators of any table, so it must answer even where the library is not preloaded.
extern "C" {
PG_FUNCTION_INFO_V1(colonnade_index_handler);
Datum colonnade_index_handler(PG_FUNCTION_ARGS) { return colonnade::compact_index::handler(fcinfo); }
}
