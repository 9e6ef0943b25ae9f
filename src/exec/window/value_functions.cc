// The window functions that evaluate their argument for another row. They do that for no other rows than PostgreSQL.

#include "exec/window/window_function.h"
#include "pg/boundary.h"
#include "vector/assembler.h"

extern "C" {
#include "utils/fmgroids.h"
}

namespace colonnade::exec {
namespace {

enum class Source : uint8_t { kBefore, kAfter, kFromFrameStart, kFrameEnd };

std::optional<Source> source_of(Oid function) {
  // clang-format off
  switch (function) {
    case F_LAG_ANYELEMENT: case F_LAG_ANYELEMENT_INT4: case F_LAG_ANYCOMPATIBLE_INT4_ANYCOMPATIBLE: return Source::kBefore;
    case F_LEAD_ANYELEMENT: case F_LEAD_ANYELEMENT_INT4: case F_LEAD_ANYCOMPATIBLE_INT4_ANYCOMPATIBLE: return Source::kAfter;
    case F_FIRST_VALUE: case F_NTH_VALUE: return Source::kFromFrameStart;
    case F_LAST_VALUE: return Source::kFrameEnd;
    default: return std::nullopt;
  }
  // clang-format on
}

class ValueFunction final : public WindowFunction {
 public:
  // The arguments are the value, and perhaps a distance and a default.
  ValueFunction(Source source, std::span<Expr* const> arguments, Compiler& compiler)
      : WindowFunction(source == Source::kBefore || source == Source::kAfter ? Needs::kPartitions : Needs::kFrames),
        source_(source),
        value_(compiler.compile(arguments[0])),
        distance_(arguments.size() > 1 ? compiler.compile(arguments[1]) : nullptr),
        default_(arguments.size() > 2 ? compiler.compile(arguments[2]) : nullptr) {}

  Vector evaluate(const WindowBlock& block) override {
    Arena& arena = block.arena();
    const uint32_t size = block.size();
    const Vector distances =
        distance_ != nullptr ? distance_->evaluate(block.rows) : Vector::of_words(arena.filled<int64_t>(size, 1), size);
    auto* positions = arena.array<int64_t>(size);
    auto* is_outside = arena.array<uint8_t>(size);
    needs() == Needs::kFrames ? find_in_frames(block, distances, positions, is_outside)
                              : find_in_partitions(block, distances, positions, is_outside);
    const uint8_t* is_missing = either(is_outside, distances.nulls, size, arena);

    WindowRows::Picked picked;
    if (value_->column() && default_ == nullptr) {
      for (uint32_t row = 0; row < size; ++row)
        positions[row] = is_missing[row] != 0 ? block.first + row : positions[row];
      return with_nulls(value_->evaluate(picked.at(block.all_rows, {positions, size}, arena)), is_missing, arena);
    }
    Assembler values(value_->type());
    if (const Rows found = rows_not_null(is_missing, size, arena); found.size > 0) {
      if (!found.is_all()) positions = pick(positions, found.positions, found.size, arena);
      values.add(found, value_->evaluate(picked.at(block.all_rows, {positions, found.size}, arena)));
    }
    const Rows outside =
        rows_where(size, arena, [&](uint32_t row) { return is_outside[row] != 0 && !distances.is_null(row); });
    Selection selection;
    if (default_ != nullptr && outside.size > 0)
      values.add(outside, default_->evaluate(selection.of(block.rows, outside)));
    return values.finish(size, arena);
  }

 private:
  void find_in_partitions(const WindowBlock& block, const Vector& distances, int64_t* __restrict positions,
                          uint8_t* __restrict is_outside) const {
    const auto [begins, ends] = block.partitions;
    const int64_t sign = source_ == Source::kBefore ? -1 : 1;
    const int64_t first = block.first;
    for (uint32_t row = 0; row < distances.size; ++row) {
      positions[row] = first + row + sign * distances.words[row];
      is_outside[row] =
          static_cast<uint8_t>(positions[row] < begins[row]) | static_cast<uint8_t>(positions[row] >= ends[row]);
    }
  }

  void find_in_frames(const WindowBlock& block, const Vector& distances, int64_t* positions,
                      uint8_t* is_outside) const {
    for (uint32_t row = 0; row < distances.size; ++row) {
      int64_t passed = distances.is_null(row) ? 0 : distances.words[row] - 1;
      if (passed < 0)
        throw Error{ERRCODE_INVALID_ARGUMENT_FOR_NTH_VALUE, "argument of nth_value must be greater than zero"};
      is_outside[row] = 1;
      for (const auto& [begins, ends] : block.frames) {
        if (passed < ends[row] - begins[row]) {
          positions[row] = source_ == Source::kFrameEnd ? ends[row] - 1 : begins[row] + passed;
          is_outside[row] = 0;
          if (source_ == Source::kFromFrameStart) break;
        } else {
          passed -= ends[row] - begins[row];
        }
      }
    }
  }

  Source source_;
  Expression* value_;
  Expression* distance_;
  Expression* default_;
};

}  // namespace

bool is_value_function(Oid function) { return source_of(function).has_value(); }

std::unique_ptr<WindowFunction> make_value_function(const Aggref* call, std::span<Expr* const> inputs,
                                                    Compiler& compiler) {
  const auto source = source_of(call->aggfnoid);
  return source ? std::make_unique<ValueFunction>(*source, inputs.subspan(1), compiler) : nullptr;
}

}  // namespace colonnade::exec
