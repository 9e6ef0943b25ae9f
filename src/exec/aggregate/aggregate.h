// GROUP BY, DISTINCT and aggregates.
//
// One pass over the input fills a table of groups for each grouping set, or for the finest ones, whose groups then
// feed the coarser ones. A DISTINCT aggregate first fills a table of
// keys and values, which then feeds the groups. Every table spills by itself, as Grouping describes.
//
// Many sets with DISTINCT would each write a copy of the input. So once one of their tables is full, the rest of the
// input goes to a spool, and the sets take their turns with it: each is finished and returned before the next goes on.
//
// In a parallel plan all tables are exchanged, the distinct values before the groups, and each process returns some of
// the groups, complete.
#pragma once

#include <memory>
#include <vector>

#include "exec/aggregate/first_keys.h"
#include "exec/aggregate/grouping_set.h"
#include "exec/aggregate/wanted_keys.h"
#include "exec/node/input.h"
#include "exec/spill/exchange.h"
#include "exec/spill/spool.h"

namespace colonnade::exec {

class Aggregate final : public ExchangingOperator {
 public:
  Aggregate(Driver& driver, PlanState* child, const AggregatePlan& plan);

  Batch* next() override;
  bool reads_first(const PlanState& /*child*/) const override { return true; }
  bool shows_order(const PlanState& /*child*/, bool /*own_order_is_seen*/) const override {
    return !std::ranges::all_of(tables_, &Grouping::merges_exactly);
  }
  void add_runtime_filter(int column, const RuntimeFilter& filter) override;
  void rescan() override;
  void end() override;

 private:
  std::vector<size_t> shared_log_bytes() const override;
  void derive_coarser_sets();
  void share_memory(size_t wanted);
  bool can_keep_groups();
  std::span<Grouping* const> distinct_values() const { return std::span(tables_).subspan(sets_.size()); }
  void compute();
  void read_input();
  void finish_from_spool(GroupingSet& set);

  AggregatePlan plan_;
  PlanState& node_;
  int child_width_;
  Input input_;
  WantedKeys wanted_keys_;
  size_t memory_share_;  // Of each table.
  std::optional<FirstKeys> first_keys_;
  Spool spool_;
  std::vector<std::unique_ptr<GroupingSet>> sets_;
  std::vector<Grouping*> tables_;  // The groups of each set, then all tables of distinct values.
  std::vector<GroupingSet*> finest_first_;
  std::vector<GroupingSet*> fed_by_input_;

  bool computed_ = false;
  bool keeps_all_groups_ = false;
  size_t next_set_ = 0;
  size_t finished_sets_ = 0;
};

}  // namespace colonnade::exec
