#pragma once

#include <memory>
#include <vector>

#include "exec/aggregate/feed.h"
#include "exec/aggregate/group_exchange.h"
#include "exec/node/input.h"
#include "exec/node/stage.h"

namespace colonnade::exec {

// The scan tuple has the child's columns, then the aggregates. Of the first, a group has its keys, and any row's
// value for another column that is used: SQL allows that only where the keys determine it.
struct AggregatePlan {
  struct Key {
    int column;
    Oid equality;
    Oid collation;
  };

  struct Call {
    const Aggref* node;
    Expr* argument;  // These are over the child's columns, and may be null.
    Expr* filter;
  };

  bool grouped;  // No input gives no row, even if the planner has removed all keys as constant.
  std::vector<Key> keys;
  std::vector<Call> calls;
  double expected_groups;
};

// GROUP BY, DISTINCT and aggregates. In a parallel plan each process returns some of the groups, complete.
class Aggregate final : public Operator {
 public:
  Aggregate(Stage& stage, PlanState* child, AggregatePlan plan);

  Batch* next() override;
  void rescan() override;
  void end() override;

  size_t shared_size(int workers) const override;
  void create_shared(void* memory, ParallelContext* context) override;
  void reset_shared() override;
  void attach_shared(void* memory) override;
  void detach_shared() override;

 private:
  // Where a column of the scan tuple comes from.
  struct Output {
    ValueType type;
    std::optional<size_t> key;
    AggregateFunction function{AggregateFunction::Kind::kAnyValue};
    // Numbers of accumulators.
    std::optional<size_t> rows;
    std::optional<size_t> nulls;
    std::optional<size_t> value;
    std::optional<size_t> squares;
  };

  // Some groups of the table.
  class Results final : public Batch {
   public:
    explicit Results(Aggregate& owner) : owner_(owner) {}
    Batch& of(uint32_t first, uint32_t size);

   private:
    Vector fetch(int index, Rows rows, Arena& arena) override;

    Aggregate& owner_;
    uint32_t first_ = 0;
    Arena arena_;
    ScratchContext scratch_;
  };

  std::vector<Equality> key_equalities() const;
  Feed& feed_for(Expr* filter, const AggregatePlan::Call* distinct_call);
  void add_call(const AggregatePlan::Call& call, Output& output);
  std::vector<size_t> shared_log_bytes() const;
  void compute();
  void read_input();

  Stage& stage_;
  AggregatePlan plan_;
  size_t memory_share_;
  Input input_;
  Grouping groups_;
  std::vector<std::unique_ptr<Feed>> feeds_;
  std::vector<Grouping*> groupings_;  // `groups_`, then those of the distinct feeds.
  std::vector<Output> outputs_;
  GroupExchange* exchange_ = nullptr;

  bool computed_ = false;
  uint32_t next_group_ = 0;
  uint32_t end_group_ = 0;
  Results results_{*this};
};

}  // namespace colonnade::exec
