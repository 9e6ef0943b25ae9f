#pragma once

#include "pg/boundary.h"

extern "C" {
#include "executor/executor.h"
}

namespace colonnade::exec {

// The executor state in which writers keep their slots, expressions and indexes. A COPY doesn't share its own. It is
// under the current memory context, which frees it after an error.
class WritingExecutor {
 public:
  // Makes its memory the current context.
  class Scope {
   public:
    explicit Scope(const WritingExecutor& executor) : outer_(MemoryContextSwitchTo(executor.memory())) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { MemoryContextSwitchTo(outer_); }

   private:
    MemoryContext outer_;
  };

  WritingExecutor()
      : state_(pg_call([] {
          EState* state = CreateExecutorState();
          state->es_plannedstmt = makeNode(PlannedStmt);
          return state;
        })) {}

  EState* get() const { return state_; }
  MemoryContext memory() const { return state_->es_query_cxt; }
  void close() {
    pg_call([this] {
      ExecResetTupleTable(state_->es_tupleTable, false);
      FreeExecutorState(state_);
    });
  }

 private:
  EState* state_;
};

}  // namespace colonnade::exec
