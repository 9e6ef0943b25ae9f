// Percentiles and modes. A group's values are selected from or sorted in memory if they fit, and otherwise go through
// PostgreSQL's sort.
#include <cmath>

#include "exec/aggregate/accumulator_set.h"
#include "exec/aggregate/functions/collection.h"
#include "exec/spill/chunk.h"
#include "vector/sort/radix_sort.h"

extern "C" {
#include "nodes/parsenodes.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/sortsupport.h"
#include "utils/tuplesort.h"
}

namespace colonnade::exec {
namespace {

Oid sort_operator_of(const Aggref* call) { return items<SortGroupClause>(call->aggorder)[0]->sortop; }

// NaN unless it is a constant.
double fraction_of(const Aggref* call) {
  Node* fraction = items<Node>(call->aggdirectargs)[0];
  const bool is_known = IsA(fraction, Const) && !castNode(Const, fraction)->constisnull;
  return is_known ? DatumGetFloat8(castNode(Const, fraction)->constvalue) : NAN;
}

class OrderStatistic {
 public:
  OrderStatistic(const AggregateCall& call, Collection& collection)
      : call_(call),
        collation_(pg_call([&] { return exprCollation(as_node(call.argument)); })),
        fraction_(is_mode() ? 0 : fraction_of(call.node)),
        collection_(collection),
        ordering_(sort_operator_of(call.node), collation_, call.result_type) {}

  Vector of(std::span<const uint32_t> groups, Arena& arena) {
    VectorBuilder results(call_.result_type, groups.size(), arena);
    const Vector states = collection_.has_spilled() ? Vector{} : collection_.states(groups, arena);
    for (size_t i = 0; i < groups.size(); ++i, scratch_.reset()) {
      ReadyBatch batch;
      if (collection_.has_spilled()) {
        append_for_spilled(groups[i], results);
      } else if (states.is_null(i)) {
        pg_call([&] { results.append(0, true); });
      } else {
        const Datum result = of_values(read_chunk(states.bytes[i], batch, scratch_).column(0));
        pg_call([&] { results.append(result, false); });
      }
    }
    return results.finish();
  }

 private:
  bool is_mode() const { return call_.final_function == F_MODE_FINAL; }

  // `value_at(place)` is called with ascending places.
  template <class ValueAt>
  Datum percentile(uint64_t count, ValueAt value_at) const {
    const auto size = static_cast<double>(count);
    if (call_.final_function == F_PERCENTILE_DISC_FINAL)
      return value_at(std::max(std::ceil(fraction_ * size), 1.0) - 1);
    const double place = fraction_ * (size - 1);
    const double before = DatumGetFloat8(value_at(std::floor(place)));
    if (place == std::floor(place)) return Float8GetDatum(before);
    return Float8GetDatum(before + (place - std::floor(place)) * (DatumGetFloat8(value_at(std::ceil(place))) - before));
  }

  Datum of_values(const Vector& values) {
    const auto datum_of = [&](uint32_t row) { return to_datum(values, row, call_.result_type, scratch_); };
    if (is_mode()) return datum_of(commonest_row(values));
    return percentile(values.size, [&](double place) {
      return datum_of(row_in_place(values, ordering_, static_cast<uint32_t>(place), scratch_));
    });
  }

  // Of values that are equally common, the one that sorts first.
  uint32_t commonest_row(const Vector& values) {
    const SortColumn column{values, &ordering_};
    const auto [rows, repeats] = radix_sort({&column, 1}, 1, scratch_);
    uint32_t best_start = 0;
    uint32_t best_length = 0;
    for (uint32_t start = 0, place = 0; place < rows.size(); ++place) {
      if (repeats[place] == 0) start = place;
      if (place - start < best_length) continue;
      best_start = start;
      best_length = place - start + 1;
    }
    return rows[best_start];
  }

  void append_for_spilled(uint32_t group, VectorBuilder& results) {
    Tuplesortstate* sort = pg_call([this] {
      return tuplesort_begin_datum(call_.node->aggtype, sort_operator_of(call_.node), collation_, false, work_mem,
                                   nullptr, TUPLESORT_NONE);
    });
    uint64_t count = 0;
    for (BatchSource& values = collection_.spilled_values(); Batch* batch = values.next();) {
      const Datum* datums = to_datums(batch->column(0), call_.result_type, batch->arena());
      pg_call([&, groups = batch->column(1).words] {
        for (uint32_t row = 0; row < batch->size(); ++row) {
          if (groups[row] != group) continue;
          tuplesort_putdatum(sort, datums[row], false);
          ++count;
        }
      });
    }
    pg_call([&] {
      tuplesort_performsort(sort);
      context_.run([&] { results.append(count == 0 ? 0 : of_sorted(sort, count), count == 0); });
      tuplesort_end(sort);
    });
  }

  // Server-style.
  Datum of_sorted(Tuplesortstate* sort, uint64_t count) const {
    const auto next = [sort] {
      CHECK_FOR_INTERRUPTS();
      NullableDatum value{};
      tuplesort_getdatum(sort, true, false, &value.value, &value.isnull, nullptr);
      return value.value;
    };
    if (is_mode()) return commonest(count, next);
    int64_t taken = 0;
    return percentile(count, [&](double place) {
      tuplesort_skiptuples(sort, static_cast<int64_t>(place) - taken, true);
      taken = static_cast<int64_t>(place) + 1;
      return next();
    });
  }

  // Server-style.
  template <class Next>
  Datum commonest(uint64_t count, Next next) const {
    SortSupportData order{.ssup_cxt = CurrentMemoryContext, .ssup_collation = collation_};
    PrepareSortSupportFromOrderingOp(sort_operator_of(call_.node), &order);
    const auto replace = [type = call_.result_type](Datum& kept, Datum value) {
      if (!type.by_value() && kept != 0) pfree(DatumGetPointer(kept));
      kept = datumCopy(value, type.by_value(), type.length);
    };
    Datum best = 0;
    Datum current = 0;
    uint64_t best_length = 0;
    for (uint64_t length = 0; count > 0; --count) {
      const Datum value = next();
      if (length == 0 || order.comparator(current, value, &order) != 0) {
        replace(current, value);
        length = 0;
      }
      if (++length <= best_length) continue;
      best_length = length;
      replace(best, current);
    }
    return best;
  }

  AggregateCall call_;
  Oid collation_;
  double fraction_;
  Collection& collection_;
  Ordering ordering_;
  Arena scratch_;
  ScratchContext context_;
};

AggregateResult start(const AggregateCall& call, AccumulatorSet& accumulators) {
  auto& collection = static_cast<Collection&>(accumulators.accumulator(make_accumulator<Collection>, call.argument));
  return std::bind_front(&OrderStatistic::of, std::make_shared<OrderStatistic>(call, collection));
}

}  // namespace

std::optional<AggregateFunction> find_order_statistic(const AggregateCall& call) {
  const bool is_percentile =
      call.final_function == F_PERCENTILE_DISC_FINAL || call.final_function == F_PERCENTILE_CONT_FLOAT8_FINAL;
  const bool is_known =
      is_percentile ? fraction_of(call.node) >= 0 && fraction_of(call.node) <= 1 : call.final_function == F_MODE_FINAL;
  return is_known ? std::optional(AggregateFunction{.start = start, .keeps_all_values = true}) : std::nullopt;
}

}  // namespace colonnade::exec
