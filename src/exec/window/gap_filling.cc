// The vector form of series/gap_filling.cc.

#include <numeric>

#include "exec/window/window_function.h"
#include "pg/boundary.h"
#include "pg/own_functions.h"
#include "series/interpolation.h"

extern "C" {
Datum colonnade_locf(PG_FUNCTION_ARGS);
Datum colonnade_interpolate(PG_FUNCTION_ARGS);
}

namespace colonnade::exec {
namespace {

class CarryForward final : public WindowFunction {
 public:
  explicit CarryForward(Expression* value) : WindowFunction(Needs::kPartitions), value_(value) {}

  void restart() override { last_ = -1; }

  Vector evaluate(const WindowBlock& block) override {
    const Vector own = value_->evaluate(block.rows);
    auto* positions = block.arena().array<int64_t>(block.size());
    for (uint32_t row = 0; row < block.size(); ++row) {
      if (!own.is_null(row) || last_ < block.partitions.begins[row]) last_ = block.first + row;
      positions[row] = last_;
    }
    WindowRows::Picked picked;
    return own.nulls == nullptr ? own
                                : value_->evaluate(picked.at(block.all_rows, {positions, block.size()}, block.arena()));
  }

 private:
  Expression* value_;
  int64_t last_ = -1;  // The latest row that has a value or begins a partition.
};

class Interpolation final : public WindowFunction {
 public:
  Interpolation(Expression* value, Expression* time) : WindowFunction(Needs::kPartitions), value_(value), time_(time) {}

  void restart() override { before_ = after_ = {}; }

  Vector evaluate(const WindowBlock& block) override {
    Arena& arena = block.arena();
    const Points points = points_of(block.rows, block.first, arena);
    auto* values = arena.array<double>(block.size());
    auto* nulls = arena.array<uint8_t>(block.size());
    for (uint32_t row = 0; row < block.size(); ++row) {
      const int64_t position = block.first + row;
      if (points.has(row)) before_ = {position, points[row]};
      const bool is_in_gap =
          points.values.is_null(row) && !points.times.is_null(row) && before_.position >= block.partitions.begins[row];
      if (is_in_gap && after_.position <= position) find_after(block, points, row);
      const bool is_filled = is_in_gap && after_.position < block.partitions.ends[row];
      values[row] =
          is_filled ? interpolated(before_.point, after_.point, points.times.words[row]) : points.values.reals()[row];
      nulls[row] = points.values.is_null(row) && !is_filled ? 1 : 0;
    }
    return with_nulls(Vector::of_reals(values, block.size()), nulls, arena);
  }

 private:
  struct Points {
    Vector values;
    Vector times;

    bool has(uint32_t row) const { return !values.is_null(row) && !times.is_null(row); }
    series::Point operator[](uint32_t row) const { return {times.words[row], values.reals()[row]}; }
  };
  struct Found {
    int64_t position = -1;
    series::Point point{};
  };

  // They are copies, since the expressions are evaluated again for later rows.
  Points points_of(Batch& rows, int64_t first, Arena& arena) {
    const Vector values = copy_of(value_->evaluate(rows), arena);
    if (time_ != nullptr) return {values, copy_of(time_->evaluate(rows), arena)};
    auto* positions = arena.array<int64_t>(rows.size());
    std::iota(positions, positions + rows.size(), first);
    return {values, Vector::of_words(positions, rows.size())};
  }

  void find_after(const WindowBlock& block, Points points, uint32_t row) {
    const int64_t end = block.partitions.ends[row];
    Arena arena;
    WindowRows::Picked picked;
    for (after_.position = block.first + row; after_.position < end; ++after_.position, ++row) {
      if (row == points.values.size) {
        check_interrupts();
        arena.reset();
        points = points_of(picked.block(block.all_rows, after_.position >> block.all_rows.block_bits(), arena),
                           after_.position, arena);
        row = 0;
      }
      after_.point = points[row];
      if (points.has(row)) return;
    }
  }

  Expression* value_;
  Expression* time_;
  Found before_;
  Found after_;  // At the partition's end if there is none.
};

}  // namespace

bool is_gap_filler(Oid function) {
  const PGFunction code = pg::code_of(function);
  return code == colonnade_locf || code == colonnade_interpolate;
}

std::unique_ptr<WindowFunction> make_gap_filler(const Aggref* call, std::span<Expr* const> inputs, Compiler& compiler) {
  if (!pg_call([call] { return is_gap_filler(call->aggfnoid); })) return nullptr;
  Expression* value = compiler.compile(inputs[1]);
  if (pg_call([call] { return pg::code_of(call->aggfnoid); }) == colonnade_locf)
    return std::make_unique<CarryForward>(value);
  return std::make_unique<Interpolation>(value, inputs.size() > 2 ? compiler.compile(inputs[2]) : nullptr);
}

}  // namespace colonnade::exec
