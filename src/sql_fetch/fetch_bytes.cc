#include "sql_fetch/fetch_bytes.h"

#include <algorithm>
#include <climits>
#include <string_view>
#include <utility>

#include "pg/table_kind.h"
#include "sql_fetch/put_back.h"
#include "sql_fetch/receiver.h"
#include "sql_fetch/row_meter.h"

extern "C" {
#include "commands/portalcmds.h"
#include "tcop/utility.h"
#include "utils/guc.h"
}

namespace colonnade::sql_fetch {
namespace {

// Replies start at postgres_fdw's default size and then grow, so that a query that stops early stays cheap.
constexpr int64_t kFirstReplyRows = 100;
constexpr int64_t kGrowth = 3;

int budget = 0;
ProcessUtility_hook_type next_utility_hook = nullptr;

bool is_named_by_postgres_fdw(const char* cursor) {
  return cursor[0] == 'c' && cursor[1] != '\0' && strspn(cursor + 1, "0123456789") == strlen(cursor + 1);
}

// The cursor to fetch from, if the statement is postgres_fdw's to the letter. Other clients don't expect more rows.
Portal cursor_of_postgres_fdw(const Node* statement, const char* text) {
  if (!IsA(statement, FetchStmt)) return nullptr;
  const auto* fetch = reinterpret_cast<const FetchStmt*>(statement);
  if (fetch->howMany <= 0 || !is_named_by_postgres_fdw(fetch->portalname)) return nullptr;
  if (strcmp(text, psprintf("FETCH %ld FROM %s", fetch->howMany, fetch->portalname)) != 0) return nullptr;

  Portal cursor = GetPortalByName(fetch->portalname);
  const bool is_plain = cursor != nullptr && cursor->strategy == PORTAL_ONE_SELECT && cursor->status == PORTAL_READY &&
                        (cursor->cursorOptions & (CURSOR_OPT_HOLD | CURSOR_OPT_BINARY)) == 0;
  return is_plain ? cursor : nullptr;
}

// The query, if the statement is postgres_fdw's and opens a cursor.
const Query* query_of_postgres_fdw(const Node* statement, std::string_view text) {
  if (!IsA(statement, DeclareCursorStmt)) return nullptr;
  const auto* declare = reinterpret_cast<const DeclareCursorStmt*>(statement);
  return is_named_by_postgres_fdw(declare->portalname) &&
                 text.starts_with(psprintf("DECLARE %s CURSOR FOR\n", declare->portalname))
             ? castNode(Query, declare->query)
             : nullptr;
}

// Little is gained by stopping such a query early.
bool returns_few_rows(const Query& query) {
  return query.rowMarks == NIL &&
         (query.hasAggs || query.groupClause != NIL || (query.limitCount != nullptr && query.sortClause != NIL));
}

bool is_scan_in_no_order(const Query& query) {
  if (query.sortClause != NIL || list_length(query.rtable) != 1) return false;
  const auto* table = linitial_node(RangeTblEntry, query.rtable);
  return table->rtekind == RTE_RELATION && pg::is_colonnade(table->relid);
}

// A cursor's scan is not vectorized, since it must be able to go backwards and to serve WHERE CURRENT OF.
// postgres_fdw needs neither.
PlannedStmt* planned_as_plain_query(const PlannedStmt* declare, bool may_have_workers) {
  auto* copy = static_cast<PlannedStmt*>(copyObjectImpl(declare));
  int& options = castNode(DeclareCursorStmt, copy->utilityStmt)->options;
  options &= ~CURSOR_OPT_FAST_PLAN;
  if (may_have_workers) options |= CURSOR_OPT_PARALLEL_OK;
  return copy;
}

// Workers serve only a query that runs to its end in one go. That waits for the first FETCH, since postgres_fdw doesn't
// turn to other servers while it waits for DECLARE.
void store_rows_if_parallel(Portal cursor) {
  if (cursor->queryDesc == nullptr || !cursor->atStart || !cursor->queryDesc->plannedstmt->parallelModeNeeded) return;
  // A row that doesn't fit a reply is read again.
  const int options = std::exchange(cursor->cursorOptions, CURSOR_OPT_SCROLL);
  PortalCreateHoldStore(cursor);
  cursor->cursorOptions = options;
  PersistHoldablePortal(cursor);
}

// Calls run(statement, receiver) with a longer FETCH, and a receiver that ends it where the budget is spent.
template <class Run>
void fill_reply(Portal cursor, const PlannedStmt* statement, DestReceiver* reply, Run run) {
  auto* longer = static_cast<PlannedStmt*>(copyObjectImpl(statement));
  auto* fetch = castNode(FetchStmt, longer->utilityStmt);
  const int64_t asked = fetch->howMany;
  fetch->howMany = std::max({asked, kFirstReplyRows, kGrowth * static_cast<int64_t>(cursor->portalPos)});

  const RowMeter meter(cursor->tupDesc);
  int64_t rows = 0;
  bool is_cut_short = false;
  int64_t bytes_left = budget;
  Receiver within_budget([&](TupleTableSlot* row) {
    bytes_left -= static_cast<int64_t>(meter.measure(row));
    if (++rows <= asked || bytes_left >= 0) return reply->receiveSlot(row, reply);
    put_back(cursor, row);
    is_cut_short = true;
    return false;
  });

  reply->rStartup(reply, CMD_SELECT, cursor->tupDesc);
  run(longer, &within_budget);
  reply->rShutdown(reply);
  // PostgreSQL takes a refused row for the cursor's end, which would lose all the rest.
  if (is_cut_short) cursor->atEnd = false;
}

void process_utility(PlannedStmt* statement, const char* text, bool read_only_tree, ProcessUtilityContext context,
                     ParamListInfo params, QueryEnvironment* environment, DestReceiver* receiver,
                     QueryCompletion* completion) {
  const auto run = [&](PlannedStmt* what, DestReceiver* into) {
    next_utility_hook(what, text, read_only_tree, context, params, environment, into, completion);
  };
  const bool is_on = budget > 0 && context == PROCESS_UTILITY_TOPLEVEL;
  const Query* query = is_on ? query_of_postgres_fdw(statement->utilityStmt, text) : nullptr;
  if (Portal cursor = is_on ? cursor_of_postgres_fdw(statement->utilityStmt, text) : nullptr) {
    store_rows_if_parallel(cursor);
    fill_reply(cursor, statement, receiver, run);
  } else if (query != nullptr && (returns_few_rows(*query) || is_scan_in_no_order(*query))) {
    run(planned_as_plain_query(statement, returns_few_rows(*query)), receiver);
  } else {
    run(statement, receiver);
  }
}

}  // namespace

void install_fetch_bytes() {
  DefineCustomIntVariable("colonnade.fetch_bytes", "Fills each reply to postgres_fdw up to this size.",
                          "Zero turns this off. Set it in the foreign server's options, with a fetch_size of 1.",
                          &budget, 0, 0, INT_MAX, PGC_USERSET, GUC_UNIT_BYTE, nullptr, nullptr, nullptr);
  next_utility_hook = ProcessUtility_hook != nullptr ? ProcessUtility_hook : standard_ProcessUtility;
  ProcessUtility_hook = kCallback<process_utility>;
  install_put_back();
}

}  // namespace colonnade::sql_fetch
