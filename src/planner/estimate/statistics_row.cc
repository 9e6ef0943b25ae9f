#include "planner/estimate/statistics_row.h"

#include <algorithm>

#include "pg/memory.h"

extern "C" {
#include "access/htup_details.h"
#include "access/table.h"
#include "utils/array.h"
#include "utils/rel.h"
}

namespace colonnade::planner {

HeapTuple row_of_statistics(const VacAttrStats& statistics) {
  Datum values[Natts_pg_statistic] = {};
  bool nulls[Natts_pg_statistic] = {};
  const auto set = [&](int column, Datum value) { values[column - 1] = value; };
  const auto set_array = [&](int column, ArrayType* array) {
    set(column, PointerGetDatum(array));
    nulls[column - 1] = array == nullptr;
  };
  set(Anum_pg_statistic_stanullfrac, Float4GetDatum(statistics.stanullfrac));
  set(Anum_pg_statistic_stawidth, Int32GetDatum(statistics.stawidth));
  set(Anum_pg_statistic_stadistinct, Float4GetDatum(statistics.stadistinct));
  for (int slot = 0; slot < STATISTIC_NUM_SLOTS; ++slot) {
    set(Anum_pg_statistic_stakind1 + slot, Int16GetDatum(statistics.stakind[slot]));
    set(Anum_pg_statistic_staop1 + slot, ObjectIdGetDatum(statistics.staop[slot]));
    set(Anum_pg_statistic_stacoll1 + slot, ObjectIdGetDatum(statistics.stacoll[slot]));
    const int count = statistics.numnumbers[slot];
    auto* numbers = pg::make_zeroed<Datum>(count);
    std::ranges::transform(std::span(statistics.stanumbers[slot], count), numbers, Float4GetDatum);
    set_array(Anum_pg_statistic_stanumbers1 + slot,
              count == 0 ? nullptr : construct_array_builtin(numbers, count, FLOAT4OID));
    set_array(
        Anum_pg_statistic_stavalues1 + slot,
        statistics.numvalues[slot] == 0
            ? nullptr
            : construct_array(statistics.stavalues[slot], statistics.numvalues[slot], statistics.statypid[slot],
                              statistics.statyplen[slot], statistics.statypbyval[slot], statistics.statypalign[slot]));
  }
  Relation catalog = table_open(StatisticRelationId, AccessShareLock);
  HeapTuple row = heap_form_tuple(RelationGetDescr(catalog), values, nulls);
  table_close(catalog, AccessShareLock);
  return row;
}

}  // namespace colonnade::planner
