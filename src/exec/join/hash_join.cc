#include "exec/join/hash_join.h"

#include "pg/boundary.h"

namespace colonnade::exec {
namespace {

// Numbered as the child numbers them.
std::vector<int> used_columns(const Driver& driver, const JoinPlan& plan, const PlanState* child, int first_column) {
  List* expressions = driver.own_expressions();
  std::vector<int> columns;
  for (const int column : columns_of(pg_call([&] { return list_concat(expressions, plan.expressions); }))) {
    if (column >= first_column && column < first_column + width_of(child)) columns.push_back(column - first_column);
  }
  return columns;
}

std::vector<Equality> key_equalities(const JoinPlan& plan) {
  std::vector<Equality> equalities;
  equalities.reserve(plan.keys.size());
  for (const JoinPlan::Key& key : plan.keys)
    equalities.emplace_back(key.equality, key.collation, ValueType::of(type_of(key.build)));
  return equalities;
}

// Server-style.
Bitmapset* parameters_of_table(const JoinPlan& plan, const Plan& join, const Plan& build) {
  for (const JoinPlan::Key& key : plan.keys) {
    const bool varies = any_node(key.build, [](Node* node) { return IsA(node, Param) || IsA(node, SubPlan); });
    if (varies) return join.allParam;
  }
  return build.allParam;
}

std::vector<ValueType> column_types(const Driver& driver, int count) {
  std::vector<ValueType> types;
  types.reserve(count);
  for (int column = 0; column < count; ++column) types.push_back(driver.column_type(column));
  return types;
}

}  // namespace

HashJoin::Side::Side(Driver& driver, PlanState* child, int first_column, const JoinPlan& plan,
                     Expr* JoinPlan::Key::* key)
    : driver(driver),
      first_column(first_column),
      columns(used_columns(driver, plan, child, first_column)),
      input(driver, child, columns) {
  for (const JoinPlan::Key& pair : plan.keys) keys.push_back(driver.compiler().compile(pair.*key, first_column));
}

void HashJoin::Side::declare_columns(RowStore& store) const {
  for (const int column : columns) store.add_column(column, driver.column_type(first_column + column));
}

std::span<const Vector> HashJoin::Side::evaluate_keys(Batch& batch) const {
  auto* values = batch.arena().array<Vector>(keys.size());
  for (size_t i = 0; i < keys.size(); ++i) values[i] = expand(keys[i]->evaluate(batch), keys[i]->type(), batch.arena());
  return {values, keys.size()};
}

HashJoin::HashJoin(Driver& driver, PlanState* probe, PlanState* build, const JoinPlan& plan)
    : driver_(driver),
      node_(driver.node().ps),
      probe_child_(probe),
      rules_(JoinRules::of(plan.type).value_or(JoinRules{})),
      memory_limit_(pg_call(get_hash_memory_limit) / 3 * 2),  // The rest is for the moments at which an array doubles.
      probe_(driver, probe, 0, plan, &JoinPlan::Key::probe),
      build_(driver, build, width_of(probe), plan, &JoinPlan::Key::build),
      conditions_(plan.conditions, driver.compiler()),
      table_(key_equalities(plan), memory_limit_, rules_.only_filters() && plan.conditions == NIL),
      matcher_(node_, rules_, table_, conditions_,
               JoinedBatch(table_, column_types(driver, width_of(probe) + width_of(build)), width_of(probe))),
      probe_keys_can_fail_(std::ranges::any_of(probe_.keys, &Expression::can_fail)),
      has_no_keys_(plan.has_no_keys),
      table_parameters_(pg_call([&] { return parameters_of_table(plan, *node_.plan, *build->plan); })) {
  build_.declare_columns(table_.rows());
  if (!rules_.unmatched_probe_rows) push_down_keys(plan);
}

void HashJoin::push_down_keys(const JoinPlan& plan) {
  for (size_t i = 0; i < plan.keys.size(); ++i) {
    std::optional<Comparison> comparison = Comparison::of_operator(plan.keys[i].equality);
    if (comparison) comparison = comparison->without_collation(plan.keys[i].collation);
    const auto column = probe_.keys[i]->column();
    if (!comparison || !column) continue;
    const auto keys = [this, i] { return build_keys_.empty() ? nullptr : &build_keys_[i]; };
    probe_.input.add_runtime_filter(*column, {.domain = comparison->domain, .operand = keys});
  }
}

// A join that returns only build rows knows them only at the end.
bool HashJoin::reads_first(const PlanState& child) const {
  return &child != probe_child_ || (!rules_.pairs && rules_.tracks_build_rows());
}

// Dropping a probe row could leave a build row unmatched.
void HashJoin::add_runtime_filter(int column, const RuntimeFilter& filter) {
  if (column < build_.first_column && !rules_.tracks_build_rows()) probe_.input.add_runtime_filter(column, filter);
}

Batch* HashJoin::next() {
  for (;;) {
    switch (state_) {
      case State::kUnstarted: start_table(build_.input, probe_.input, 0); break;
      case State::kProbing:
        if (Batch* batch = matcher_.next_for_probe()) return batch;
        if (!start_next_probe()) state_ = State::kFinishingTable;
        break;
      case State::kFinishingTable:
        if (Batch* batch = matcher_.next_for_table()) return batch;
        state_ = State::kBetweenTables;
        break;
      case State::kBetweenTables:
        if (!start_next_partition()) return nullptr;
        break;
    }
  }
}

void HashJoin::start_table(BatchSource& build, BatchSource& probe, int level) {
  constexpr uint32_t kMaxRows = 1U << 29;
  state_ = State::kBetweenTables;
  table_.clear();
  while (Batch* batch = build.next()) {
    table_.append(*batch, build_.evaluate_keys(*batch));
    // No hash tells the rows of one key apart.
    const bool can_split = level < PartitionStore::kLevels && (level == 0 || table_.index().size() > 1);
    if (!can_split || (table_.bytes() <= memory_limit_ && table_.rows().size() < kMaxRows)) continue;

    Spill& spill = *spills_.emplace_back(new Spill{{node_, level}, {node_, level}});
    partition(build_, build, table_.rows(), spill.build);
    table_.clear();
    RowStore probe_rows;
    probe_.declare_columns(probe_rows);
    partition(probe_, probe, probe_rows, spill.probe);
    return;
  }
  if (has_no_keys_) table_.reverse_chains();  // As a nested loop takes them.
  for (size_t i = 0; level == 0 && i < build_.keys.size(); ++i)
    build_keys_.push_back(table_.index().key(i).all(key_arena_));
  start_probing(probe);
}

void HashJoin::start_probing(BatchSource& probe) {
  state_ = State::kBetweenTables;
  if (table_.rows().size() == 0 && !rules_.unmatched_probe_rows) return;
  matcher_.start_table();
  probe_source_ = &probe;
  state_ = State::kProbing;
}

bool HashJoin::start_next_probe() {
  const bool reaches_all = driver_.demand_on(*probe_child_).all_rows;
  Batch* probe = nullptr;
  std::span<const Vector> keys;
  if (probe_rows_.done()) {
    probe = probe_source_->next();
    if (probe == nullptr) return false;
    const auto evaluate = [&] { keys = probe_.evaluate_keys(*probe); };
    if (reaches_all || !probe_keys_can_fail_) {
      evaluate();
    } else if (const auto outcome = driver_.compiler().speculation().attempt(evaluate);
               outcome != Speculation::Outcome::kDone) {
      if (outcome == Speculation::Outcome::kNeedsRows) driver_.note_stepping();
      probe_rows_.start(*probe, Rows::all(probe->size()));
    }
  }
  if (!probe_rows_.done()) {
    probe = &probe_rows_.take(1);
    keys = probe_.evaluate_keys(*probe);
  }
  matcher_.start_probe(*probe, keys, probe->is_heavy() ? 1 : table_.rows().batch_rows(), reaches_all);
  return true;
}

bool HashJoin::start_next_partition() {
  while (!spills_.empty()) {
    Spill& spill = *spills_.back();
    if (const auto partition = spill.build.claim()) {
      build_reader_.open(spill.build, *partition);
      probe_reader_.open(spill.probe, *partition);
      start_table(build_reader_, probe_reader_, spill.build.level() + 1);
      return true;
    }
    spill.build.close();
    spill.probe.close();
    spills_.pop_back();
  }
  return false;
}

// `rows` may have some already, and gathers more so that each partition gets chunks of a good size.
void HashJoin::partition(const Side& side, BatchSource& source, RowStore& rows, PartitionStore& store) {
  constexpr uint32_t kEnoughRows = PartitionStore::kPartitions * kBatchRows * 7 / 8;
  write_out(side, rows, store);
  while (Batch* batch = source.next()) {
    rows.append(*batch);
    if (rows.size() + kBatchRows > kEnoughRows || rows.bytes() > memory_limit_) write_out(side, rows, store);
  }
  write_out(side, rows, store);
  store.finish_writing();
}

void HashJoin::write_out(const Side& side, RowStore& rows, PartitionStore& store) {
  Buffer<uint32_t> hashes;
  Arena arena;
  RowStore::Reader reader;
  reader.open(rows, consecutive(0, rows.size(), arena));
  while (Batch* batch = reader.next()) {
    check_interrupts();
    hashes.append(table_.index().hash(side.evaluate_keys(*batch), batch->arena()), batch->size());
  }
  const auto columns = [&](std::span<const uint32_t> some, Arena& memory) { return rows.gather(some, memory); };
  store.write({hashes.data(), hashes.size()}, columns, rows.batch_rows());
  rows.clear();
}

void HashJoin::rescan() {
  probe_rows_.clear();
  matcher_.forget_probe();
  if (!build_keys_.empty() && !bms_overlap(node_.chgParam, table_parameters_)) {
    start_probing(probe_.input);
  } else {
    end();
    state_ = State::kUnstarted;
    build_.input.rescan();
  }
  probe_.input.rescan();
}

void HashJoin::end() {
  for (const auto& spill : spills_) {
    spill->build.close();
    spill->probe.close();
  }
  spills_.clear();
  build_keys_.clear();
  key_arena_.reset();
}

}  // namespace colonnade::exec
