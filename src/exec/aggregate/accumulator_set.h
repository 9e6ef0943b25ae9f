#pragma once

#include <memory>
#include <vector>

#include "exec/aggregate/aggregate_function.h"
#include "exec/aggregate/grouping.h"
#include "exec/expr/compiler.h"

namespace colonnade::exec {

// The accumulators that see the same rows: all rows, those that pass a FILTER, or one for each distinct value of an
// argument. Aggregates that need the same accumulator share it.
class AccumulatorSet {
 public:
  // What an accumulator does with its argument.
  enum class Role : uint8_t {
    kCountNulls,
    kExactSum,
    kFloatSum,
    kFloat4Sum,
    kMoments,
    kPairMoments,
    kIntervalSum,
    kBitAnd,
    kBitOr,
    kExtreme,
    kAnyValue,
    kCollection,
  };

  // `filter` may be null.
  AccumulatorSet(Expr* filter, Grouping& groups, Compiler& compiler);
  // For DISTINCT: `seen` is keyed by the groups' keys and then the argument.
  void make_distinct(Expr* argument, std::unique_ptr<Grouping> seen);

  bool matches(Expr* filter, Expr* distinct_argument) const;
  Grouping* seen() const { return seen_.get(); }

  // These give the accumulator's number among those of the groups.
  size_t row_count();
  size_t accumulator(Role role, Expr* argument, Oid sort_operator = InvalidOid, Oid collation = InvalidOid);

  void consume(Batch& batch, std::span<const Vector> keys, Groups groups);
  // Once `seen` has all of its input, passes its values to the accumulators.
  void consume_distinct_values();

 private:
  struct Use {
    Role role;
    Oid sort_operator;
    Oid collation;
    size_t accumulator;
  };

  struct Argument {
    Expr* node;
    Expression* expression;
    std::vector<Use> uses;
  };

  Argument& argument_for(Expr* node);
  void count_rows(Groups groups, Arena& arena);
  void accumulate(const Argument& argument, Batch& batch, Groups groups);
  void accumulate(std::span<const Use> uses, const Vector& values, Groups groups, Arena& arena);

  Grouping& groups_;
  Compiler& compiler_;
  Expr* filter_node_;
  Expression* filter_;
  std::unique_ptr<Grouping> seen_;
  std::optional<size_t> row_count_;
  std::vector<Argument> arguments_;
};

}  // namespace colonnade::exec
