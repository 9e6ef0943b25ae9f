// Percentiles with constant fractions, and modes.

#include <cmath>

#include "exec/aggregate/aggregate_function.h"

extern "C" {
#include "catalog/pg_type_d.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
}

namespace colonnade::exec {
namespace {

// The values of a call's one direct argument.
struct Fractions {
  ArrayType* array = nullptr;  // Null for a single one.
  Datum* values = nullptr;
  bool* nulls = nullptr;
  int count = 1;

  bool is_null(int index) const { return nulls != nullptr && nulls[index]; }
  double operator[](int index) const { return DatumGetFloat8(values[index]); }

  // Empty unless they are constant and valid. Server-style.
  static std::optional<Fractions> of(const Aggref* call) {
    Node* argument = items<Node>(call->aggdirectargs)[0];
    if (!IsA(argument, Const) || castNode(Const, argument)->constisnull) return std::nullopt;
    Fractions fractions{.values = &castNode(Const, argument)->constvalue};
    if (!castNode(Const, argument)->constbyval) {
      fractions.array = DatumGetArrayTypeP(*fractions.values);
      deconstruct_array_builtin(fractions.array, FLOAT8OID, &fractions.values, &fractions.nulls, &fractions.count);
    }
    for (int i = 0; i < fractions.count; ++i) {
      if (!fractions.is_null(i) && !(fractions[i] >= 0 && fractions[i] <= 1)) return std::nullopt;
    }
    return fractions.count > 0 ? std::optional(fractions) : std::nullopt;
  }
};

class Percentiles final : public Reducer {
 public:
  explicit Percentiles(const AggregateCall& call)
      : fractions_(*pg_call([&] { return Fractions::of(call.node); })),
        is_continuous_(call.final_function == F_PERCENTILE_CONT_FLOAT8_FINAL ||
                       call.final_function == F_PERCENTILE_CONT_FLOAT8_MULTI_FINAL),
        value_oid_(type_of(call.argument)),
        type_(ValueType::of(value_oid_)),
        results_(fractions_.count) {
    pg_call([this] { get_typlenbyvalalign(value_oid_, &length_, &by_value_, &alignment_); });
  }

  bool selects() const override { return true; }

  void list_places(uint64_t rows, std::vector<uint64_t>& places) const override {
    for (int i = 0; i < fractions_.count; ++i) {
      if (fractions_.is_null(i)) continue;
      places.push_back(static_cast<uint64_t>(std::floor(place_of(i, rows))));
      places.push_back(static_cast<uint64_t>(std::ceil(place_of(i, rows))));
    }
  }

  void load(Batch& batch, const uint8_t* /*repeats*/) override { loaded_ = batch.column(0); }

  void add(uint32_t begin, uint32_t end) override {
    for (uint32_t row = begin; row < end; ++row) values_.push_back(to_datum(loaded_, row, type_, arena_));
  }

  NullableDatum finish(uint64_t rows) override {
    if (rows == 0) return {0, true};
    places_.clear();
    list_places(rows, places_);
    std::ranges::sort(places_);
    places_.erase(std::ranges::unique(places_).begin(), places_.end());
    for (int i = 0; i < fractions_.count; ++i) results_[i] = fractions_.is_null(i) ? 0 : value_at(place_of(i, rows));
    if (fractions_.array == nullptr) return {results_[0]};
    array_ =
        construct_md_array(results_.data(), fractions_.nulls, ARR_NDIM(fractions_.array), ARR_DIMS(fractions_.array),
                           ARR_LBOUND(fractions_.array), value_oid_, length_, by_value_, alignment_);
    return {PointerGetDatum(array_)};
  }

  void restart() override {
    values_.clear();
    arena_.reset();
    if (array_ != nullptr) pfree(std::exchange(array_, nullptr));
  }

 private:
  double place_of(int index, uint64_t rows) const {
    const auto size = static_cast<double>(rows);
    return is_continuous_ ? fractions_[index] * (size - 1) : std::max(std::ceil(fractions_[index] * size), 1.0) - 1;
  }

  Datum value_at(double place) const {
    const size_t index = std::ranges::lower_bound(places_, static_cast<uint64_t>(place)) - places_.begin();
    if (place == std::floor(place)) return values_[index];
    const double before = DatumGetFloat8(values_[index]);
    return Float8GetDatum(before + (place - std::floor(place)) * (DatumGetFloat8(values_[index + 1]) - before));
  }

  Fractions fractions_;
  bool is_continuous_;
  Oid value_oid_;
  ValueType type_;
  int16 length_ = 0;
  bool by_value_ = false;
  char alignment_ = 0;

  Vector loaded_;
  std::vector<Datum> values_;  // In the present group's places.
  std::vector<uint64_t> places_;
  std::vector<Datum> results_;
  ArrayType* array_ = nullptr;
  Arena arena_;
};

// Of values that are equally common, the one that sorts first.
class Mode final : public Reducer {
 public:
  explicit Mode(const AggregateCall& call) : type_(call.result_type) {}

  bool wants_repeats() const override { return true; }

  void load(Batch& batch, const uint8_t* repeats) override {
    loaded_ = batch.column(0);
    repeats_ = repeats;
  }

  void add(uint32_t begin, uint32_t end) override {
    uint32_t best_row = end;
    for (uint32_t row = begin; row < end; ++row) {
      length_ = repeats_[row] != 0 ? length_ + 1 : 1;
      if (length_ <= best_length_) continue;
      best_length_ = length_;
      best_row = row;
    }
    if (best_row == end) return;
    arena_.reset();
    best_ = to_datum(loaded_, best_row, type_, arena_);
  }

  NullableDatum finish(uint64_t rows) override { return {best_, rows == 0}; }
  void restart() override { best_length_ = 0; }

 private:
  ValueType type_;
  Vector loaded_;
  const uint8_t* repeats_ = nullptr;
  uint64_t length_ = 0;
  uint64_t best_length_ = 0;
  Datum best_ = 0;
  Arena arena_;
};

template <class Statistic>
AggregateResult start(const AggregateCall& call, Accumulators& accumulators) {
  Reduction reduction = reduction_for(call, std::make_unique<Statistic>(call));
  reduction.drops_nulls = true;
  return accumulators.reduce(std::move(reduction));
}

}  // namespace

std::optional<AggregateFunction> find_order_statistic(const AggregateCall& call) {
  constexpr auto kRows = AggregateFunction::Keeps::kRows;
  switch (call.final_function) {
    case F_MODE_FINAL: return {{.start = start<Mode>, .keeps = kRows}};
    case F_PERCENTILE_DISC_FINAL:
    case F_PERCENTILE_DISC_MULTI_FINAL:
    case F_PERCENTILE_CONT_FLOAT8_FINAL:
    case F_PERCENTILE_CONT_FLOAT8_MULTI_FINAL:
      if (!Fractions::of(call.node)) return std::nullopt;
      return {{.start = start<Percentiles>, .keeps = kRows}};
    default: return std::nullopt;
  }
}

}  // namespace colonnade::exec
