#include "exec/aggregate/aggregate.h"

#include <new>

#include "pg/boundary.h"

namespace colonnade::exec {
namespace {

// What each table may take.
size_t memory_share(const AggregatePlan& plan) {
  const auto is_distinct = [](const AggregatePlan::Call& call) { return call.node->aggdistinct != NIL; };
  const size_t distinct_calls = std::ranges::count_if(plan.calls, is_distinct);
  size_t tables = 0;
  for (const AggregatePlan::Set& set : plan.sets) tables += distinct_calls + (set.keys.empty() ? 0 : 1);
  return pg_call(get_hash_memory_limit) / std::max<size_t>(tables, 1);
}

}  // namespace

Aggregate::Aggregate(Driver& driver, PlanState* child, AggregatePlan plan)
    : plan_(std::move(plan)), input_(driver, child, first_columns(plan_.child_width)) {
  for (const AggregatePlan::Set& set : plan_.sets) {
    sets_.push_back(std::make_unique<GroupingSet>(driver, plan_, set, memory_share(plan_)));
    tables_.push_back(&sets_.back()->groups());
  }
  for (const auto& set : sets_) std::ranges::copy(set->distinct_values(), std::back_inserter(tables_));
}

Batch* Aggregate::next() {
  if (!std::exchange(computed_, true)) compute();
  for (; next_set_ < sets_.size(); ++next_set_) {
    if (Batch* batch = sets_[next_set_]->next()) return batch;
  }
  return nullptr;
}

void Aggregate::compute() {
  using Phase = GroupExchange::Phase;
  const std::span<Grouping* const> distinct_values = std::span(tables_).subspan(sets_.size());
  const Phase phase = exchange_ == nullptr ? Phase::kReadingInput : exchange_->join(tables_, !distinct_values.empty());
  if (phase == Phase::kReadingInput) {
    while (Batch* batch = input_.next()) {
      for (const auto& set : sets_) set->consume(*batch);
    }
    for (Grouping* seen : distinct_values) seen->finish_input();
    if (exchange_ != nullptr && !distinct_values.empty()) exchange_->finish_phase();
  }
  if (phase != Phase::kReturningGroups) {
    for (const auto& set : sets_) set->finish_input();
    if (exchange_ != nullptr) exchange_->finish_phase();
  }
  if (exchange_ != nullptr) exchange_->leave();
}

void Aggregate::rescan() {
  end();
  computed_ = false;
  input_.rescan();
}

void Aggregate::end() {
  for (const auto& set : sets_) set->reset();
  next_set_ = 0;
}

// Room for the groups that the planner expects, up to where a file does as well.
std::vector<size_t> Aggregate::shared_log_bytes() const {
  constexpr double kBytesPerValue = 16;
  constexpr double kLeast = 16 << 10;
  constexpr double kMost = 512 << 10;
  const double expected =
      kBytesPerValue * plan_.expected_groups * static_cast<double>(plan_.child_width + plan_.calls.size());
  std::vector<size_t> bytes(tables_.size(), static_cast<size_t>(4 * kLeast));
  const double each = kLeast + std::min(expected, kMost) / static_cast<double>(sets_.size());
  std::fill_n(bytes.begin(), sets_.size(), MAXALIGN(static_cast<size_t>(each)));
  return bytes;
}

size_t Aggregate::shared_size(int workers) const { return GroupExchange::size(shared_log_bytes(), workers); }

void Aggregate::create_shared(void* memory, ParallelContext* context) {
  // Without a segment there will be no workers.
  exchange_ = context->seg == nullptr ? nullptr : new (memory) GroupExchange(shared_log_bytes(), context);
}

void Aggregate::reset_shared() {
  end();
  if (exchange_ != nullptr) exchange_->reset();
}

void Aggregate::attach_shared(void* memory) {
  exchange_ = static_cast<GroupExchange*>(memory);
  exchange_->attach_worker();
}

void Aggregate::detach_shared() {
  if (std::exchange(exchange_, nullptr) == nullptr) return;
  end();
  computed_ = true;
}

}  // namespace colonnade::exec
