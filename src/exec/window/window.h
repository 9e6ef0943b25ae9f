// Window functions, for windows that have one PARTITION BY and whose orders begin alike.
//
// The rows are split by a hash of their partition keys, and each share is sorted alone, which keeps it in the
// processor's cache. In a parallel plan the processes exchange the shares, and each takes some. Without partition keys,
// or where the consumer wants the order, all rows are one share.
//
// The functions then go through the sorted rows a block at a time. They reach other rows by position, through
// WindowRows, so a partition need not fit in memory.
#pragma once

#include <deque>

#include "exec/node/input.h"
#include "exec/sort/first_rows.h"
#include "exec/spill/exchange.h"
#include "exec/window/frame.h"
#include "vector/keys/equality.h"

namespace colonnade::exec {

// The scan tuple has the child's columns, then each frame's calls. The node's custom_exprs have, for each frame, its
// two offsets or nulls, and the inputs of its calls.
struct WindowPlan {
  std::span<const SortKey> keys;
  int partition_key_count;
  bool splits_by_hash;
  std::span<const FramePlan> frames;
  // Unless it is 0, the node's filter passes only so many of a partition's first rows, with ties.
  uint32_t wanted_rows;

  auto fields() { return std::tie(keys, partition_key_count, splits_by_hash, frames, wanted_rows); }
};

class Window final : public ExchangingOperator, private Batch {
 public:
  Window(Driver& driver, PlanState* child, const WindowPlan& plan);

  Batch* next() override;
  bool reads_first(const PlanState& /*child*/) const override { return true; }
  bool shows_order(const PlanState& /*child*/, bool /*own_order_is_seen*/) const override { return true; }
  void rescan() override;
  void end() override;

 private:
  // A frame, with the functions over it.
  struct Clause {
    Frame frame;
    TieStarts* peer_starts = nullptr;  // Null if nothing needs them.
    bool needs_frames = false;
    std::vector<std::unique_ptr<WindowFunction>> functions;

    Clause(const FramePlan& plan, std::span<Expr* const> offsets, const Sorter& sorter, Compiler& compiler)
        : frame(plan, offsets, sorter.order(), sorter.rows(), compiler) {}
  };

  std::vector<size_t> shared_log_bytes() const override { return {kSharedLogBytes}; }
  void add_clauses(Driver& driver);
  void read_input(const FirstRows::Sink& sink);
  void split_input();
  bool load_share();
  void evaluate_block();
  Vector fetch(int index, Rows rows, Arena& arena) override;

  PlanState& node_;
  WindowPlan plan_;
  int child_width_;
  Input input_;
  std::vector<Equality> partition_keys_;
  Sorter sorter_;
  std::optional<FirstRows> first_rows_;
  WindowRows rows_;
  TieStarts& partition_starts_;
  std::deque<Clause> clauses_;

  bool has_started_ = false;
  std::unique_ptr<PartitionStore> shares_;
  int64_t next_block_ = 0;
  WindowRows::Picked picked_;
  Batch* block_rows_ = nullptr;
  std::vector<Vector> results_;
  Arena arena_;
};

}  // namespace colonnade::exec
