// array_agg of values that are not arrays themselves.

#include "exec/aggregate/aggregate_function.h"

extern "C" {
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
}

namespace colonnade::exec {
namespace {

class ArrayMaker final : public Reducer {
 public:
  explicit ArrayMaker(const AggregateCall& call)
      : element_oid_(type_of(call.argument)), type_(ValueType::of(element_oid_)) {
    pg_call([this] { get_typlenbyvalalign(element_oid_, &length_, &by_value_, &alignment_); });
  }

  void load(Batch& batch, const uint8_t* /*repeats*/) override {
    loaded_ = expand(batch.column(0), type_, batch.arena());
  }

  void add(uint32_t begin, uint32_t end) override {
    if (elements_.bytes() + arena_.bytes() > MaxAllocSize)
      ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED), errmsg("the result of array_agg is too large"));
    Datum* elements = elements_.extend(end - begin);
    bool* nulls = nulls_.extend(end - begin);
    if (type_.physical == PhysicalType::kWord && loaded_.nulls == nullptr) {
      std::copy(loaded_.words + begin, loaded_.words + end, elements);
      std::fill_n(nulls, end - begin, false);
      return;
    }
    for (uint32_t row = begin; row < end; ++row) {
      *nulls++ = loaded_.is_null(row);
      *elements++ = loaded_.is_null(row) ? 0 : to_datum(loaded_, row, type_, arena_);
    }
  }

  NullableDatum finish(uint64_t /*rows*/) override {
    if (elements_.empty()) return {0, true};
    auto size = static_cast<int>(elements_.size());
    int first_subscript = 1;
    array_ = construct_md_array(elements_.data(), nulls_.data(), 1, &size, &first_subscript, element_oid_, length_,
                                by_value_, alignment_);
    return {PointerGetDatum(array_)};
  }

  void restart() override {
    elements_.clear();
    nulls_.clear();
    arena_.reset();
    if (array_ != nullptr) pfree(std::exchange(array_, nullptr));
  }

 private:
  Oid element_oid_;
  ValueType type_;
  int16 length_ = 0;
  bool by_value_ = false;
  char alignment_ = 0;

  Vector loaded_;
  GrowingArray<Datum> elements_;
  GrowingArray<bool> nulls_;
  Arena arena_;
  ArrayType* array_ = nullptr;
};

AggregateResult start(const AggregateCall& call, Accumulators& accumulators) {
  return accumulators.reduce(reduction_for(call, std::make_unique<ArrayMaker>(call)));
}

}  // namespace

std::optional<AggregateFunction> find_array_aggregate(const AggregateCall& call) {
  if (call.transition_function != F_ARRAY_AGG_TRANSFN) return std::nullopt;
  return {{.start = start, .hazard = Hazard::kHugeValues, .keeps = AggregateFunction::Keeps::kRows}};
}

}  // namespace colonnade::exec
