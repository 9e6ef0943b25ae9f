// The window functions that follow from a row's place among its peers and in its partition.

#include "exec/window/window_function.h"
#include "pg/boundary.h"

extern "C" {
#include "utils/fmgroids.h"
}

namespace colonnade::exec {
namespace {

template <class Compute>
Vector for_each_row(const WindowBlock& block, Compute compute) {
  using Value = decltype(compute(0U));
  auto* __restrict values = block.arena().array<Value>(block.size());
  for (uint32_t row = 0; row < block.size(); ++row) values[row] = compute(row);
  return Vector::of_words(reinterpret_cast<const int64_t*>(values), block.size());
}

class Ranking final : public WindowFunction {
 public:
  explicit Ranking(Oid function)
      : WindowFunction(function == F_ROW_NUMBER ? Needs::kPartitions : Needs::kPeers), function_(function) {}

  Vector evaluate(const WindowBlock& block) override {
    const auto [begins, ends] = block.partitions;
    const Stretches peers = block.peers;
    const int64_t first = block.first;
    switch (function_) {
      case F_ROW_NUMBER: return for_each_row(block, [=](uint32_t row) { return first + row - begins[row] + 1; });
      case F_RANK_: return for_each_row(block, [=](uint32_t row) { return peers.begins[row] - begins[row] + 1; });
      case F_DENSE_RANK_:
        return for_each_row(block, [=, this](uint32_t row) {
          return dense_rank_ =
                     (begins[row] == first + row ? 0 : dense_rank_) + (peers.begins[row] == first + row ? 1 : 0);
        });
      case F_PERCENT_RANK_:
        return for_each_row(block, [=](uint32_t row) {
          return static_cast<double>(peers.begins[row] - begins[row]) /
                 static_cast<double>(std::max<int64_t>(ends[row] - begins[row] - 1, 1));
        });
      default:
        return for_each_row(block, [=](uint32_t row) {
          return static_cast<double>(peers.ends[row] - begins[row]) / static_cast<double>(ends[row] - begins[row]);
        });
    }
  }

 private:
  Oid function_;
  int64_t dense_rank_ = 0;
};

// The first tiles of a partition each have one more row than the others.
class Tiles final : public WindowFunction {
 public:
  explicit Tiles(Constant* count) : WindowFunction(Needs::kPartitions), count_(count) {}

  Vector evaluate(const WindowBlock& block) override {
    if (count_->value().is_null(0)) return all_null(count_->type(), block.size(), block.arena());
    const int64_t tiles = count_->value().words[0];
    if (tiles <= 0) throw Error{ERRCODE_INVALID_ARGUMENT_FOR_NTILE, "argument of ntile must be greater than zero"};
    return for_each_row(block, [&](uint32_t row) {
      const int64_t size = block.partitions.ends[row] - block.partitions.begins[row];
      const int64_t place = block.first + row - block.partitions.begins[row];
      const int64_t small = size / tiles;
      const int64_t large_tiles = size % tiles;
      return 1 + (place < large_tiles * (small + 1) ? place / (small + 1) : (place - large_tiles) / small);
    });
  }

 private:
  Constant* count_;
};

}  // namespace

bool is_ranking(Oid function) {
  return function == F_ROW_NUMBER || function == F_RANK_ || function == F_DENSE_RANK_ || function == F_PERCENT_RANK_ ||
         function == F_CUME_DIST_ || function == F_NTILE;
}

std::unique_ptr<WindowFunction> make_ranking(const Aggref* call, std::span<Expr* const> inputs, Compiler& compiler) {
  if (call->aggfnoid == F_NTILE) return std::make_unique<Tiles>(compiler.compile_constant(inputs[1]));
  return is_ranking(call->aggfnoid) ? std::make_unique<Ranking>(call->aggfnoid) : nullptr;
}

}  // namespace colonnade::exec
