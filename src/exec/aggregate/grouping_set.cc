#include "exec/aggregate/grouping_set.h"

#include "pg/boundary.h"
#include "pg/injection_point.h"

extern "C" {
#include "nodes/parsenodes.h"
}

namespace colonnade::exec {
namespace {

std::vector<AggregatePlan::Key> keys_of(const AggregatePlan& plan, const AggregatePlan::Set& set) {
  std::vector<AggregatePlan::Key> keys;
  for (const int place : set.keys) keys.push_back(plan.keys[place]);
  return keys;
}

AggregateResult constant(NullableDatum value, const ValueType& type) {
  return [=](std::span<const uint32_t> groups, Arena& arena) {
    return repeat(from_datum(value.value, value.isnull, type, arena), groups.size(), arena);
  };
}

}  // namespace

GroupingSet::GroupingSet(Driver& driver, const AggregatePlan& plan, const AggregatePlan::Set& set, int child_width,
                         size_t memory_limit)
    : driver_(driver),
      is_grouped_(set.grouped),
      keys_(keys_of(plan, set)),
      memory_limit_(memory_limit),
      groups_(driver.node().ps, key_equalities(), memory_limit) {
  const CustomScan& node = driver.plan();
  outputs_.resize(list_length(node.custom_scan_tlist));
  for (const auto& key : plan.keys) outputs_[key.column] = constant({0, true}, driver.column_type(key.column));
  for (size_t i = 0; i < keys_.size(); ++i)
    outputs_[keys_[i].column] = std::bind_front(&ColumnStore::gather, &groups_.key(i));
  int first_call = child_width;
  for (const int bits : set.groupings) outputs_[first_call++] = constant({Int64GetDatum(bits), false}, kBigintType);

  const auto calls = items<TargetEntry>(node.custom_scan_tlist).subspan(first_call);
  std::vector<size_t> first_inputs{0};
  for (const TargetEntry* call : calls)
    first_inputs.push_back(first_inputs.back() + AggregateFunction::input_count(castNode(Aggref, call->expr)));

  for (Var* used : variables_of(driver.own_expressions())) {
    const int column = used->varattno - 1;
    if (outputs_[column]) continue;
    const int call = column - first_call;
    outputs_[column] = call < 0 ? first_value_of(used)
                                : result_of_call(castNode(Aggref, calls[call]->expr),
                                                 items<Expr>(node.custom_exprs).subspan(first_inputs[call]));
  }
}

// No keys under GROUP BY are one constant key.
std::vector<Equality> GroupingSet::key_equalities() const {
  std::vector<Equality> equalities;
  equalities.reserve(keys_.size() + 1);
  for (const auto& key : keys_) equalities.emplace_back(key.equality, key.collation, driver_.column_type(key.column));
  if (is_grouped_ && equalities.empty()) equalities.emplace_back(kBigintType);
  return equalities;
}

AccumulatorSet& GroupingSet::accumulators_for(Expr* filter, const AggregateCall* distinct_call) {
  Expr* argument = distinct_call == nullptr ? nullptr : distinct_call->argument;
  for (const auto& accumulators : accumulator_sets_) {
    if (accumulators->matches(filter, argument)) return *accumulators;
  }
  AccumulatorSet& added = *accumulator_sets_.emplace_back(std::make_unique<AccumulatorSet>(filter, groups_, driver_));
  if (distinct_call == nullptr) return added;
  std::vector<Equality> keys = key_equalities();
  keys.emplace_back(items<SortGroupClause>(distinct_call->node->aggdistinct)[0]->eqop,
                    pg_call([&] { return exprCollation(as_node(argument)); }), ValueType::of(type_of(argument)));
  added.make_distinct(argument, std::make_unique<Grouping>(driver_.node().ps, std::move(keys), memory_limit_));
  return added;
}

AggregateResult GroupingSet::result_of_call(const Aggref* node, std::span<Expr* const> inputs) {
  const auto function = AggregateFunction::of(node);
  if (!function) throw Error{ERRCODE_INTERNAL_ERROR, "a planned aggregate has no vector form"};
  const AggregateCall call = function->call_with(inputs, driver_.node().ps);
  const bool is_distinct = function->distinct == AggregateFunction::Distinct::kTakesEachOnce;
  return function->start(call, accumulators_for(inputs[0], is_distinct ? &call : nullptr));
}

// Such columns must all come from one row, though an accumulator passes over NULLs.
AggregateResult GroupingSet::first_value_of(Var* column) {
  if (!first_rows_) first_rows_.emplace(nullptr, groups_, driver_);
  return [values = first_rows_->states({make_any_value}, &column->xpr),
          nullness =
              first_rows_->states({make_any_value}, pg_call([column] { return null_test(&column->xpr, IS_NULL); }))](
             std::span<const uint32_t> groups, Arena& arena) {
    auto* flags = arena.array<uint8_t>(groups.size());
    std::copy_n(nullness(groups, arena).words, groups.size(), flags);
    return with_nulls(values(groups, arena), flags, arena);
  };
}

std::vector<Grouping*> GroupingSet::distinct_values() const {
  std::vector<Grouping*> tables;
  for (const auto& accumulators : accumulator_sets_) {
    if (accumulators->seen() != nullptr) tables.push_back(accumulators->seen());
  }
  return tables;
}

std::span<const Vector> GroupingSet::keys_in(Batch& batch, Rows rows) {
  Arena& arena = batch.arena();
  const std::span keys(arena.array<Vector>(groups_.key_count()), groups_.key_count());
  if (keys_.empty() && is_grouped_) keys[0] = all_null(kBigintType, rows.size, arena);
  for (size_t i = 0; i < keys_.size(); ++i)
    keys[i] = expand(batch.column(keys_[i].column, rows, arena), groups_.key(i).type(), arena);
  return keys;
}

// Reports often group by several columns of one joined table. The number of its row then stands in for them all.
std::optional<Groups> GroupingSet::locate_by_origins(Batch& batch) {
  Arena& arena = batch.arena();
  const std::span origins(arena.array<uint64_t>(keys_.size()), keys_.size());
  for (size_t i = 0; i < keys_.size(); ++i) origins[i] = batch.origin(keys_[i].column);
  const auto is_shared = [&](uint64_t origin) { return origin != 0 && std::ranges::count(origins, origin) > 1; };
  if (std::ranges::none_of(origins, is_shared)) return std::nullopt;
  auto* stand_ins = arena.array<Vector>(keys_.size());
  size_t count = 0;
  for (size_t i = 0; i < keys_.size(); ++i) {
    if (!is_shared(origins[i])) {
      stand_ins[count++] = batch.column(keys_[i].column);
    } else if (std::ranges::count(origins.first(i), origins[i]) == 0) {
      stand_ins[count++] = batch.origin_rows(keys_[i].column, Rows::all(batch.size()), arena);
    }
  }
  return groups_.locate_by({stand_ins, count}, [&](Rows rows) { return keys_in(batch, rows); }, arena);
}

void GroupingSet::consume(Batch& batch) {
  constexpr int kBatchesBetweenTries = 15;
  const auto needs_keys = [](const auto& accumulators) { return accumulators->seen() != nullptr; };
  const auto sees_all_keys = [](const auto& accumulators) { return accumulators->sees_all_keys(); };
  const bool needs_groups = first_rows_ || !std::ranges::all_of(accumulator_sets_, needs_keys) ||
                            std::ranges::none_of(accumulator_sets_, sees_all_keys);
  std::optional<Groups> groups;
  if (needs_groups && batches_until_origins_-- == 0) {
    groups = locate_by_origins(batch);
    batches_until_origins_ = groups ? 0 : kBatchesBetweenTries;
  }
  std::span<const Vector> keys;
  if (!groups || std::ranges::any_of(accumulator_sets_, needs_keys)) keys = keys_in(batch, Rows::all(batch.size()));
  if (!needs_groups) pg::fast_path("distinct values make the groups");
  if (!groups) groups = needs_groups ? groups_.locate(keys, batch.size(), batch.arena()) : Groups{};
  for (const auto& accumulators : accumulator_sets_) accumulators->consume(batch, keys, *groups);
  if (first_rows_) consume_first_rows(batch, *groups);
}

void GroupingSet::consume_first_rows(Batch& batch, Groups groups) {
  const uint32_t added = groups_.size() - groups.first_new;
  if (added == 0) return;
  pg::fast_path("first rows of groups");
  Arena& arena = batch.arena();
  auto* taken = arena.filled<uint8_t>(added + 1, 0);
  taken[added] = 1;  // For all older groups, whose differences wrap around.
  const Rows rows = rows_where(groups.size, arena, [=](uint32_t row) {
    return std::exchange(taken[std::min(groups[row] - groups.first_new, added)], 1) == 0;
  });
  Selection selection;
  first_rows_->consume(selection.of(batch, rows), {}, subset(groups, rows, arena));
}

bool GroupingSet::may_take_summaries() const {
  return groups_.key_count() == 0 && !first_rows_ &&
         std::ranges::all_of(accumulator_sets_, &AccumulatorSet::may_take_summaries);
}

bool GroupingSet::take_summaries(uint32_t rows, const SummaryOf& summary_of) {
  if (!std::ranges::all_of(accumulator_sets_, [&](const auto& set) { return set->accepts(summary_of); })) return false;
  Arena unused;
  const Groups group = groups_.locate({}, rows, unused);
  for (const auto& accumulators : accumulator_sets_) accumulators->add_summaries(summary_of, group);
  return true;
}

void GroupingSet::finish_input() {
  for (const auto& accumulators : accumulator_sets_) {
    if (accumulators->seen() != nullptr) accumulators->consume_distinct_values();
  }
  groups_.finish_input();
}

Batch* GroupingSet::next() {
  if (next_group_ == end_group_) {
    next_group_ = end_group_ = 0;
    if (!groups_.load_finished_groups()) return nullptr;
    end_group_ = groups_.size();
  }
  const uint32_t size = groups_.groups_for_batch(next_group_);
  return &results_.of(std::exchange(next_group_, next_group_ + size), size);
}

void GroupingSet::rewind() {
  groups_.rewind();
  next_group_ = end_group_ = 0;
}

void GroupingSet::reset() {
  groups_.reset();
  for (Grouping* seen : distinct_values()) seen->reset();
  next_group_ = end_group_ = 0;
}

Batch& GroupingSet::Results::of(uint32_t first, uint32_t size) {
  arena_.reset();
  start(size, arena_);
  first_ = first;
  return *this;
}

Vector GroupingSet::Results::fetch(int index, Rows rows, Arena& arena) {
  const std::span groups(arena.array<uint32_t>(rows.size), rows.size);
  for (uint32_t i = 0; i < rows.size; ++i) groups[i] = first_ + rows[i];
  return owner_.outputs_[index](groups, arena);
}

}  // namespace colonnade::exec
