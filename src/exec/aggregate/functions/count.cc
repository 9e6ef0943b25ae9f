#include "exec/aggregate/aggregate_function.h"

extern "C" {
#include "utils/fmgroids.h"
}

namespace colonnade::exec {
namespace {

// Takes no memory until it counts something, which a count of NULLs often never does.
class Count final : public Accumulator {
 public:
  void grow(uint32_t groups) override { groups_ = groups; }
  void clear() override { counts_.clear(); }
  size_t bytes() const override { return counts_.bytes(); }

  void add(const Vector& /*values*/, Groups groups, Arena& /*arena*/) override {
    counts_.pad(groups_, 0);
    if (groups.single) {
      counts_[groups[0]] += groups.size;
    } else {
      add_to_groups(counts_, groups, [](uint32_t /*row*/) { return 1; });
    }
  }

  void merge(const Vector& states, Groups groups, Arena& /*arena*/) override {
    if (states.bounded && states.bounds.max == 0) return;
    counts_.pad(groups_, 0);
    for (uint32_t row = 0; row < groups.size; ++row) counts_[groups[row]] += states.words[row];
  }

  Vector states(std::span<const uint32_t> groups, Arena& arena) override {
    if (counts_.empty()) return Vector::of_words(arena.filled<int64_t>(groups.size(), 0), groups.size()).within({0, 0});
    counts_.pad(groups_, 0);
    return Vector::of_words(pick(counts_.data(), groups.data(), groups.size(), arena), groups.size());
  }

 private:
  uint32_t groups_ = 0;
  GrowingArray<int64_t> counts_;
};

AggregateResult start(const AggregateCall& call, Accumulators& accumulators) {
  return call.argument == nullptr ? accumulators.row_count() : accumulators.value_count(call.argument);
}

}  // namespace

std::unique_ptr<Accumulator> make_count(const Accumulator::Setting& /*setting*/) { return std::make_unique<Count>(); }

std::optional<AggregateFunction> find_count(const AggregateCall& call) {
  const Oid step = call.transition_function;
  if (step != F_INT8INC && step != F_INT8INC_ANY) return std::nullopt;
  return {{.start = start, .distinct = AggregateFunction::Distinct::kTakesEachOnce, .is_count = true}};
}

}  // namespace colonnade::exec
