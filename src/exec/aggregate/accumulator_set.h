#pragma once

#include <memory>
#include <vector>

#include "exec/aggregate/aggregate_function.h"
#include "exec/aggregate/grouping.h"
#include "exec/aggregate/shift.h"
#include "exec/node/driver.h"

namespace colonnade::exec {

// Both leave out the rows whose first value is NULL.
void add_present(Accumulator& accumulator, const Vector& values, Groups groups, Arena& arena);
void add_present(Accumulator& accumulator, const Vector& firsts, const Vector& seconds, Groups groups, Arena& arena);

// Counting NULLs costs nothing where there are none, and the count of rows is shared.
AggregateResult count_of_values(const AggregateResult& rows, const AggregateResult& nulls);

// The accumulators that see the same rows: all rows, those that pass a FILTER, or one for each distinct value of an
// argument. Aggregates that need the same accumulator share it.
class AccumulatorSet final : public Accumulators {
 public:
  // `filter` may be null.
  AccumulatorSet(Expr* filter, Grouping& groups, Driver& driver);
  // For DISTINCT: `seen` is keyed by the groups' keys and then the argument.
  void make_distinct(Expr* argument, std::unique_ptr<Grouping> seen);

  bool matches(Expr* filter, Expr* distinct_argument) const;
  Grouping* seen() const { return seen_.get(); }
  // Then its distinct values, with NULL among them, will make every group.
  bool sees_all_keys() const { return seen_ && filter_.empty(); }

  AggregateResult row_count() override;
  AggregateResult value_count(Expr* argument) override;
  AggregateResult states(const AccumulatorKind& kind, Expr* argument) override;
  AggregateResult states_of_pairs(const AccumulatorKind& kind, Expr* first, Expr* second) override;
  AggregateResult reduce(Reduction reduction) override;

  void consume(Batch& batch, std::span<const Vector> keys, Groups groups);
  // These three are for rows of one group.
  bool may_take_summaries() const;
  bool accepts(const SummaryOf& summary_of) const;
  void add_summaries(const SummaryOf& summary_of, Groups groups);
  // Once `seen` has all of its input, passes its values to the accumulators.
  void consume_distinct_values();

 private:
  struct Use {
    AccumulatorKind kind;
    Accumulator* accumulator;

    bool counts_nulls() const { return kind.make == make_count; }
    bool accepts(const Summary& summary, bool is_of_one_group) const;
    void add_summary(const Summary& summary, Groups groups) const;
  };

  struct Argument {
    Expr* node;
    Expression* expression;
    Cutter pieces;
    std::optional<Shift> shift;
    std::vector<Use> uses;

    // It says nothing unless evaluating the argument would raise no error.
    Summary summary(const SummaryOf& summary_of) const;
  };

  struct Collected {
    std::span<Expr* const> nodes;
    bool drops_nulls;
    std::vector<Expression*> expressions;
    Cutter pieces;
    Collection* rows;
  };

  struct Paired {
    Expression* first;
    Expression* second;
    Cutter pieces;
    Accumulator* accumulator;
  };

  Argument& argument_for(Expr* node);
  Collection& collection_for(const Reduction& reduction);
  void count_rows(Groups groups, Arena& arena);
  void collect(Collected& collected, Batch& batch, Groups groups);
  void add_distinct_values(Batch& batch, std::span<const Vector> keys);
  void accumulate(Argument& argument, Batch& batch, Groups groups);
  void accumulate(std::span<const Use> uses, const Vector& values, Groups groups, Arena& arena);

  Grouping& groups_;
  Driver& driver_;
  Expr* filter_node_;
  Filter filter_;
  std::unique_ptr<Grouping> seen_;
  Accumulator* row_count_ = nullptr;
  std::vector<Argument> arguments_;
  std::vector<Paired> paired_;
  std::vector<Collected> collected_;
};

}  // namespace colonnade::exec
