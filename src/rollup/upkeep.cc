#include "rollup/upkeep.h"

#include "admin/targets.h"
#include "codec/row_masks.h"
#include "mvcc/vacuum_request.h"
#include "mvcc/window.h"
#include "pg/index_kind.h"
#include "pg/table_kind.h"
#include "rollup/builder.h"

extern "C" {
#include "access/heapam.h"
#include "access/xact.h"
#include "commands/vacuum.h"
#include "storage/procarray.h"
#include "utils/timestamp.h"
}

namespace colonnade::rollup {
namespace {

using storage::GroupEntry;

constexpr uint32_t kLeastGroupRows = 256;
// A load sums up so many rows, and then more until that has taken such a share of its own time. Autovacuum does the
// rest.
constexpr uint64_t kRowsOfAnyLoad = 1'000'000;
constexpr double kShareOfLoad = 0.25;

// Any choice of rows is right. Those that nobody has deleted or updated are the likeliest to be visible.
class LiveJudge final : public mvcc::Judge {
 public:
  mvcc::Verdict judge(HeapTuple header, Buffer buffer, bool values_in_group) override {
    TransactionId dead_after = InvalidTransactionId;
    const HTSV_Result state = HeapTupleSatisfiesVacuumHorizon(header, buffer, &dead_after);
    return values_in_group && (state == HEAPTUPLE_LIVE || state == HEAPTUPLE_INSERT_IN_PROGRESS) ? mvcc::kTake
                                                                                                 : mvcc::kLeaveOut;
  }
};

// A group, as its partial should be now.
struct Survey {
  Entry entry;
  std::span<codec::RowMask> rows;

  Survey(Relation table, const GroupEntry& group, const Definition& definition) {
    const uint32_t vectors = codec::divide_up(group.shape.rows, codec::kVectorRows);
    rows = {pg::make_zeroed<codec::RowMask>(vectors), vectors};
    LiveJudge judge;
    mvcc::WindowReader windows(table, judge, mvcc::WindowReader::Detail::kValues);
    for (storage::RowRange left = group.range(); !left.empty();) {
      const mvcc::Window& window = windows.read(left);
      left.begin = window.plain_vectors > 0 ? window.plain_end : window.rows.end;
      if (!window.has_group || window.group != group.shape) continue;
      codec::unite(rows[window.vector], window.unlisted);
      std::ranges::fill(rows.subspan(window.vector + 1, window.plain_vectors),
                        codec::RowMask::of_range(0, codec::kVectorRows));
    }
    codec::trim(rows.back(), group.shape.rows - (vectors - 1) * codec::kVectorRows);
    entry = {group.shape.base, windows.groups().open(table, group.shape).serial(), group.shape.rows,
             definition.fingerprint};
    windows.release();
    for (const codec::RowMask& mask : rows) entry.rows_in_cells += codec::count_rows(mask);
  }

  bool is_met_by(const Entry& stored) const {
    return stored.serial == entry.serial && stored.fingerprint == entry.fingerprint &&
           stored.rows_in_cells == entry.rows_in_cells;
  }
};

// Runs `work` for each group in memory of its own.
template <class Work>
void for_each_group(std::span<const GroupEntry> groups, Work work) {
  MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext, "colonnade rollup", ALLOCSET_DEFAULT_SIZES);
  for (const GroupEntry& group : groups) {
    if (!group.is_group() || group.shape.rows < kLeastGroupRows) continue;
    MemoryContext caller = MemoryContextSwitchTo(memory);
    work(group);
    MemoryContextSwitchTo(caller);
    MemoryContextReset(memory);
  }
  MemoryContextDelete(memory);
}

bool is_being_loaded(const GroupEntry& group) {
  const TransactionId writer = HeapTupleHeaderGetRawXmin(group.header.get());
  return !group.header.frozen() && TransactionIdIsNormal(writer) && !TransactionIdIsCurrentTransactionId(writer) &&
         TransactionIdIsInProgress(writer);
}

bool is_whole(Relation index, const Entry& entry) {
  uint8_t first = 0;
  return entry.cells == 0 || read_partial(index, entry, 0, {&first, 1});
}

}  // namespace

void roll_up_new_groups(Relation table, std::span<const storage::RowNumber> groups) {
  // One statement may load many partitions.
  static TimestampTz start = 0;
  static uint64_t rows_done = 0;
  if (start < GetCurrentStatementStartTimestamp()) {
    start = GetCurrentTimestamp();
    rows_done = 0;
  }
  bool leaves_some = false;
  foreach_oid(id, pg::is_colonnade(table) ? RelationGetIndexList(table) : NIL) {
    Relation index = index_open(id, RowExclusiveLock);
    // The statement that ends here may be any that another role's function ran.
    const auto roll_up = [&] {
      const Definition definition = Definition::of(table, index);
      if (definition.keys == NIL) return;
      pg::Array<GroupEntry> entries;
      for (const storage::RowNumber first : groups)
        for_each_entry(table, storage::RowRange{first, first + 1},
                       [&](const GroupEntry& entry) { entries.push_back(entry); });
      for_each_group(entries, [&](const GroupEntry& group) {
        const TimestampTz now = GetCurrentTimestamp();
        leaves_some =
            leaves_some || (rows_done >= kRowsOfAnyLoad &&
                            double(now - start) > kShareOfLoad * double(start - GetCurrentStatementStartTimestamp()));
        if (leaves_some) return;
        const Survey survey(table, group, definition);
        build_partial(table, index, definition, group.shape, survey.rows, survey.entry);
        rows_done += group.shape.rows;
      });
    };
    if (pg::is_rollup(index) && index->rd_index->indisready) admin::run_as_owner(table, roll_up);
    index_close(index, RowExclusiveLock);
  }
  if (leaves_some) mvcc::request_vacuum(table);
}

// A running load makes its own partials. Its groups are found first, so that none of those counts as lost.
IndexBulkDeleteResult refresh(Relation table, Relation index, BufferAccessStrategy ring) {
  const Definition definition = Definition::of(table, index);
  const storage::RowNumber end = storage::end_row(table);
  pg::Array<storage::RowRange> loading;
  loading.push_back({end, storage::kRowLimit});
  pg::Array<GroupEntry> groups;
  for (const GroupEntry& group : storage::list_entries(table, definition.keys != NIL ? end : storage::kFirstRow))
    is_being_loaded(group) ? loading.push_back(group.range()) : groups.push_back(group);

  const pg::Array<Entry> stored = list_partials(index);
  auto* is_current = pg::make_zeroed<bool>(stored.size());
  pg::Array<GroupEntry> outdated;
  for_each_group(groups, [&](const GroupEntry& group) {
    const Survey survey(table, group, definition);
    const auto own = std::ranges::equal_range(stored, group.shape.base, {}, &Entry::base);
    const Entry* found = std::ranges::find_if(
        own, [&](const Entry& entry) { return survey.is_met_by(entry) && is_whole(index, entry); });
    found != own.end() ? void(is_current[found - stored.begin()] = true) : outdated.push_back(group);
  });
  const auto remove_outdated = [&](storage::RowRange rows) {
    for (const Entry* entry = std::ranges::lower_bound(stored, rows.begin, {}, &Entry::base);
         entry != stored.end() && entry->base < rows.end; ++entry) {
      const bool is_loading =
          std::ranges::any_of(loading, [&](storage::RowRange load) { return load.contains(entry->base); });
      if (!is_loading && !std::exchange(is_current[entry - stored.begin()], true)) remove_partial(index, *entry);
    }
  };
  for_each_group(outdated, [&](const GroupEntry& group) {
    vacuum_delay_point(false);
    const Survey survey(table, group, definition);
    build_partial(table, index, definition, group.shape, survey.rows, survey.entry);
    remove_outdated({group.shape.base, group.shape.base + 1});
  });
  remove_outdated(storage::kAllRows);

  IndexBulkDeleteResult result{.pages_free = sweep_pages(index, loading, ring)};
  result.num_pages = RelationGetNumberOfBlocks(index);
  for (const Entry& entry : list_partials(index)) result.num_index_tuples += entry.cells;
  return result;
}

}  // namespace colonnade::rollup
