#include "exec/aggregate/aggregate.h"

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
  driver.set_memory_limit(pg_call(get_hash_memory_limit));
  for (const AggregatePlan::Set& set : plan_.sets) {
    sets_.push_back(std::make_unique<GroupingSet>(driver, plan_, set, child_width_, memory_share_));
    tables_.push_back(&sets_.back()->groups());
  }
  for (const auto& set : sets_) std::ranges::copy(set->distinct_values(), std::back_inserter(tables_));
  for (Grouping* table : tables_) table->expect_rows(child->plan->plan_rows);
  sets_[0]->groups().partition_by(plan_.stretches);
  derive_coarser_sets();
  if (sets_.size() == 1 && sets_[0]->may_take_summaries())
    input_.offer(std::bind_front(&GroupingSet::take_summaries, sets_[0].get()));
  if (plan_.limit.groups == 0) return;
  first_keys_.emplace(plan_.limit, memory_share_);
  if (input_.hazard() < Hazard::kErrors)
    input_.add_runtime_filter(plan_.limit.column, first_keys_->filter(!shows_order(*child, true)));
}

// Each set is made of the one with the fewest keys that has all of its own.
void Aggregate::derive_coarser_sets() {
  std::vector<int> order = first_columns(static_cast<int>(sets_.size()));
  std::ranges::stable_sort(order, std::greater<>(), [this](int set) { return plan_.sets[set].keys.size(); });
  const bool can_derive = distinct_values().empty() && sets_[0]->groups().merges_exactly();
  for (auto next = order.begin(); next != order.end(); ++next) {
    GroupingSet& set = *finest_first_.emplace_back(sets_[*next].get());
    const std::span<const int> keys = plan_.sets[*next].keys;
    const auto finer = std::find_if(std::reverse_iterator(next), order.rend(), [&](int other) {
      return can_derive && std::ranges::includes(plan_.sets[other].keys, keys);
    });
    if (finer == order.rend()) {
      fed_by_input_.push_back(&set);
      continue;
    }
    const std::span<const int> finer_keys = plan_.sets[*finer].keys;
    std::vector<size_t> places;
    for (const int key : keys) places.push_back(std::ranges::find(finer_keys, key) - finer_keys.begin());
    sets_[*finer]->groups().feed(set.groups(), std::move(places));
  }
}

// Each table that the input feeds gets about so much, and the derived ones the rest.
void Aggregate::share_memory(size_t wanted) {
  const auto is_keyed = [](const Grouping* table) { return table->key_count() > 0; };
  const size_t fed = fed_by_input_.size();
  const size_t derived = std::max<size_t>(std::ranges::count_if(tables_, is_keyed), fed) - fed;
  if (derived == 0) return;
  const size_t given_up =
      std::min((std::max(wanted, memory_share_) - memory_share_) / derived, memory_share_ / fed / 4 * 3) * fed;
  for (Grouping* table : tables_) table->set_memory_limit(memory_share_ - given_up);
  for (GroupingSet* set : fed_by_input_) set->groups().set_memory_limit(memory_share_ + derived * given_up / fed);
}

Batch* Aggregate::next() {
  if (!std::exchange(computed_, true)) compute();
  for (; next_set_ < sets_.size(); ++next_set_) {
    if (next_set_ == finished_sets_) finish_from_spool(*sets_[finished_sets_++]);
    while (Batch* groups = sets_[next_set_]->next()) {
      if (Batch* wanted = first_keys_ ? first_keys_->narrow_output(*groups) : groups) return wanted;
    }
  }
  return nullptr;
}

void Aggregate::compute() {
  Exchange* shared = exchange();
  for (size_t i = 0; shared != nullptr && i < tables_.size(); ++i) tables_[i]->share(shared->open_store(i, node_));
  const int finished_phases = shared == nullptr ? 0 : shared->join();
  const bool has_distinct_values = !distinct_values().empty();
  if (finished_phases == 0) {
    read_input();
    if (!spool_.empty()) return;
    for (Grouping* seen : distinct_values()) seen->finish_input();
    if (shared != nullptr && has_distinct_values) shared->finish_phase();
  }
  if (finished_phases <= (has_distinct_values ? 1 : 0)) {
    for (GroupingSet* set : finest_first_) set->finish_input();
    if (shared != nullptr) shared->finish_phase();
  }
  if (shared != nullptr) shared->leave();
  finished_sets_ = sets_.size();
}

void Aggregate::add_runtime_filter(int column, const RuntimeFilter& filter) {
  if (sets_.size() == 1 && std::ranges::count(plan_.keys, column, &AggregatePlan::Key::column) > 0)
    wanted_keys_.add(column, filter, input_);
}

void Aggregate::read_input() {
  const bool may_spool = sets_.size() > 1 && exchange() == nullptr;
  constexpr double kWorthwhileShare = 0.25;
  wanted_keys_.start(keeps_all_groups_ ? -1 : kWorthwhileShare * plan_.expected_groups, memory_share_ / 2);
  // A table that the input feeds may spill each row if it is a little too small, while a derived one stays empty until
  // then. So the former get most of the memory, until that has proved too little or they know what they need.
  const auto outgrows = [](GroupingSet* set) { return set->groups().is_full() || set->groups().has_evicted(); };
  bool favours_fed_tables = fed_by_input_.size() < sets_.size();
  if (favours_fed_tables) share_memory(SIZE_MAX);
  while (Batch* all = input_.next()) {
    if (favours_fed_tables && std::ranges::any_of(fed_by_input_, outgrows)) {
      favours_fed_tables = false;
      share_memory(0);
    }
    Batch* batch = wanted_keys_.narrow(*all);
    if (batch != nullptr && first_keys_) batch = first_keys_->narrow_input(*batch);
    if (batch == nullptr) continue;
    if (may_spool && std::ranges::any_of(distinct_values(), &Grouping::is_full)) {
      spool_.append(all_columns(*batch, child_width_), batch->size());
    } else {
      for (GroupingSet* set : fed_by_input_) set->consume(*batch);
    }
  }
  if (!favours_fed_tables) return;
  size_t most_needed = 0;
  for (GroupingSet* set : fed_by_input_) most_needed = std::max(most_needed, set->groups().memory_needed());
  share_memory(most_needed);
}

void Aggregate::finish_from_spool(GroupingSet& set) {
  const std::vector<Grouping*> own = set.distinct_values();
  for (Grouping* seen : own) seen->set_memory_limit(memory_share_ * (1 + tables_.size() / own.size()));
  for (Spool::Reader reader(spool_); Batch* batch = reader.next();) set.consume(*batch);
  for (Grouping* seen : own) seen->finish_input();
  set.finish_input();
  for (Grouping* seen : own) {
    seen->set_memory_limit(memory_share_);
    seen->release_memory();
  }
}

// PostgreSQL keeps a hash table even of volatile rows, but computes a single group again.
bool Aggregate::can_keep_groups() {
  const auto is_whole = [](const auto& set) { return set->groups().is_whole(); };
  if (!computed_ || !std::ranges::all_of(sets_, is_whole) || !input_.is_unchanged() || node_.plan->parallel_aware)
    return false;
  if (wanted_keys_.is_heeding() || (plan_.keys.empty() && input_.hazard() == Hazard::kEffects)) return false;
  return !pg_call([this] { return uses_parameters(castNode(CustomScan, node_.plan)->custom_exprs, node_.chgParam); });
}

void Aggregate::rescan() {
  if (can_keep_groups()) {
    for (const auto& set : sets_) set->rewind();
  } else {
    // Making them all once costs less than making some for each rescan.
    keeps_all_groups_ = computed_ && input_.is_unchanged() && !node_.plan->parallel_aware;
    end();
    computed_ = false;
    finished_sets_ = 0;
    input_.rescan();
  }
  next_set_ = 0;
}

void Aggregate::end() {
  for (const auto& set : sets_) set->reset();
  spool_.clear();
  if (first_keys_) first_keys_->clear();
  computed_ = true;
  next_set_ = finished_sets_ = sets_.size();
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

}  // namespace colonnade::exec
