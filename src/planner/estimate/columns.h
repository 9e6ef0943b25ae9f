// What is known of a column's values. Server-style.
#pragma once

#include <algorithm>
#include <optional>

#include "pg/server.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace colonnade::planner {

struct ValueRange {
  double low;
  double high;

  double share_within(const ValueRange& other) const {
    return std::max(std::min(high, other.high) - std::max(low, other.low) + 1, 0.0) / (high - low + 1);
  }
};

// Between a column's values and the order of its rows, from -1 to 1. Empty without statistics.
std::optional<double> correlation_of(PlannerInfo* root, Expr* column);
bool rises_with_rows(PlannerInfo* root, Expr* column);
// Of integers, or of times in microseconds. Empty for other types, and without a histogram.
std::optional<ValueRange> range_of(PlannerInfo* root, Expr* column);
// The same for a call of generate_series in FROM.
std::optional<ValueRange> range_of_series(PlannerInfo* root, const RelOptInfo& rel);
// How wide range_of() would be if all of the values lay as close together as the closest do.
std::optional<double> densest_span_of(PlannerInfo* root, Expr* column);

// The number, from 1, of a CTE's plan among the statement's subplans.
int plan_id_of_cte(const PlannerInfo* root, const RangeTblEntry& entry);

// PostgreSQL knows nothing of what comes out of a grouping or a UNION. This gives it the number of distinct values,
// and sampled_statistics() for tables.
void install_statistics();

}  // namespace colonnade::planner
