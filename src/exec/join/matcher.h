#pragma once

#include "exec/expr/filter.h"
#include "exec/join/joined_batch.h"
#include "exec/join/range_index.h"

namespace colonnade::exec {

// Which rows a type of join returns. The probe side is the outer one.
struct JoinRules {
  bool pairs = false;               // All that match.
  bool matched_probe_rows = false;  // Once each.
  bool unmatched_probe_rows = false;
  bool matched_build_rows = false;
  bool unmatched_build_rows = false;

  // Empty for a type that the engine leaves to PostgreSQL.
  static std::optional<JoinRules> of(JoinType type);

  // Without further conditions, such a join asks only whether the build side has a key.
  bool only_filters() const { return !pairs && tracks_probe_rows(); }
  bool only_marks_build_rows() const { return !pairs && tracks_build_rows(); }
  bool tracks_probe_rows() const { return matched_probe_rows || unmatched_probe_rows; }
  bool tracks_build_rows() const { return matched_build_rows || unmatched_build_rows; }
};

// Joins probe batches with a table that is complete.
//
// Where one match is all that a probe row needs, its candidates come in rounds, four times as many in each. A round
// takes in all rows of the batch, unless a condition could then fail for one that the consumer would never reach.
class Matcher {
 public:
  struct Probe {
    Batch* batch = nullptr;
    std::span<const Vector> keys;
    bool reaches_all = false;  // The consumer will take all of its results.
    // Where the rows meet several tables in turn: which of them have matched so far.
    uint8_t* matched = nullptr;
    bool meets_more_tables = false;
  };

  // `conditions` must hold for a pair besides the keys' equality.
  Matcher(PlanState& node, JoinRules rules, JoinTable& table, RangeIndex& ranges, Filter& conditions,
          JoinedBatch joined);

  void start_table();
  // The next results are this batch's.
  void start_probe(const Probe& probe);
  // Null when the probe batch is done.
  Batch* next_for_probe();
  // After the last probe batch: the build rows that are returned on their own. Null at the end.
  Batch* next_for_table();
  void forget_probe();
  // A flag for each build row, if the join tracks them.
  GrowingArray<uint8_t>& build_matched() { return build_matched_; }

 private:
  struct Pairs {
    Rows probe;
    const uint32_t* build;
  };

  template <class Take>
  Pairs next_candidates(Take take);
  bool leave_probe_row(bool is_finished);
  Pairs only_candidates();
  void start_candidates();
  Pairs next_matches();
  void mark(Pairs pairs);
  Batch* lone_probe_rows(uint32_t end);

  PlanState& node_;
  JoinRules rules_;
  JoinTable& table_;
  RangeIndex& ranges_;
  Filter& conditions_;
  JoinedBatch joined_;
  Arena arena_;
  Pairs candidates_{};
  JoinedBatch candidate_batch_;
  Arena candidate_arena_;

  Batch* probe_ = nullptr;
  uint32_t max_pairs_ = 0;
  bool reaches_all_ = false;
  bool keys_decide_ = false;  // Nothing else is asked of a probe row than whether the table has its key.
  const uint32_t* first_candidates_ = nullptr;
  uint32_t probe_row_ = 0;
  uint32_t* cursors_ = nullptr;  // At each probe row's next candidate.
  bool has_wide_rounds_ = false;
  bool needs_another_round_ = false;
  uint64_t first_quota_ = 0;
  uint64_t quota_ = 0;  // Of candidates for a probe row in this round.
  uint64_t taken_ = 0;
  uint8_t* probe_matched_ = nullptr;
  uint32_t next_lone_probe_row_ = 0;
  bool returns_lone_probe_rows_ = false;

  GrowingArray<uint8_t> build_matched_;
  uint32_t next_lone_build_row_ = 0;
};

}  // namespace colonnade::exec
