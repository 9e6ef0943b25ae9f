#pragma once

#include <functional>
#include <optional>

#include "exec/node/counters.h"
#include "vector/batch.h"
#include "vector/keys/comparison.h"

extern "C" {
#include "access/parallel.h"
#include "nodes/execnodes.h"
}

namespace colonnade::exec {

// A consumer's word that it will drop the rows whose value in some column fails a test. A scan may drop them early.
struct RuntimeFilter {
  Domain domain;
  std::optional<Sign> sign;  // Against the operand's one value. Empty for equality with any of its values.
  bool keeps_nulls = false;
  // Null until the consumer knows. Without a sign, it doesn't change before a rescan.
  std::function<const Vector*()> operand;
  // The test gets strict soonest if a scan begins with the table's last rows.
  bool newest_first = false;
  // It has come through a Gather, so the workers know nothing of it.
  bool is_leaders_alone = false;
};

// A consumer's offer to take many rows by the summaries of their columns. It returns false if those are not enough.
using SummaryOf = std::function<Summary(int column)>;
using Summarizer = std::function<bool(uint32_t rows, const SummaryOf& summary_of)>;

inline size_t work_mem_bytes() { return static_cast<size_t>(work_mem) * 1024; }

// The work of one plan node, up to its filter and its target list. The batches' columns are the node's scan tuple.
class Operator : public BatchSource {
 public:
  virtual ~Operator() = default;

  // Whether it reads all of a child's rows before it returns any. Otherwise it reads them as its own are wanted.
  virtual bool reads_first(const PlanState& child) const = 0;
  // Whether the order of a child's rows can be seen in the result, given whether that of its own rows can.
  virtual bool shows_order(const PlanState& /*child*/, bool own_order_is_seen) const { return own_order_is_seen; }
  virtual void add_runtime_filter(int /*column*/, const RuntimeFilter& /*filter*/) {}
  virtual void set_summarizer(const Summarizer& /*summarizer*/) {}
  // Gives the slot the TID of a row of the last batch, if it has one.
  virtual void identify(uint32_t /*row*/, TupleTableSlot* /*slot*/) {}

  // It has returned its last row. An Append keeps each of its children to the end, and they should not all hold memory.
  virtual void release_memory() {}
  virtual void rescan() = 0;
  // Closes files and releases pins. It then returns no rows before a rescan. Not called after an error.
  virtual void end() = 0;

  // For a node that the processes of a parallel plan run together.
  virtual size_t shared_size(int /*workers*/) const { return 0; }
  virtual void create_shared(void* /*memory*/, ParallelContext* /*context*/) {}
  virtual void reset_shared() {}
  virtual void attach_shared(void* /*memory*/) {}
  // The shared memory is about to go.
  virtual void detach_shared() {}
};

}  // namespace colonnade::exec
