#include "text_copy/statement.h"

#include "exec/write/destination.h"
#include "pg/copy_table.h"
#include "pg/table_kind.h"
#include "text_copy/vector_load.h"

extern "C" {
#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_authid_d.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
}

namespace colonnade::text_copy {
namespace {

bool may_read_source(const CopyStmt* statement) {
  const Oid needed = statement->is_program ? ROLE_PG_EXECUTE_SERVER_PROGRAM : ROLE_PG_READ_SERVER_FILES;
  return statement->filename == nullptr || has_privs_of_role(GetUserId(), needed);
}

bool may_hold_row_groups(const RangeVar* name) {
  const Oid table = RangeVarGetRelid(name, RowExclusiveLock, true);
  return OidIsValid(table) && (pg::is_colonnade(table) || get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE);
}

// A volatile default may look at the rows so far.
bool can_go_by_vectors(const CopyFromStateData& state) {
  return !state.opts.binary && state.opts.default_print == nullptr && !state.opts.convert_selectively &&
         !state.volatile_defexprs && state.attnumlist != NIL && exec::Destination::can_take_rows(state.rel);
}

}  // namespace

std::optional<uint64_t> try_copy(ParseState* parser, const CopyStmt* statement) {
  if (!statement->is_from || statement->whereClause != nullptr || XactReadOnly || IsInParallelMode() ||
      !may_read_source(statement) || !may_hold_row_groups(statement->relation))
    return std::nullopt;
  const pg::CopyTable table = pg::open_copy_table(parser, statement);
  std::optional<uint64_t> rows;
  if (!table.has_row_security) {
    CopyFromState state = BeginCopyFrom(parser, table.relation, nullptr, statement->filename, statement->is_program,
                                        nullptr, statement->attlist, statement->options);
    rows = can_go_by_vectors(*state) ? load_by_vectors(state) : CopyFrom(state);
    EndCopyFrom(state);
  }
  table_close(table.relation, NoLock);
  return rows;
}

}  // namespace colonnade::text_copy
