#include "exec/aggregate/grouping_set.h"

#include "pg/boundary.h"
#include "vector/simd.h"

extern "C" {
#include "catalog/pg_type_d.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
}

namespace colonnade::exec {
namespace {

using Kind = AggregateFunction::Kind;
using Role = AccumulatorSet::Role;

// Server-style.
Expr* square_of(Expr* value) {
  const Oid type = getBaseType(exprType(as_node(value)));
  const Oid cast = type == INT2OID ? F_NUMERIC_INT2 : type == INT4OID ? F_NUMERIC_INT4 : F_NUMERIC_INT8;
  if (type != NUMERICOID) value = call_of(cast, NUMERICOID, {value});
  return call_of(F_NUMERIC_MUL, NUMERICOID, {value, value});
}

// Server-style.
Expr* null_test_of(Var* column) {
  NullTest* test = makeNode(NullTest);
  test->arg = &column->xpr;
  test->nulltesttype = IS_NULL;
  return &test->xpr;
}

Role value_role(Kind kind, const ValueType& result_type) {
  switch (kind) {
    case Kind::kFloatSum: return result_type.is_float4() ? Role::kFloat4Sum : Role::kFloatSum;
    case Kind::kFloatAverage: return Role::kFloatSum;
    case Kind::kFloatSpread: return Role::kMoments;
    case Kind::kRegression: return Role::kPairMoments;
    case Kind::kIntervalSum:
    case Kind::kIntervalAverage: return Role::kIntervalSum;
    case Kind::kBitAnd: return Role::kBitAnd;
    case Kind::kBitOr: return Role::kBitOr;
    case Kind::kExtreme: return Role::kExtreme;
    case Kind::kAnyValue: return Role::kAnyValue;
    default: return Role::kExactSum;
  }
}

bool needs_count(Kind kind) {
  return kind == Kind::kCount || kind == Kind::kAverage || kind == Kind::kSpread || kind == Kind::kFloatAverage ||
         kind == Kind::kIntervalAverage;
}

}  // namespace

GroupingSet::GroupingSet(Driver& driver, const AggregatePlan& plan, const AggregatePlan::Set& set, size_t memory_limit)
    : driver_(driver),
      set_(set),
      memory_limit_(memory_limit),
      groups_(driver.node().ps, key_equalities(), memory_limit),
      outputs_(plan.child_width + set.groupings.size() + plan.calls.size()) {
  for (size_t i = 0; i < set.keys.size(); ++i) outputs_[set.keys[i].column].key = i;
  for (const int column : set.null_columns) outputs_[column].constant = {0, true};
  size_t first_call = plan.child_width;
  for (const int64_t bits : set.groupings) outputs_[first_call++].constant = {Int64GetDatum(bits), false};

  for (Var* used : variables_of(driver.own_expressions())) {
    const size_t column = used->varattno - 1;
    Output& output = outputs_[column];
    output.type = driver.column_type(used->varattno - 1);
    if (column >= first_call) {
      add_call(plan.calls[column - first_call], output);
    } else if (!output.key && !output.constant) {
      // Such columns must all come from the group's first row, though an accumulator passes over NULLs.
      AccumulatorSet& all_rows = accumulators_for(nullptr, nullptr);
      output.value = all_rows.accumulator(Role::kAnyValue, &used->xpr);
      output.first_is_null = all_rows.accumulator(Role::kAnyValue, pg_call([used] { return null_test_of(used); }));
    }
  }
}

// No keys under GROUP BY are one constant key.
std::vector<Equality> GroupingSet::key_equalities() const {
  std::vector<Equality> equalities;
  equalities.reserve(set_.keys.size() + 1);
  for (const auto& key : set_.keys)
    equalities.emplace_back(key.equality, key.collation, driver_.column_type(key.column));
  if (set_.grouped && equalities.empty()) equalities.emplace_back(kBigintType);
  return equalities;
}

AccumulatorSet& GroupingSet::accumulators_for(Expr* filter, const AggregatePlan::Call* distinct_call) {
  Expr* argument = distinct_call == nullptr ? nullptr : distinct_call->argument;
  for (const auto& accumulators : accumulator_sets_) {
    if (accumulators->matches(filter, argument)) return *accumulators;
  }
  AccumulatorSet& accumulators =
      *accumulator_sets_.emplace_back(std::make_unique<AccumulatorSet>(filter, groups_, driver_.compiler()));
  if (distinct_call == nullptr) return accumulators;
  std::vector<Equality> keys = key_equalities();
  keys.emplace_back(items<SortGroupClause>(distinct_call->node->aggdistinct)[0]->eqop,
                    pg_call([&] { return exprCollation(as_node(argument)); }), ValueType::of(type_of(argument)));
  accumulators.make_distinct(argument, std::make_unique<Grouping>(driver_.node().ps, std::move(keys), memory_limit_));
  return accumulators;
}

void GroupingSet::add_call(const AggregatePlan::Call& call, Output& output) {
  const auto function = AggregateFunction::of(call.node);
  if (!function) throw Error{ERRCODE_INTERNAL_ERROR, "a planned aggregate has no vector form"};
  output.function = *function;
  const Kind kind = function->kind;
  AccumulatorSet& accumulators = accumulators_for(call.filter, function->distinct ? &call : nullptr);
  if (kind == Kind::kCountRows) {
    output.rows = accumulators.row_count();
    return;
  }
  if (function->is_order_statistic()) {
    output.value = accumulators.accumulator(Role::kCollection, call.argument);
    const Oid collation = pg_call([&] { return exprCollation(as_node(call.argument)); });
    output.statistic = std::make_unique<OrderStatistic>(*function, collation, output.type);
    return;
  }
  if (needs_count(kind)) {
    output.rows = accumulators.row_count();
    output.nulls = accumulators.accumulator(Role::kCountNulls, call.argument);
  }
  if (kind != Kind::kCount) {
    output.value = accumulators.accumulator(value_role(kind, output.type), call.argument, function->sort_operator,
                                            call.node->inputcollid);
  }
  if (kind == Kind::kSpread)
    output.squares = accumulators.accumulator(Role::kExactSum, pg_call([&] { return square_of(call.argument); }));
}

std::vector<Grouping*> GroupingSet::distinct_values() const {
  std::vector<Grouping*> tables;
  for (const auto& accumulators : accumulator_sets_) {
    if (accumulators->seen() != nullptr) tables.push_back(accumulators->seen());
  }
  return tables;
}

void GroupingSet::consume(Batch& batch) {
  Arena& arena = batch.arena();
  const std::span keys(arena.array<Vector>(groups_.key_count()), groups_.key_count());
  if (set_.keys.empty() && set_.grouped) keys[0] = all_null(kBigintType, batch.size(), arena);
  for (size_t i = 0; i < set_.keys.size(); ++i) {
    keys[i] = expand(batch.column(set_.keys[i].column), groups_.key(i).type(), arena);
  }
  const Groups groups = groups_.locate(keys, batch.size(), arena);
  for (const auto& accumulators : accumulator_sets_) accumulators->consume(batch, keys, groups);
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
  const uint32_t size = std::min(kBatchRows, end_group_ - next_group_);
  return &results_.of(std::exchange(next_group_, next_group_ + size), size);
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
  const Output& output = owner_.outputs_[index];
  if (output.constant)
    return repeat(from_datum(output.constant->value, output.constant->isnull, output.type, arena), rows.size, arena);
  const std::span groups(arena.array<uint32_t>(rows.size), rows.size);
  for (uint32_t i = 0; i < rows.size; ++i) groups[i] = first_ + rows[i];
  if (output.key) return owner_.groups_.key(*output.key).gather(groups, arena);

  const auto states_of = [&](std::optional<size_t> accumulator) {
    return accumulator ? owner_.groups_.accumulator(*accumulator).states(groups, arena) : Vector{};
  };
  if (output.statistic) return output.statistic->of(states_of(output.value), arena);
  AggregateStates states{states_of(output.rows), states_of(output.value), states_of(output.squares)};
  if (output.first_is_null) {
    const int64_t* is_null = states_of(output.first_is_null).words;
    auto* flags = arena.array<uint8_t>(rows.size);
    std::copy_n(is_null, rows.size, flags);
    if (std::memchr(flags, 1, rows.size) != nullptr) {
      states.value.nulls = either(states.value.nulls, flags, rows.size, arena);
      states.value.constant = false;
    }
  }
  if (output.nulls) {
    auto* counts = arena.array<int64_t>(rows.size);
    simd::calculate(simd::Operation::kSubtract, states.count.words, states_of(output.nulls).words, rows.size, counts);
    states.count = Vector::of_words(counts, rows.size);
  }
  return finish_aggregate(output.function, states, output.type, scratch_, arena);
}

}  // namespace colonnade::exec
