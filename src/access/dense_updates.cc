#include "access/dense_updates.h"

#include <algorithm>

#include "access/pending_inserts.h"
#include "access/table_cache.h"

extern "C" {
#include "access/xact.h"
}

namespace colonnade::access {
namespace {

// Each updated row adds this much to the density, and each row number that it has moved on takes 1 off.
constexpr int64_t kWeightOfRow = 8;
constexpr uint64_t kLongestGap = 1024;
constexpr int64_t kDense = 2048 * (kWeightOfRow - 1);

bool is_of(const UpdateHistory& history, CommandId command) {
  return history.xid == GetCurrentTransactionIdIfAny() && history.command == command;
}

}  // namespace

void note_updates(Relation table, CommandId command, storage::RowRange rows, uint32_t count) {
  UpdateHistory& history = cache_of(table).updates;
  if (!is_of(history, command)) history = {GetCurrentTransactionIdIfAny(), command, rows.begin};
  const uint64_t passed = std::min(rows.begin - history.last_row, kLongestGap) + (rows.end - rows.begin);
  history.density = std::clamp<int64_t>(history.density + kWeightOfRow * count - int64_t(passed), 0, 2 * kDense);
  history.last_row = rows.end;
}

bool is_dense_update(Relation table, CommandId command) {
  const UpdateHistory& history = cache_of(table).updates;
  return history.density >= kDense && is_of(history, command);
}

storage::RowHeader header_of_versions(CommandId command) {
  storage::RowHeader header = storage::RowHeader::inserted_by(GetCurrentTransactionId(), command, false);
  header->t_infomask |= HEAP_UPDATED;
  return header;
}

InsertBuffer* buffer_for_versions(Relation table, CommandId command, int count) {
  return buffer_for(table, header_of_versions(command), Load::kUpdate, count);
}

}  // namespace colonnade::access
