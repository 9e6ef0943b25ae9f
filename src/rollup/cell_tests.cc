#include "rollup/cell_tests.h"

#include "pg/boundary.h"
#include "rollup/part_sums.h"
#include "vector/keys/key_index.h"

extern "C" {
#include "catalog/pg_type_d.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
}

namespace colonnade::rollup {
namespace {

// Null for a fixed offset. Server-style.
const pg_tz* zone_named(const char* name) {
  if (*name == 0) return session_timezone;
  int offset = 0;
  pg_tz* zone = nullptr;
  return DecodeTimezoneName(name, &offset, &zone) == TZNAME_FIXED_OFFSET ? nullptr : zone;
}

bool changes_offset(const pg_tz* zone, pg_time_t first, pg_time_t last) {
  long before = 0;
  long after = 0;
  int was_summer = 0;
  int is_summer = 0;
  pg_time_t boundary = 0;
  const int found = pg_next_dst_boundary(&first, &before, &was_summer, &boundary, &after, &is_summer, zone);
  return found < 0 || (found > 0 && boundary <= last);
}

}  // namespace

CellBatch& CellBatch::open(uint32_t piece, Arena& arena, int column, int part) {
  piece_ = piece;
  replaced_ = {column, part};
  start(std::min(kBatchRows, partial_.entry().cells - piece * kBatchRows), arena);
  return *this;
}

Vector CellBatch::fetch(int index, Rows rows, Arena& arena) {
  if (!rows.is_all()) return gather(column(index), rows, arena);
  const int part = index == replaced_.first ? replaced_.second : parts_[index];
  return part == kNull ? all_null(types_[index], size(), arena) : partial_.values(part, types_[index], piece_, arena);
}

CellTests::CellTests(exec::Driver& driver, std::span<const Witness> witnesses, std::span<Expr* const> expressions,
                     std::span<const bool> is_policy)
    : driver_(driver), is_policy_(is_policy) {
  for (size_t i = 0; i < witnesses.size(); ++i) {
    const Oid type = TupleDescAttr(driver.node().ss_ScanTupleSlot->tts_tupleDescriptor, witnesses[i].column)->atttypid;
    tests_.push_back(
        {witnesses[i], driver.compiler().compile(expressions[i]), pg_call([type] { return getBaseType(type); })});
  }
}

// A local time is within a day of the instant that it stands for.
bool CellTests::has_transition(Test& test, int64_t least, int64_t greatest) {
  if (!test.zones) {
    test.zones.emplace();
    for (const String* name : exec::items<String>(test.witness.zones.names)) {
      if (const pg_tz* zone = pg_call([name] { return zone_named(name->sval); })) test.zones->push_back(zone);
    }
  }
  constexpr int64_t kEpoch = int64_t{POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE} * SECS_PER_DAY;
  const auto seconds = [&](int64_t time) {
    return kEpoch + (test.column_type == DATEOID ? time * SECS_PER_DAY : time / USECS_PER_SEC);
  };
  const int64_t margin = test.witness.zones.takes_local_time ? 2 * SECS_PER_DAY : least < 0 ? 1 : 0;
  return std::ranges::any_of(*test.zones, [&](const pg_tz* zone) {
    return changes_offset(zone, seconds(least) - margin, seconds(greatest) + (margin > 1 ? margin : 0));
  });
}

void CellTests::apply(Test& test, CellBatch& cells, uint32_t piece, Rows rows, std::span<uint8_t> flags) {
  if (rows.size == 0) return;
  std::array<Vector, 2> times;
  std::array<Vector, 2> steps;
  for (const int end : {0, 1}) {
    Selection selection;
    const int column = test.witness.column;
    Batch& ends =
        selection.of(cells.open(piece, arena_, column, end == 0 ? test.witness.least : test.witness.greatest), rows);
    times[end] = ends.column(column);
    steps[end] = copy_of(test.expression->evaluate(ends), arena_);
  }
  const bool has_words = steps[0].has_words() && steps[1].has_words() && steps[0].scale == steps[1].scale;
  for (uint32_t i = 0; i < rows.size; ++i) {
    if (times[0].is_null(i) || times[0].words[i] == times[1].words[i]) continue;
    const bool agrees =
        has_words && (steps[0].is_null(i) ? steps[1].is_null(i) : steps[0].words[i] == steps[1].words[i]);
    if (!agrees || has_transition(test, times[0].words[i], times[1].words[i])) flags[rows[i]] = 1;
  }
}

// What the scan reads must not show how the times of hidden rows compare with the user's values.
void CellTests::flag_split_cells(CellBatch& cells, uint32_t piece, std::span<uint8_t> flags) {
  arena_.reset();
  const auto unflagged = [&] { return rows_not_null(flags.data(), flags.size(), arena_); };
  for (Test& test : tests_) {
    if (test.witness.is_policys) apply(test, cells, piece, unflagged(), flags);
  }
  Rows shown = unflagged();
  for (size_t policy = 0; policy < is_policy_.size() && shown.size > 0 && !tests_.empty(); ++policy) {
    if (!is_policy_[policy]) continue;
    Selection selection;
    const Vector passes =
        driver_.filter().conditions()[policy].expression->evaluate(selection.of(cells.open(piece, arena_), shown));
    shown = compose(shown, true_rows(passes, arena_), arena_);
  }
  for (Test& test : tests_) {
    if (!test.witness.is_policys) apply(test, cells, piece, shown, flags);
  }
}

std::vector<uint32_t> CellTests::number_twins(CellBatch& cells, uint32_t count, std::vector<exec::Expression*> keys) {
  std::ranges::transform(tests_, std::back_inserter(keys), &Test::expression);
  std::vector<uint32_t> numbers(is_policy_.empty() ? count : 0);
  if (keys.empty()) return numbers;
  std::vector<Equality> equalities;
  equalities.reserve(keys.size());
  for (const exec::Expression* key : keys) equalities.push_back(equality_of_keys(key->type()));
  KeyIndex index(std::move(equalities), kMostPartialBytes);
  std::vector<Vector> values(keys.size());
  for (uint32_t first = 0; first < numbers.size(); first += kBatchRows) {
    arena_.reset();
    Batch& batch = cells.open(first / kBatchRows, arena_);
    std::ranges::transform(keys, values.begin(),
                           [&](exec::Expression* key) { return expand(key->evaluate(batch), key->type(), arena_); });
    std::copy_n(index.insert(values, arena_), batch.size(), &numbers[first]);
  }
  return numbers;
}

}  // namespace colonnade::rollup
