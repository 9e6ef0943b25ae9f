#include <functional>
#include <numeric>

#include "exec/aggregate/aggregate_function.h"
#include "exec/aggregate/functions/value_per_group.h"

extern "C" {
#include "utils/fmgroids.h"
}

namespace colonnade::exec {
namespace {

template <class Combine, int64_t kNeutral>
class Bits final : public ValuePerGroup<int64_t> {
 public:
  Bits() : ValuePerGroup(kNeutral) {}

  void add(const Vector& values, Groups groups, Arena& /*arena*/) override {
    marks_.mark(groups);
    int64_t* __restrict bits = values_.data();
    if (groups.single) {
      bits[groups[0]] = std::accumulate(values.words, values.words + groups.size, bits[groups[0]], Combine{});
      return;
    }
    for (uint32_t row = 0; row < groups.size; ++row)
      bits[groups[row]] = Combine{}(bits[groups[row]], values.words[row]);
  }

  Vector states(std::span<const uint32_t> groups, Arena& arena) override {
    Vector bits = Vector::of_words(pick(values_.data(), groups.data(), groups.size(), arena), groups.size());
    bits.nulls = marks_.unmarked(groups, arena);
    return bits;
  }
};

}  // namespace

std::optional<AggregateFunction> find_bit_aggregate(const AggregateCall& call) {
  constexpr auto kDistinct = AggregateFunction::Distinct::kMakesNoDifference;
  // clang-format off
  switch (call.transition_function) {
    case F_INT2AND: case F_INT4AND: case F_INT8AND: return {{start_plain<make_accumulator<Bits<std::bit_and<>, -1>>>, kDistinct}};
    case F_INT2OR: case F_INT4OR: case F_INT8OR: return {{start_plain<make_accumulator<Bits<std::bit_or<>, 0>>>, kDistinct}};
    default: return std::nullopt;
  }
  // clang-format on
}

}  // namespace colonnade::exec
