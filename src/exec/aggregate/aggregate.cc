#include "exec/aggregate/aggregate.h"

#include <new>

#include "pg/boundary.h"

namespace colonnade::exec {
namespace {

size_t memory_share(const AggregatePlan& plan, const Plan& node) {
  const auto is_distinct = [](const TargetEntry* entry) {
    return IsA(entry->expr, Aggref) && castNode(Aggref, entry->expr)->aggdistinct != NIL;
  };
  const List* columns = reinterpret_cast<const CustomScan&>(node).custom_scan_tlist;
  const size_t distinct_calls = std::ranges::count_if(items<TargetEntry>(columns), is_distinct);
  size_t tables = 0;
  for (const AggregatePlan::Set& set : plan.sets) tables += distinct_calls + (set.keys.empty() ? 0 : 1);
  // Half is for the set whose turn it is.
  const size_t halves = plan.sets.size() > 1 && distinct_calls > 0 && !node.parallel_aware ? 2 : 1;
  return pg_call(get_hash_memory_limit) / halves / std::max<size_t>(tables, 1);
}

}  // namespace

Aggregate::Aggregate(Driver& driver, PlanState* child, const AggregatePlan& plan)
    : plan_(plan),
      node_(driver.node().ps),
      child_width_(width_of(child)),
      input_(driver, child, first_columns(child_width_)),
      memory_share_(memory_share(plan, *node_.plan)),
      spool_(node_) {
  for (const AggregatePlan::Set& set : plan_.sets) {
    sets_.push_back(std::make_unique<GroupingSet>(driver, plan_, set, child_width_, memory_share_));
    tables_.push_back(&sets_.back()->groups());
  }
  for (const auto& set : sets_) std::ranges::copy(set->distinct_values(), std::back_inserter(tables_));
}

Batch* Aggregate::next() {
  if (!std::exchange(computed_, true)) compute();
  for (; next_set_ < sets_.size(); ++next_set_) {
    if (next_set_ == finished_sets_) finish_from_spool(*sets_[finished_sets_++]);
    if (Batch* batch = sets_[next_set_]->next()) return batch;
  }
  return nullptr;
}

void Aggregate::compute() {
  using Phase = GroupExchange::Phase;
  const bool has_distinct_values = !distinct_values().empty();
  const Phase phase = exchange_ == nullptr ? Phase::kReadingInput : exchange_->join(tables_, has_distinct_values);
  if (phase == Phase::kReadingInput) {
    read_input();
    if (!spool_.empty()) return;
    for (Grouping* seen : distinct_values()) seen->finish_input();
    if (exchange_ != nullptr && has_distinct_values) exchange_->finish_phase();
  }
  if (phase != Phase::kReturningGroups) {
    for (const auto& set : sets_) set->finish_input();
    if (exchange_ != nullptr) exchange_->finish_phase();
  }
  if (exchange_ != nullptr) exchange_->leave();
  finished_sets_ = sets_.size();
}

void Aggregate::read_input() {
  const bool may_spool = sets_.size() > 1 && exchange_ == nullptr;
  while (Batch* batch = input_.next()) {
    if (!may_spool || std::ranges::none_of(distinct_values(), &Grouping::is_full)) {
      for (const auto& set : sets_) set->consume(*batch);
      continue;
    }
    const std::span columns(batch->arena().array<Vector>(child_width_), child_width_);
    for (int i = 0; i < child_width_; ++i) columns[i] = batch->column(i);
    spool_.append(columns, batch->size());
  }
}

void Aggregate::finish_from_spool(GroupingSet& set) {
  const std::vector<Grouping*> own = set.distinct_values();
  for (Grouping* seen : own) seen->set_memory_limit(memory_share_ * (1 + tables_.size() / own.size()));
  spool_.rewind();
  while (Batch* batch = spool_.next()) set.consume(*batch);
  for (Grouping* seen : own) seen->finish_input();
  set.finish_input();
  for (Grouping* seen : own) {
    seen->set_memory_limit(memory_share_);
    seen->release_memory();
  }
}

void Aggregate::rescan() {
  end();
  computed_ = false;
  input_.rescan();
}

void Aggregate::end() {
  for (const auto& set : sets_) set->reset();
  spool_.close();
  next_set_ = finished_sets_ = 0;
}

// Room for the groups that the planner expects, up to where a file does as well.
std::vector<size_t> Aggregate::shared_log_bytes() const {
  constexpr double kBytesPerValue = 16;
  constexpr double kLeast = 16 << 10;
  constexpr double kMost = 512 << 10;
  const int columns = list_length(castNode(CustomScan, node_.plan)->custom_scan_tlist);
  const double expected = kBytesPerValue * plan_.expected_groups * columns;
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
  finished_sets_ = sets_.size();
}

}  // namespace colonnade::exec
