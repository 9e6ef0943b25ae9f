#include "exec/write/destination.h"

#include <numeric>

#include "access/pending_inserts.h"
#include "pg/boundary.h"
#include "pg/table_kind.h"

extern "C" {
#include "access/attmap.h"
#include "access/table.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "storage/lmgr.h"
#include "utils/partcache.h"
}

namespace colonnade::exec {
namespace {

bool is_partitioned(Relation table) { return table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE; }

}  // namespace

bool Destination::can_take_rows(Relation table) {
  if (!is_partitioned(table)) return TableWriter::can_write(table, CMD_INSERT);
  return PartitionFinder::has_columns_as_keys(table) && !pg::triggers_see_rows(table, CMD_INSERT);
}

Destination::Destination(Relation table, const WriteOptions& options) : root_(table), options_(options) {
  pg_call([this] {
    executor_.get()->es_partition_directory =
        CreatePartitionDirectory(executor_.memory(), !IsolationUsesXactSnapshot());
  });
  add_target(table, table->rd_rel->relispartition);
}

Destination::Target& Destination::add_target(Relation table, bool needs_own_check) {
  const WritingExecutor::Scope scope(executor_);
  Target& target = *targets_.emplace_back(std::make_unique<Target>(table, needs_own_check));
  if (table == nullptr || !pg_call([table] { return can_take_rows(table); })) return target;
  const AttrMap* map =
      pg_call([&] { return build_attrmap_by_name(RelationGetDescr(root_), RelationGetDescr(table), false); });
  for (const AttrNumber source : std::span(map->attnums, map->maplen)) target.sources.push_back(source - 1);
  if (is_partitioned(table)) {
    target.partitions =
        pg_call([&] { return PartitionDirectoryLookup(executor_.get()->es_partition_directory, table); });
    target.finder.emplace(table, target.partitions);
    target.children.resize(target.partitions->nparts);
  } else {
    if (options_.conflicts.action == ONCONFLICT_UPDATE)
      pg_call([table] { CheckCmdReplicaIdentity(table, CMD_UPDATE); });
    target.writer = std::make_unique<TableWriter>(table, options_, needs_own_check, *executor_.get());
  }
  return target;
}

// Another partition may have been attached since we learnt the bounds, and has then taken rows from the default one.
Destination::Target& Destination::child_of(Target& parent, int index) {
  Target*& child = parent.children[index];
  if (child != nullptr) return *child;
  Relation table = pg_call([&] { return try_table_open(parent.partitions->oids[index], RowExclusiveLock); });
  child = &add_target(table, parent.needs_own_check || index == parent.partitions->boundinfo->default_index);
  return *child;
}

void Destination::leave(Rows rows, const uint8_t* flags) {
  for (uint32_t i = 0; i < rows.size; ++i) is_left_[rows[i]] = flags == nullptr || flags[i] != 0 ? 1 : 0;
}

void Destination::start_piece(const Piece& piece, std::span<const Vector> columns) {
  const std::vector<int>& sources = piece.target->sources;
  const std::span own(arena_.filled<Vector>(sources.size(), {}), sources.size());
  for (size_t i = 0; i < own.size(); ++i) {
    if (sources[i] >= 0) own[i] = gather(columns[sources[i]], piece.rows, arena_);
  }
  if (const uint8_t* unfit = piece.writer().start(own, piece.rows.size, arena_)) leave(piece.rows, unfit);
}

// A partition is locked only when all earlier rows are in, as on heap. So the window ends before a new one's first row.
void Destination::route(Target& target, std::span<const Vector> columns, Rows rows) {
  if (!target.finder) return target.writer ? pieces_.push_back({&target, rows}) : leave(rows);
  const PartitionKeyData& key = *target.table->rd_partkey;
  const std::span keys(arena_.array<Vector>(key.partnatts), key.partnatts);
  for (int i = 0; i < key.partnatts; ++i) keys[i] = gather(columns[target.sources[key.partattrs[i] - 1]], rows, arena_);
  const auto send = [&](int index, Rows some) {
    if (index == PartitionFinder::kNone) return leave(some);
    if (target.children[index] != nullptr || some[0] == 0) return route(child_of(target, index), columns, some);
    window_rows_ = std::min<uint32_t>(window_rows_, some[0]);
  };
  const std::span<const int> found = target.finder->find(keys, arena_);
  const auto [least, greatest] = std::ranges::minmax(found);
  if (least == greatest) return send(least, rows);

  const std::span ends(arena_.filled<uint16_t>(greatest - least + 1, 0), greatest - least + 1);
  for (const int index : found) ++ends[index - least];
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), 0);
  auto* positions = arena_.array<uint16_t>(rows.size);
  for (uint32_t i = 0; i < rows.size; ++i) positions[ends[found[i] - least]++] = rows[i];
  uint32_t begin = 0;
  for (int index = least; index <= greatest; begin = ends[index++ - least]) {
    if (const uint32_t end = ends[index - least]; begin < end) send(index, {positions + begin, end - begin});
  }
}

void Destination::start(std::span<const Vector> columns, uint32_t rows) {
  columns_ = columns;
  rows_ = rows;
  window_start_ = window_rows_ = 0;
}

void Destination::open_window(uint32_t first) {
  const TableWriter* only = targets_[0]->writer.get();
  window_start_ = first;
  window_rows_ = only != nullptr && only->takes_any_length() ? rows_ - first : std::min(rows_ - first, kBatchRows);
  std::span<const Vector> columns;
  for (uint32_t routed = 0; routed != window_rows_;) {
    routed = window_rows_;
    arena_.reset();
    pieces_.clear();
    is_left_ = arena_.filled<uint8_t>(routed, 0);
    columns = slice_all(columns_, first, routed, arena_);
    route(*targets_[0], columns, Rows::all(routed));
  }
  for (const Piece& piece : pieces_) start_piece(piece, columns);
  places_ = nullptr;
  if (std::ranges::none_of(pieces_, &TableWriter::has_work_for_each_row, &Piece::writer)) return;
  places_ = arena_.array<Place>(window_rows_);
  for (const Piece& piece : pieces_) {
    for (uint32_t i = 0; i < piece.rows.size; ++i) places_[piece.rows[i]] = {&piece.writer(), i};
  }
}

// The next three are server-style.
uint32_t Destination::add_rows(uint32_t first, uint32_t end, const Watcher& watcher) {
  const bool is_upsert = options_.conflicts.action != ONCONFLICT_NONE;
  const uint32 token = is_upsert ? SpeculativeInsertionLockAcquire(GetCurrentTransactionId()) : 0;
  uint32_t row = first;
  for (; row < end; ++row) {
    if (watcher) watcher(window_start_ + row);
    const TableWriter::Outcome outcome = places_[row].writer->add(places_[row].row, token);
    if (outcome == TableWriter::Outcome::kLeft) break;
    rows_inserted_ += outcome == TableWriter::Outcome::kAdded ? 1 : 0;
  }
  if (is_upsert) SpeculativeInsertionLockRelease(GetCurrentTransactionId());
  return row;
}

void Destination::append_rows(uint32_t first, uint32_t end) {
  for (const auto& [target, rows] : pieces_) {
    const auto place_of = [&](uint32_t row) -> uint32_t {
      return rows.is_all() ? row : std::lower_bound(rows.positions, rows.positions + rows.size, row) - rows.positions;
    };
    if (const uint32_t count = place_of(end) - place_of(first); count > 0)
      target->writer->append(place_of(first), count);
  }
  rows_inserted_ += end - first;
}

uint32_t Destination::insert_run(uint32_t first, const Watcher& watcher) {
  uint32_t end = std::find(is_left_ + first, is_left_ + window_rows_, 1) - is_left_;
  if (end == first) return end;
  if (places_ != nullptr) end = add_rows(first, end, watcher);
  if (places_ == nullptr) append_rows(first, end);
  for (const Piece& piece : pieces_) piece.writer().finish_run();
  for (const Piece& piece : pieces_) access::enforce_load_memory(piece.writer().table());
  return end;
}

uint32_t Destination::insert_from(uint32_t first, const Watcher& watcher) {
  const WritingExecutor::Scope scope(executor_);
  while (first < rows_) {
    if (first >= window_start_ + window_rows_) open_window(first);
    first = window_start_ + pg_call([&] { return insert_run(first - window_start_, watcher); });
    if (first < window_start_ + window_rows_) break;
  }
  return first;
}

void Destination::close() {
  pg_call([this] {
    for (const auto& target : targets_) {
      if (target->writer) target->writer->close();
      if (target->table != nullptr && target->table != root_) table_close(target->table, NoLock);
    }
  });
  targets_.clear();
  executor_.close();
}

}  // namespace colonnade::exec
