#include "exec/aggregate/aggregate.h"

#include <new>
#include <numeric>

#include "exec/vector/simd.h"
#include "pg/boundary.h"

extern "C" {
#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
}

namespace colonnade::exec {
namespace {

using Kind = AggregateFunction::Kind;
using Role = Feed::Role;

int child_width(PlanState* child) { return list_length(child->plan->targetlist); }

std::vector<int> all_columns(PlanState* child) {
  std::vector<int> columns(child_width(child));
  std::iota(columns.begin(), columns.end(), 0);
  return columns;
}

size_t memory_share(const AggregatePlan& plan) {
  const auto is_distinct = [](const AggregatePlan::Call& call) { return call.node->aggdistinct != NIL; };
  const size_t tables = std::ranges::count_if(plan.calls, is_distinct) + (plan.keys.empty() ? 0 : 1);
  return pg_call(get_hash_memory_limit) / std::max<size_t>(tables, 1);
}

// Server-style.
Expr* square_of(Expr* value) {
  const auto call = [](Oid function, List* args) {
    return &makeFuncExpr(function, NUMERICOID, args, InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL)->xpr;
  };
  const Oid type = getBaseType(exprType(as_node(value)));
  const Oid cast = type == INT2OID ? F_NUMERIC_INT2 : type == INT4OID ? F_NUMERIC_INT4 : F_NUMERIC_INT8;
  if (type != NUMERICOID) value = call(cast, lappend(NIL, value));
  return call(F_NUMERIC_MUL, lappend(lappend(NIL, value), value));
}

Role value_role(Kind kind, const ValueType& result_type) {
  switch (kind) {
    case Kind::kFloatSum: return result_type.is_float4() ? Role::kFloat4Sum : Role::kFloatSum;
    case Kind::kFloatAverage: return Role::kFloatSum;
    case Kind::kFloatSpread: return Role::kMoments;
    case Kind::kExtreme: return Role::kExtreme;
    case Kind::kAnyValue: return Role::kAnyValue;
    default: return Role::kExactSum;
  }
}

}  // namespace

Aggregate::Aggregate(Stage& stage, PlanState* child, AggregatePlan plan)
    : stage_(stage),
      plan_(std::move(plan)),
      memory_share_(memory_share(plan_)),
      input_(&stage.node().ps, child, all_columns(child)),
      groups_(stage.node().ps, key_equalities(), memory_share_),
      groupings_{&groups_},
      outputs_(child_width(child) + plan_.calls.size()) {
  for (size_t i = 0; i < plan_.keys.size(); ++i) outputs_[plan_.keys[i].column].key = i;
  for (Var* used : variables_of(stage.own_expressions())) {
    const int column = used->varattno - 1;
    Output& output = outputs_[column];
    output.type = stage.column_type(column);
    if (column >= child_width(child)) {
      add_call(plan_.calls[column - child_width(child)], output);
    } else if (!output.key) {
      output.value = feed_for(nullptr, nullptr).accumulator(Role::kAnyValue, &used->xpr);
    }
  }
}

// No keys under GROUP BY are one constant key.
std::vector<Equality> Aggregate::key_equalities() const {
  std::vector<Equality> equalities;
  equalities.reserve(plan_.keys.size() + 1);
  for (const auto& key : plan_.keys)
    equalities.emplace_back(key.equality, key.collation, stage_.column_type(key.column));
  if (plan_.grouped && equalities.empty()) equalities.emplace_back(kBigintType);
  return equalities;
}

Feed& Aggregate::feed_for(Expr* filter, const AggregatePlan::Call* distinct_call) {
  Expr* argument = distinct_call == nullptr ? nullptr : distinct_call->argument;
  for (const auto& feed : feeds_) {
    if (feed->matches(filter, argument)) return *feed;
  }
  Feed& feed = *feeds_.emplace_back(std::make_unique<Feed>(filter, groups_, stage_.compiler()));
  if (distinct_call == nullptr) return feed;
  std::vector<Equality> keys = key_equalities();
  keys.emplace_back(items<SortGroupClause>(distinct_call->node->aggdistinct)[0]->eqop,
                    pg_call([&] { return exprCollation(as_node(argument)); }), ValueType::of(type_of(argument)));
  feed.make_distinct(argument, std::make_unique<Grouping>(stage_.node().ps, std::move(keys), memory_share_));
  groupings_.push_back(feed.seen());
  return feed;
}

void Aggregate::add_call(const AggregatePlan::Call& call, Output& output) {
  const auto function = AggregateFunction::of(call.node);
  if (!function) throw Error{ERRCODE_INTERNAL_ERROR, "a planned aggregate has no vector form"};
  output.function = *function;
  const Kind kind = function->kind;
  Feed& feed = feed_for(call.filter, function->distinct ? &call : nullptr);
  if (kind == Kind::kCountRows) {
    output.rows = feed.row_count();
    return;
  }
  if (kind == Kind::kCount || kind == Kind::kAverage || kind == Kind::kSpread || kind == Kind::kFloatAverage) {
    output.rows = feed.row_count();
    output.nulls = feed.accumulator(Role::kCountNulls, call.argument);
  }
  if (kind != Kind::kCount) {
    output.value =
        feed.accumulator(value_role(kind, output.type), call.argument, function->sort_operator, call.node->inputcollid);
  }
  if (kind == Kind::kSpread)
    output.squares = feed.accumulator(Role::kExactSum, pg_call([&] { return square_of(call.argument); }));
}

Batch* Aggregate::next() {
  if (!std::exchange(computed_, true)) compute();
  if (next_group_ == end_group_) {
    next_group_ = end_group_ = 0;
    if (!groups_.load_finished_groups()) return nullptr;
    end_group_ = groups_.size();
  }
  const uint32_t size = std::min(kBatchRows, end_group_ - next_group_);
  return &results_.of(std::exchange(next_group_, next_group_ + size), size);
}

void Aggregate::compute() {
  using Phase = GroupExchange::Phase;
  const Phase phase = exchange_ == nullptr ? Phase::kReadingInput : exchange_->join(groupings_);
  if (phase == Phase::kReadingInput) {
    read_input();
    for (Grouping* seen : std::span(groupings_).subspan(1)) seen->finish_input();
    if (exchange_ != nullptr && groupings_.size() > 1) exchange_->finish_phase();
  }
  if (phase != Phase::kReturningGroups) {
    for (const auto& feed : feeds_) {
      if (feed->seen() != nullptr) feed->consume_distinct_values();
    }
    groups_.finish_input();
    if (exchange_ != nullptr) exchange_->finish_phase();
  }
  if (exchange_ != nullptr) exchange_->leave();
}

void Aggregate::read_input() {
  std::vector<Vector> keys(groups_.key_count());
  while (Batch* batch = input_.next()) {
    Arena& arena = batch->arena();
    if (plan_.keys.empty() && plan_.grouped) keys[0] = all_null(kBigintType, batch->size(), arena);
    for (size_t i = 0; i < plan_.keys.size(); ++i) {
      keys[i] = expand(batch->column(plan_.keys[i].column), groups_.key(i).type(), arena);
    }
    const Groups groups = groups_.locate(keys, batch->size(), arena);
    for (const auto& feed : feeds_) feed->consume(*batch, keys, groups);
  }
}

void Aggregate::rescan() {
  end();
  computed_ = false;
  input_.rescan();
}

void Aggregate::end() {
  for (Grouping* grouping : groupings_) grouping->reset();
  next_group_ = end_group_ = 0;
}

// Room for the groups that the planner expects, up to where a file does as well.
std::vector<size_t> Aggregate::shared_log_bytes() const {
  constexpr double kBytesPerValue = 16;
  constexpr double kLeast = 16 << 10;
  constexpr double kMost = 512 << 10;
  const double expected = kBytesPerValue * plan_.expected_groups * static_cast<double>(outputs_.size());
  std::vector<size_t> bytes(groupings_.size(), static_cast<size_t>(4 * kLeast));
  bytes[0] = MAXALIGN(static_cast<size_t>(std::min(kLeast + expected, kMost)));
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

Batch& Aggregate::Results::of(uint32_t first, uint32_t size) {
  arena_.reset();
  start(size, arena_);
  first_ = first;
  return *this;
}

Vector Aggregate::Results::fetch(int index, Rows rows, Arena& arena) {
  const Output& output = owner_.outputs_[index];
  const std::span groups(arena.array<uint32_t>(rows.size), rows.size);
  for (uint32_t i = 0; i < rows.size; ++i) groups[i] = first_ + rows[i];
  if (output.key) return owner_.groups_.key(*output.key).gather(groups, arena);

  const auto states_of = [&](std::optional<size_t> accumulator) {
    return accumulator ? owner_.groups_.accumulator(*accumulator).states(groups, arena) : Vector{};
  };
  AggregateStates states{states_of(output.rows), states_of(output.value), states_of(output.squares)};
  if (output.nulls) {
    auto* counts = arena.array<int64_t>(rows.size);
    simd::calculate(simd::Operation::kSubtract, states.count.words, states_of(output.nulls).words, rows.size, counts);
    states.count = Vector::of_words(counts, rows.size);
  }
  return finish_aggregate(output.function, states, output.type, scratch_, arena);
}

}  // namespace colonnade::exec
