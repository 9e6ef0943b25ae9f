// Finds the build rows that can meet one or two inequalities with a probe row, among those with its key.
//
// Each inequality becomes `build word <= probe word`, in coarse words. The rows are sorted by key and by their first
// word, so the first inequality leaves a stretch of them. Within that, a running minimum of the second words finds the
// first row that meets the second, and minima of blocks of rows skip from one such row to the next. So each candidate
// costs at most log n. The join's conditions still decide.
#pragma once

#include "exec/expr/compiler.h"
#include "exec/expr/cutter.h"
#include "exec/join/join_table.h"
#include "exec/node/operator.h"

namespace colonnade::exec {

// A comparison of an expression of the build side with one of the probe side, which every matching pair meets.
struct RangeBound {
  Domain domain;
  bool build_is_less;
  bool is_strict;
  bool null_is_open;  // A NULL stands for no limit, as at the end of a range.

  auto fields() { return std::tie(domain, build_is_less, is_strict, null_is_open); }
};

class RangeIndex {
 public:
  // `operands` has each bound's probe expression, then its build expression.
  RangeIndex(Compiler& compiler, std::span<const RangeBound> bounds, std::span<Expr* const> operands, int probe_width);

  // What a bound says about a column of the probe side. `is_complete()` tells whether the table has all build rows.
  void push_down(Operator& probe, const std::function<bool()>& is_complete);

  // Does nothing where the keys leave few rows each.
  void build(JoinTable& table);
  // While it is built.
  size_t bytes_per_row() const { return bounds_.empty() ? 0 : 80; }
  bool is_built() const { return !rows_.empty(); }

  // A cursor for each probe row, which is JoinTable::kNoRow at its end. Null if all are.
  uint32_t* find(Batch& probe, const uint32_t* key_numbers);
  // The build row at a cursor, which moves on.
  uint32_t take(uint32_t probe_row, uint32_t& cursor) const {
    const uint32_t place = cursor;
    cursor = next_from(place + 1, ends_[probe_row], probe_seconds_[probe_row]);
    return rows_[place];
  }

 private:
  struct Bound {
    RangeBound rule;
    Expression* probe;
    Expression* build;
    int64_t limit = 0;  // No probe value beyond it matches.
    Vector operand;     // That limit.
  };

  void evaluate(const Bound& bound, bool of_build, Batch& batch, int64_t* words);
  void find_minima();
  uint32_t next_from(uint32_t place, uint32_t end, int64_t second) const {
    if (place >= end) return JoinTable::kNoRow;
    return minima_.empty() || minima_[0][place] <= second ? place : skip_from(place, end, second);
  }
  uint32_t skip_from(uint32_t place, uint32_t end, int64_t second) const;
  std::pair<uint32_t, uint32_t> narrow(uint32_t begin, uint32_t end, int64_t first, int64_t second) const;

  std::vector<Bound> bounds_;
  Speculation& speculation_;
  Cutter pieces_;

  // By place in the sorted order.
  GrowingArray<uint32_t> rows_;
  GrowingArray<int64_t> firsts_;
  GrowingArray<int64_t> running_minima_;       // Within a key.
  std::vector<GrowingArray<int64_t>> minima_;  // The second words, then the least of each block of them, and so on.
  GrowingArray<uint32_t> key_starts_;

  // By probe row.
  const uint32_t* ends_ = nullptr;
  const int64_t* probe_seconds_ = nullptr;
};

}  // namespace colonnade::exec
