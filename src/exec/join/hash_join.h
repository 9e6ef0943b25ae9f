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
// If the probe rows come in the order of a key, a table that is too large gives way to bands: see KeyBands.
//
// In a parallel plan each process has its share of the probe rows. Unless the node is parallel-aware, it also runs the
// whole build side for a table of its own. Otherwise the processes run the build side together, into a shared store,
// and go on by how many rows that gave:
// - If they are few, each process makes a table of them all.
// - If they are many and bands suit every process's first probe rows, each makes tables of its own bands.
// - Otherwise both sides go to shared partitions, and each partition is joined by one process.
// In the first two cases, the build rows that are returned on their own come once all processes have finished probing
// and have told what they matched. hash_join_start.cc has these choices.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "exec/join/build_matches.h"
#include "exec/join/join_side.h"
#include "exec/join/key_bands.h"
#include "exec/join/matcher.h"
#include "exec/spill/exchange.h"
#include "exec/spill/partitioner.h"

namespace colonnade::exec {

// The scan tuple has the probe child's columns, then the build child's. The node's custom_exprs are the comparisons of
// the keys, each with the probe side on the left, then the operands of the bounds, and then what else a pair must meet
// to match.
struct JoinPlan {
  // It decides only how shared build rows are stored before their number is known.
  enum class Expected : uint8_t { kOneTable, kBands, kPartitions };

  JoinType type;
  int key_count;
  std::span<const RangeBound> bounds;
  bool has_partial_build;
  int most_copied_rows;  // Up to so many build rows, a table in each process costs less than exchanging the probe rows.
  Expected expected = Expected::kOneTable;
  int band_key = -1;  // The key in whose order the probe rows are likely to come.
  std::span<const EqualColumns> equal_columns{};

  auto fields() {
    return std::tie(type, key_count, bounds, has_partial_build, most_copied_rows, expected, band_key, equal_columns);
  }
  bool may_use_bands() const { return band_key >= 0; }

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
  struct Spill {
    Partitioner build;
    Partitioner probe;
    int resident_bits = 0;
    uint32_t partition = 0;  // The one whose pass is under way.
  };

  enum class State : uint8_t { kUnstarted, kProbing, kFinishingTable, kBetweenTables };

  void push_down_keys();
  RowStore empty_table_rows() const;
  std::unique_ptr<Spill> make_spill(std::unique_ptr<PartitionStore> build, std::unique_ptr<PartitionStore> probe) const;
  void start_pass(int level);
  void fill_table();
  bool is_full(size_t memory_limit);
  Batch* resident_part(Batch& batch, std::span<const Vector>& keys, Partitioner& others, Selection& selection);
  void drain_table(const std::function<void(Batch& batch, std::span<const Vector> keys)>& take);
  void shrink_table();
  void start_probing();
  bool start_next_probe();
  bool is_in_bands() const { return bands_ && !is_past_bands_; }
  Batch* part_in_band(Batch& batch, std::span<const Vector>& keys);
  void note_matches();
  bool start_next_table();
  bool start_strays();
  bool start_put_off_rows();
  bool start_next_lone_rows();
  bool learns_all_matches();
  void close_stores();

  // These are in hash_join_start.cc.
  std::vector<size_t> shared_log_bytes() const override;
  void start();
  void start_together(Exchange& shared);
  void deal_out_the_rest(Exchange& shared);
  void deal_out(JoinSide& side, Partitioner& partitions);
  std::optional<size_t> key_of_runs() const;
  void open_runs(std::unique_ptr<PartitionStore> store, bool sorts);
  void add_to_runs(Batch& batch, std::span<const Vector> keys);
  void finish_runs();
  void move_table_to_runs();
  void take_keys_from_runs();
  uint64_t bytes_per_row(const PartitionStore& build_rows) const;
  bool takes_copies(const PartitionStore& build_rows) const;
  void start_copy(PartitionStore& build_rows);
  bool prepare_bands();
  void start_bands();

  Driver& driver_;
  PlanState& node_;
  const PlanState* probe_child_;
  JoinPlan plan_;
  JoinRules rules_;
  bool has_no_keys_;
  List* comparisons_;  // A join with no keys has one that is always true.
  size_t memory_limit_;
  JoinSide probe_;
  JoinSide build_;
  Filter conditions_;
  JoinTable table_;
  RangeIndex ranges_;
  Matcher matcher_;
  Bitmapset* table_parameters_;  // Those that the table depends on.

  State state_ = State::kUnstarted;
  int level_ = 0;
  Spill* own_spill_ = nullptr;  // Of this pass.
  Selection resident_probe_rows_;
  bool has_all_build_rows_ = false;                // In the table.
  std::vector<std::optional<Vector>> known_keys_;  // Of all build rows, for the probe side's scans.
  Arena key_arena_;

  // For a pass that takes several tables.
  bool has_many_tables_ = false;
  bool has_more_tables_ = false;
  GrowingArray<uint8_t> probe_matched_;
  size_t probe_rows_seen_ = 0;

  std::vector<std::unique_ptr<Spill>> spills_;  // A spill's partitions come before those below it.
  std::unique_ptr<Spill> unclaimed_;            // The shared partitions, where the processes don't join by them.
  std::optional<RunStore> runs_;                // The build rows, for copies or bands.
  std::optional<KeyBands> bands_;
  std::optional<BuildMatches> matches_;  // While build rows that are returned on their own must wait.
  bool has_all_matches_ = false;
  bool may_spill_ = true;
  bool is_past_bands_ = false;
  RunStore::Reader run_reader_;
  PartitionStore::Reader build_reader_;
  PartitionStore::Reader probe_reader_;
};

}  // namespace colonnade::exec
