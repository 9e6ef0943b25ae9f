#include "interchange/wrapper/sampling.h"

#include "interchange/scan/file_rows.h"
#include "interchange/wrapper/table_options.h"
#include "vector/row_selection.h"

extern "C" {
#include "common/pg_prng.h"
#include "executor/executor.h"
}

namespace colonnade::interchange {
namespace {

// Rows are drawn from row groups that hold about this many together.
constexpr double kMostRowsRead = 30'000'000;

// Takes an even share of the groups whose sizes are known, and says to skip the others.
struct GroupChoice {
  bool operator()(EncodedBatch& /*stretch*/, uint32_t /*vectors*/, uint32_t rows) {
    if (rows == 0) return false;
    owed += share;
    const bool is_taken = owed >= 1;
    owed -= is_taken ? 1 : 0;
    rows_skipped += is_taken ? 0 : rows;
    return !is_taken;
  }

  double share;
  double owed = share > 0 ? 1 - share : 0;
  double rows_skipped = 0;
};

// Without reading a value.
double count_rows(FileSource& source, GroupChoice& choice) {
  double rows = 0;
  for (const ScanSource::StretchTest test = std::ref(choice); const ScannedBatch* scanned = source.next(test);)
    rows += scanned->visible_count;
  source.end();
  return rows;
}

}  // namespace

int sample_rows(Relation table, int message_level, HeapTuple* rows, int most_rows, double* total_rows,
                double* dead_rows) {
  std::vector<int> used;
  for (int column = 0; column < RelationGetNumberOfAttributes(table); ++column) {
    if (!TupleDescAttr(RelationGetDescr(table), column)->attisdropped) used.push_back(column);
  }
  FileRows files(target_of_table(RelationGetRelid(table), table->rd_rel->relowner), columns_of_table(table, used));
  GroupChoice none{0};
  double left = count_rows(files.source(), none);
  *total_rows = left + none.rows_skipped;
  *dead_rows = 0;
  const GroupChoice some{std::min(1.0, kMostRowsRead / std::max(none.rows_skipped, 1.0))};
  GroupChoice counted = some;
  left = some.share < 1 ? count_rows(files.source(), counted) : *total_rows;

  TupleTableSlot* slot = pg_call([table] { return MakeSingleTupleTableSlot(RelationGetDescr(table), &TTSOpsVirtual); });
  int count = 0;
  for (const ScanSource::StretchTest test = some; const ScannedBatch* scanned = files.source().next(test);) {
    Batch& batch = *scanned->batch;
    const Rows drawn = rows_where(batch.size(), batch.arena(), [&, wanted = most_rows - count](uint32_t row) mutable {
      const bool is_drawn = (scanned->visible.words[row / 64] >> row % 64 & 1) != 0 &&
                            pg_prng_double(&pg_global_prng_state) * std::max(left--, 1.0) < wanted;
      wanted -= is_drawn ? 1 : 0;
      return is_drawn;
    });
    Selection selection;
    Batch& sample = selection.of(batch, drawn.size > 0 ? drawn : Rows::all(batch.size()));
    for (uint32_t row = 0; row < drawn.size; ++row) {
      files.fill(sample, row, slot);
      rows[count++] = pg_call([slot] { return ExecCopySlotHeapTuple(slot); });
    }
  }
  pg_call([&] {
    ExecDropSingleTupleTableSlot(slot);
    ereport(message_level, errmsg("\"%s\": the files have %.0f rows; %d rows in sample", RelationGetRelationName(table),
                                  *total_rows, count));
  });
  return count;
}

}  // namespace colonnade::interchange
