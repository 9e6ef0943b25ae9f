#pragma once

#include <memory>

#include "exec/expr/compiler.h"
#include "exec/window/window_rows.h"

namespace colonnade::exec {

// One block of a window's rows, with what surrounds each of them.
struct WindowBlock {
  WindowRows& all_rows;
  Batch& rows;
  int64_t first;  // The position of its first row.
  Stretches partitions;
  Stretches peers;                    // These two are set only if a function needs them.
  std::span<const Stretches> frames;  // Exclusion cuts a frame into as many as three parts, in their order.

  uint32_t size() const { return rows.size(); }
  Arena& arena() const { return rows.arena(); }
};

class WindowFunction {
 public:
  enum class Needs : uint8_t { kPartitions, kPeers, kFrames };

  explicit WindowFunction(Needs needs) : needs_(needs) {}
  virtual ~WindowFunction() = default;

  Needs needs() const { return needs_; }
  // The rows are others from here on.
  virtual void restart() {}
  // Is called for each block in turn.
  virtual Vector evaluate(const WindowBlock& block) = 0;

 private:
  Needs needs_;
};

// A call in a window has the form of an aggregate's, with its inputs over the scan tuple. Each gives null for another
// kind of function.
using MakeWindowFunction = std::unique_ptr<WindowFunction>(const Aggref* call, std::span<Expr* const> inputs,
                                                           Compiler& compiler);
MakeWindowFunction make_ranking, make_value_function, make_gap_filler, make_frame_aggregate;

// Whether the first three of those take it.
bool is_ranking(Oid function);
bool is_value_function(Oid function);
bool is_gap_filler(Oid function);  // Server-style.

}  // namespace colonnade::exec
