// A hybrid hash join.
//
// A *pass* joins a source of build rows with a source of probe rows: first the two children, and later their spilled
// partitions. It fills a table, streams the probe rows past it, and returns the build rows that its type of join wants
// on their own.
//
// If the table outgrows its memory, only the rows whose hashes have zeros in some low bits stay *resident*, and each
// further overflow takes one more bit. The other rows of both sides go to partitions, for passes one level down. So the
// first results come as early as without a spill. Where no hash can split the build rows, as with one hot key, the pass
// takes them a tableful at a time, and reads its probe rows again for each.
//
//   kUnstarted -> kProbing -> kFinishingTable -> kBetweenTables -> kProbing ... -> the end
//
// In a parallel plan each process has its share of the probe rows. Unless the node is parallel-aware, it also runs the
// whole build side for a table of its own. Otherwise the processes run the build side together, into shared partitions,
// and go on by how many rows that gave:
// - If they are few, each process makes a table of them all. Build rows that are returned on their own come from the
//   last process to finish probing, which the others tell what they have matched.
// - If they are many, the probe rows go to shared partitions too, and each partition is joined by one process.
#pragma once

#include <memory>
#include <vector>

#include "exec/join/matcher.h"
#include "exec/node/driver.h"
#include "exec/node/input.h"
#include "exec/spill/exchange.h"
#include "exec/spill/partitioner.h"

namespace colonnade::exec {

// The scan tuple has the probe child's columns, then the build child's. The node's custom_exprs are the comparisons of
// the keys, each with the probe side on the left, then the operands of the bounds, and then what else a pair must meet
// to match.
struct JoinPlan {
  JoinType type;
  int key_count;
  std::span<const RangeBound> bounds;
  bool has_partial_build;
  int most_copied_rows;  // Up to so many build rows, a table in each process costs less than exchanging the probe rows.
  std::span<const EqualColumns> equal_columns{};

  auto fields() { return std::tie(type, key_count, bounds, has_partial_build, most_copied_rows, equal_columns); }

  std::span<Expr* const> operands_in(const CustomScan& plan) const {
    return items<Expr>(plan.custom_exprs).subspan(key_count, 2 * bounds.size());
  }
  // Server-style.
  List* keys_in(const CustomScan& plan) const { return list_copy_head(plan.custom_exprs, key_count); }
  List* conditions_in(const CustomScan& plan) const {
    return list_copy_tail(plan.custom_exprs, key_count + 2 * static_cast<int>(bounds.size()));
  }
};

class HashJoin final : public ExchangingOperator {
 public:
  HashJoin(Driver& driver, PlanState* probe, PlanState* build, const JoinPlan& plan);

  Batch* next() override;
  bool reads_first(const PlanState& child) const override;
  bool shows_order(const PlanState& child, bool own_order_is_seen) const override {
    return own_order_is_seen && !reads_first(child);
  }
  void add_runtime_filter(int column, const RuntimeFilter& filter) override;
  void rescan() override;
  void end() override;

 private:
  // The rows of one side, in pieces, with their keys.
  class Side {
   public:
    // `operand` says which of each comparison's two is this side's key.
    Side(Driver& driver, PlanState* child, int first_column, const List* comparisons, int operand);

    Input& input() { return input_; }
    int first_column() const { return first_column_; }
    Expression& key(size_t index) const { return *keys_[index]; }
    RowStore empty_store() const { return driver_.store_for(columns_, first_column_); }

    void open(BatchSource& source);
    // Reads one batch ahead.
    bool is_at_end();
    // Null at the end.
    Batch* next(bool avoids_errors = false);
    std::span<const Vector> evaluate_keys(Batch& batch) const;
    std::span<const Vector> last_keys() const { return last_keys_; }

   private:
    Driver& driver_;
    int first_column_;
    std::vector<int> columns_;
    Input input_;
    std::vector<Expression*> keys_;
    BatchSource* source_ = nullptr;
    Cutter pieces_;
    std::span<const Vector> last_keys_;
  };

  struct Spill {
    Partitioner build;
    Partitioner probe;
    int resident_bits = 0;
    uint32_t partition = 0;  // The one whose pass is under way.
  };

  enum class State : uint8_t { kUnstarted, kProbing, kFinishingTable, kBetweenTables };

  void push_down_keys();
  std::vector<size_t> shared_log_bytes() const override { return {kSharedLogBytes, kSharedLogBytes}; }
  std::unique_ptr<Spill> make_spill(std::unique_ptr<PartitionStore> build, std::unique_ptr<PartitionStore> probe) const;
  void start();
  void start_together(Exchange& shared);
  void deal_out(Side& side, Partitioner& partitions);
  bool takes_copies(const PartitionStore& build_rows) const;
  bool learns_all_matches();
  void start_pass(int level);
  void fill_table();
  bool is_full(size_t memory_limit);
  Batch* resident_part(Batch& batch, std::span<const Vector>& keys, Partitioner& others, Selection& selection);
  void shrink_table();
  void start_probing();
  bool start_next_probe();
  bool start_next_table();

  Driver& driver_;
  PlanState& node_;
  const PlanState* probe_child_;
  JoinPlan plan_;
  JoinRules rules_;
  bool has_no_keys_;
  List* comparisons_;  // A join with no keys has one that is always true.
  size_t memory_limit_;
  Side probe_;
  Side build_;
  Filter conditions_;
  JoinTable table_;
  RangeIndex ranges_;
  Matcher matcher_;
  Bitmapset* table_parameters_;  // Those that the table depends on.

  State state_ = State::kUnstarted;
  int level_ = 0;
  Spill* own_spill_ = nullptr;  // Of this pass.
  Selection resident_probe_rows_;
  std::vector<Vector> build_keys_;  // For the probe side's scans. Empty unless the table has the whole build side.
  Arena key_arena_;

  // For a pass that takes several tables.
  bool has_many_tables_ = false;
  bool has_more_tables_ = false;
  GrowingArray<uint8_t> probe_matched_;
  size_t probe_rows_seen_ = 0;

  std::vector<std::unique_ptr<Spill>> spills_;  // A spill's partitions come before those below it.
  // Where each process has a table of all build rows: those, and in place of probe rows the numbers of the matched
  // ones.
  std::unique_ptr<Spill> copied_;
  bool shares_matches_ = false;
  PartitionStore::Reader build_reader_;
  PartitionStore::Reader probe_reader_;
};

}  // namespace colonnade::exec
