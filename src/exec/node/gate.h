#pragma once

#include "exec/node/input.h"
#include "pg/boundary.h"

extern "C" {
#include "executor/executor.h"
}

namespace colonnade::exec {

// A child's rows, or none, by conditions that don't depend on them. They are the node's custom_exprs, and are tested
// once for each scan, before the child is run.
class Gate final : public Operator {
 public:
  Gate(Driver& driver, PlanState* child)
      : node_(driver.node().ps),
        input_(driver, child, columns_of(driver.own_expressions())),
        conditions_(pg_call([&] { return ExecInitQual(driver.plan().custom_exprs, &node_); })) {}

  Batch* next() override {
    if (!is_open_) is_open_ = pg_call([this] { return ExecQualAndReset(conditions_, node_.ps_ExprContext); });
    return *is_open_ ? input_.next() : nullptr;
  }
  bool reads_first(const PlanState& /*child*/) const override { return false; }
  void add_runtime_filter(int column, const RuntimeFilter& filter) override {
    input_.add_runtime_filter(column, filter);
  }
  void release_memory() override { input_.release_memory(); }
  void rescan() override {
    is_open_.reset();
    input_.rescan();
  }
  void end() override {}

 private:
  PlanState& node_;
  Input input_;
  ExprState* conditions_;
  std::optional<bool> is_open_;
};

}  // namespace colonnade::exec
