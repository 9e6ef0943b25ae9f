// The aggregates that the engine knows, and how their results follow from accumulators.
#pragma once

#include <optional>
#include <span>

#include "vector/datums.h"

extern "C" {
#include "nodes/primnodes.h"
}

namespace colonnade::exec {

struct AggregateFunction {
  enum class Kind : uint8_t {
    kCountRows,
    kCount,
    kSum,  // Exact, like the next two.
    kAverage,
    kSpread,  // A variance or a standard deviation.
    kFloatSum,
    kFloatAverage,
    kFloatSpread,
    kRegression,  // A correlation, a covariance or a part of a linear fit.
    kIntervalSum,
    kIntervalAverage,
    kBitAnd,
    kBitOr,
    kExtreme,
    kAnyValue,
    kMode,
    kDiscretePercentile,
    kContinuousPercentile,
  };

  Kind kind;
  bool of_sample = false;    // For a spread.
  bool square_root = false;  // For a spread.
  Oid sort_operator = InvalidOid;
  bool distinct = false;            // DISTINCT was given, and makes a difference.
  Oid final_function = InvalidOid;  // For a regression.
  double fraction = 0;              // For a percentile.

  // Empty for a call that the engine leaves to PostgreSQL.
  static std::optional<AggregateFunction> of(const Aggref* call);
  // The one value that a call takes from each row, or null. Two arguments make a point. Server-style.
  static Expr* argument_of(const Aggref* call);

  bool is_count() const { return kind == Kind::kCountRows || kind == Kind::kCount; }
  bool is_order_statistic() const { return kind >= Kind::kMode; }
};

// What the accumulators of an aggregate hold for some groups. Each kind has only what it needs.
struct AggregateStates {
  Vector count;  // Of values that are not NULL.
  Vector value;  // The sum, the moments or the kept value.
  Vector squares;
};

Vector finish_aggregate(const AggregateFunction& function, const AggregateStates& states, const ValueType& result_type,
                        ScratchContext& scratch, Arena& arena);

}  // namespace colonnade::exec
