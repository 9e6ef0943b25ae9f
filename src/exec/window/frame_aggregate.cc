// An aggregate over each row's frame. It is put together as over groups, with the frames for groups, and each frame is
// computed once however many rows have it.

#include <numeric>

#include "exec/aggregate/aggregate_function.h"
#include "exec/window/frame_states.h"
#include "exec/window/running_sums.h"
#include "vector/assembler.h"

extern "C" {
#include "nodes/makefuncs.h"
}

namespace colonnade::exec {
namespace {

// All that is kept for one argument.
struct Argument {
  FrameValues values;
  RunningTotals totals{values};
  std::deque<SequentialSums> float_sums;
  std::deque<FrameStates> states;
  const int64_t* counts = nullptr;  // For the present frames, once they are known.

  Argument(Expr* node, Expr* filter, Compiler& compiler) : values(node, filter, compiler) {}
};

class FrameAggregate final : public WindowFunction, Accumulators {
 public:
  FrameAggregate(const AggregateFunction& function, std::span<Expr* const> inputs, Compiler& compiler)
      : WindowFunction(Needs::kFrames), compiler_(compiler), filter_(inputs[0]) {
    const AggregateCall call = function.call_with(inputs, compiler.node());
    type_ = call.result_type;
    results_ = function.start(call, *this);
  }

  void restart() override {
    last_frame_.clear();
    for (Argument& argument : arguments_) {
      argument.values.restart();
      argument.totals.restart();
      for (SequentialSums& sums : argument.float_sums) sums.restart();
      for (FrameStates& states : argument.states) states.restart();
    }
  }

  Vector evaluate(const WindowBlock& block) override {
    Arena& arena = block.arena();
    const uint32_t size = block.size();
    const uint8_t* is_new = flag_new_frames(block);
    const Rows firsts = rows_where(size, arena, [is_new](uint32_t row) { return is_new[row] != 0; });
    Vector values = firsts.size > 0 ? compute(block, firsts) : copy_of(last_value_, arena);
    if (is_new[0] == 0 && firsts.size > 0) values = after_last_value(values, arena);
    last_value_arena_.reset();
    last_value_ = copy_of(gather(values, consecutive(values.size - 1, 1, arena), arena), last_value_arena_);
    if (values.size == size) return values;

    auto* places = arena.array<uint32_t>(size);
    places[0] = 0;
    for (uint32_t row = 1, place = 0; row < size; ++row) places[row] = place += is_new[row];
    return gather(values, std::span<const uint32_t>(places, size), arena);
  }

 private:
  const uint8_t* flag_new_frames(const WindowBlock& block) {
    const uint32_t size = block.size();
    auto* __restrict is_new = block.arena().filled<uint8_t>(size, 0);
    last_frame_.resize(2 * block.frames.size(), -1);
    auto last = last_frame_.begin();
    for (const Stretches part : block.frames) {
      for (const int64_t* edges : {part.begins, part.ends}) {
        is_new[0] |= static_cast<uint8_t>(std::exchange(*last++, edges[size - 1]) != edges[0]);
        for (uint32_t row = 1; row < size; ++row) is_new[row] |= static_cast<uint8_t>(edges[row] != edges[row - 1]);
      }
    }
    return is_new;
  }

  Vector compute(const WindowBlock& block, Rows rows) {
    Arena& arena = block.arena();
    const auto of_rows = [&](const int64_t* edges) {
      return rows.is_all() ? edges : pick(edges, rows.positions, rows.size, arena);
    };
    const std::span parts(arena.array<Stretches>(block.frames.size()), block.frames.size());
    for (size_t i = 0; i < parts.size(); ++i)
      parts[i] = {of_rows(block.frames[i].begins), of_rows(block.frames[i].ends)};
    frames_ = {&block.all_rows, parts, rows.size};
    for (Argument& argument : arguments_) argument.counts = nullptr;
    return results_(consecutive(0, rows.size, arena), arena);
  }

  // The last block's last value, and then these.
  Vector after_last_value(const Vector& values, Arena& arena) const {
    auto* places = arena.array<uint16_t>(values.size + 1);
    std::iota(places, places + values.size + 1, 0);
    Assembler all(type_);
    all.add({places, 1}, copy_of(last_value_, arena));
    all.add({places + 1, values.size}, values);
    return all.finish(values.size + 1, arena);
  }

  Argument& argument_for(Expr* node) {
    const auto known = std::ranges::find_if(
        arguments_, [node](const Argument& one) { return pg_call([&] { return equal(one.values.node(), node); }); });
    return known != arguments_.end() ? *known : arguments_.emplace_back(node, filter_, compiler_);
  }

  const int64_t* counts_of(Argument& argument, Arena& arena) const {
    if (argument.counts == nullptr) argument.counts = argument.totals.counts(frames_, arena);
    return argument.counts;
  }

  Vector null_without_values(const Vector& sums, Argument& argument, Arena& arena) const {
    const int64_t* counts = counts_of(argument, arena);
    auto* __restrict is_empty = arena.array<uint8_t>(sums.size);
    for (uint32_t frame = 0; frame < sums.size; ++frame) is_empty[frame] = counts[frame] == 0 ? 1 : 0;
    return with_nulls(sums, is_empty, arena);
  }

  AggregateResult row_count() override {
    if (filter_ != nullptr)
      return value_count(pg_call([] { return reinterpret_cast<Expr*>(makeBoolConst(true, false)); }));
    return [this](std::span<const uint32_t> /*groups*/, Arena& arena) {
      auto* __restrict counts = arena.filled<int64_t>(frames_.count, 0);
      for (const auto& [begins, ends] : frames_.parts) {
        for (uint32_t frame = 0; frame < frames_.count; ++frame) counts[frame] += ends[frame] - begins[frame];
      }
      return Vector::of_words(counts, frames_.count);
    };
  }

  AggregateResult value_count(Expr* node) override {
    return [this, &argument = argument_for(node)](std::span<const uint32_t> /*groups*/, Arena& arena) {
      return Vector::of_words(counts_of(argument, arena), frames_.count);
    };
  }

  AggregateResult states(const AccumulatorKind& kind, Expr* node) override {
    Argument& argument = argument_for(node);
    FrameStates& general = argument.states.emplace_back(argument.values, kind);
    const bool is_exact = kind.make == make_exact_sum;
    if (is_exact) argument.totals.keep_sums();
    const bool is_float = kind.make == make_double_sum || kind.make == make_float_sum;
    SequentialSums* floats =
        is_float ? &argument.float_sums.emplace_back(argument.values, kind.make == make_float_sum) : nullptr;
    return [=, this, &argument, &general](std::span<const uint32_t> /*groups*/, Arena& arena) {
      std::optional<Vector> sums = is_exact ? argument.totals.sums(frames_, arena) : std::nullopt;
      if (const double* reals = is_float ? floats->sums(frames_, arena) : nullptr)
        sums = Vector::of_reals(reals, frames_.count);
      return sums ? null_without_values(*sums, argument, arena) : general.of(frames_, arena);
    };
  }

  Compiler& compiler_;
  Expr* filter_;
  ValueType type_;
  std::deque<Argument> arguments_;
  AggregateResult results_;

  Frames frames_;
  std::vector<int64_t> last_frame_;  // Its edges.
  Vector last_value_;
  Arena last_value_arena_;
};

}  // namespace

std::unique_ptr<WindowFunction> make_frame_aggregate(const Aggref* call, std::span<Expr* const> inputs,
                                                     Compiler& compiler) {
  const auto function = AggregateFunction::of(call);
  return function ? std::make_unique<FrameAggregate>(*function, inputs, compiler) : nullptr;
}

}  // namespace colonnade::exec
