#include "sql_fetch/put_back.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "pg/memory.h"
#include "pg/version/differences.h"
#include "sql_fetch/receiver.h"

extern "C" {
#include "executor/executor.h"
}

namespace colonnade::sql_fetch {
namespace {

pg::RunHook next_run_hook = nullptr;

struct Pocket;
std::vector<Pocket*> pockets;

// A place for one row. It lives in the memory of its cursor's executor, and is listed in `pockets` for as long.
struct Pocket {
  explicit Pocket(Portal portal) : cursor(portal), query(portal->queryDesc) { pockets.push_back(this); }
  ~Pocket() { std::erase(pockets, this); }

  Portal cursor;
  QueryDesc* query;
  TupleTableSlot* row = nullptr;
  bool is_full = false;
};

Pocket* pocket_of(const QueryDesc* query) {
  const auto found = std::ranges::find(pockets, query, &Pocket::query);
  return found == pockets.end() ? nullptr : *found;
}

void run_into(DestReceiver* receiver, QueryDesc* query, ScanDirection direction, uint64 count) {
  DestReceiver* original = std::exchange(query->dest, receiver);
  next_run_hook(query, direction, count);
  query->dest = original;
}

// A `count` of zero means all rows.
void run_after(TupleTableSlot* first_row, QueryDesc* query, uint64 count) {
  DestReceiver* destination = query->dest;
  destination->rStartup(destination, query->operation, query->tupDesc);
  query->estate->es_processed = 0;
  if (destination->receiveSlot(first_row, destination) && count != 1) {
    Receiver rest([=](TupleTableSlot* row) { return destination->receiveSlot(row, destination); });
    run_into(&rest, query, ForwardScanDirection, count == 0 ? 0 : count - 1);
  }
  ++query->estate->es_processed;
  ++query->estate->es_total_processed;
  destination->rShutdown(destination);
}

void run(QueryDesc* query, ScanDirection direction, uint64 count) {
  Pocket* pocket = ScanDirectionIsNoMovement(direction) ? nullptr : pocket_of(query);
  // A cursor at its start has been rewound since, and will produce the row again.
  const bool is_ahead = pocket != nullptr && std::exchange(pocket->is_full, false) && !pocket->cursor->atStart;
  if (is_ahead && ScanDirectionIsForward(direction)) return run_after(pocket->row, query, count);
  if (is_ahead) run_into(None_Receiver, query, BackwardScanDirection, 1);
  next_run_hook(query, direction, count);
}

}  // namespace

void put_back(Portal cursor, TupleTableSlot* row) {
  if (cursor->holdStore != nullptr) {
    tuplestore_advance(cursor->holdStore, false);
    return;
  }
  Pocket* pocket = pocket_of(cursor->queryDesc);
  if (pocket == nullptr) {
    MemoryContext outer = MemoryContextSwitchTo(cursor->queryDesc->estate->es_query_cxt);
    pocket = pg::make<Pocket>(CurrentMemoryContext, cursor);
    pocket->row = MakeSingleTupleTableSlot(CreateTupleDescCopy(cursor->tupDesc), &TTSOpsMinimalTuple);
    MemoryContextSwitchTo(outer);
  }
  ExecCopySlot(pocket->row, row);
  pocket->is_full = true;
}

void install_put_back() { next_run_hook = pg::install_run_hook<kCallback<run>>(); }

}  // namespace colonnade::sql_fetch
