#include "exec/join/matcher.h"

#include <ranges>

#include "exec/node/counters.h"
#include "pg/boundary.h"

namespace colonnade::exec {

std::optional<JoinRules> JoinRules::of(JoinType type) {
  switch (type) {
    case JOIN_INNER: return {{.pairs = true}};
    case JOIN_LEFT: return {{.pairs = true, .unmatched_probe_rows = true}};
    case JOIN_RIGHT: return {{.pairs = true, .unmatched_build_rows = true}};
    case JOIN_FULL: return {{.pairs = true, .unmatched_probe_rows = true, .unmatched_build_rows = true}};
    case JOIN_SEMI: return {{.matched_probe_rows = true}};
    case JOIN_ANTI: return {{.unmatched_probe_rows = true}};
    case JOIN_RIGHT_SEMI: return {{.matched_build_rows = true}};
    case JOIN_RIGHT_ANTI: return {{.unmatched_build_rows = true}};
    default: return std::nullopt;
  }
}

Matcher::Matcher(PlanState& node, JoinRules rules, JoinTable& table, RangeIndex& ranges, Filter& conditions,
                 JoinedBatch joined)
    : node_(node),
      rules_(rules),
      table_(table),
      ranges_(ranges),
      conditions_(conditions),
      joined_(joined),
      candidate_batch_(std::move(joined)) {}

void Matcher::start_table() {
  build_matched_.assign(rules_.tracks_build_rows() ? table_.rows().size() : 0, 0);
  next_lone_build_row_ = 0;
}

void Matcher::start_probe(const Probe& probe) {
  probe_ = probe.batch;
  max_pairs_ = probe_->is_heavy() ? 1 : table_.rows().batch_rows();
  reaches_all_ = probe.reaches_all;
  keys_decide_ = rules_.only_filters() && conditions_.empty() && probe.matched == nullptr;
  returns_lone_probe_rows_ = rules_.tracks_probe_rows() && !probe.meets_more_tables;
  probe_row_ = keys_decide_ ? probe_->size() : 0;
  next_lone_probe_row_ = 0;
  if (ranges_.is_built()) {
    cursors_ = ranges_.find(*probe_, table_.index().find(probe.keys, probe_->arena()));
    if (cursors_ == nullptr) probe_row_ = probe_->size();
  } else {
    first_candidates_ = table_.find(probe.keys, probe_->arena());
    cursors_ = nullptr;
  }
  has_wide_rounds_ = reaches_all_ || !conditions_.has(Hazard::kHugeValues);
  needs_another_round_ = false;
  quota_ = first_quota_ = !rules_.only_filters() ? UINT64_MAX : has_wide_rounds_ ? 1 : 4;
  taken_ = 0;
  if (keys_decide_ || !rules_.tracks_probe_rows()) return;
  probe_matched_ = probe.matched != nullptr ? probe.matched : probe_->arena().filled<uint8_t>(probe_->size(), 0);
}

void Matcher::forget_probe() {
  probe_ = nullptr;
  conditions_.clear();
}

Batch* Matcher::next_for_probe() {
  if (probe_ == nullptr) return nullptr;
  while (!conditions_.done() || probe_row_ < probe_->size()) {
    check_interrupts();
    arena_.reset();
    if (conditions_.done()) start_candidates();
    if (conditions_.done()) continue;
    // The consumer may stop at an earlier probe row, before the one whose pair would fail.
    if (conditions_.is_stepping() && !reaches_all_) {
      if (Batch* lone = lone_probe_rows(candidates_.probe[conditions_.next_row()])) return lone;
    }
    const Pairs pairs = next_matches();
    mark(pairs);
    if (rules_.pairs && pairs.probe.size > 0) return &joined_.of(probe_, pairs.probe, pairs.build, arena_);
  }
  arena_.reset();
  Batch* lone = lone_probe_rows(probe_->size());
  probe_ = nullptr;
  return lone;
}

// Where one match is all that a row needs, PostgreSQL doesn't test its other pairs.
void Matcher::start_candidates() {
  candidate_arena_.reset();
  const bool at_once = table_.has_unique_keys() && max_pairs_ >= probe_->size() && !ranges_.is_built();
  if (at_once) {
    candidates_ = only_candidates();
  } else if (ranges_.is_built()) {
    candidates_ = next_candidates([this](uint32_t row, uint32_t& cursor) { return ranges_.take(row, cursor); });
  } else {
    if (cursors_ == nullptr)
      std::copy_n(first_candidates_, probe_->size(), cursors_ = probe_->arena().array<uint32_t>(probe_->size()));
    candidates_ = next_candidates(
        [this](uint32_t /*row*/, uint32_t& cursor) { return std::exchange(cursor, table_.next(cursor)); });
  }
  if (candidates_.probe.size == 0) return;
  conditions_.start(candidate_batch_.of(probe_, candidates_.probe, candidates_.build, candidate_arena_),
                    reaches_all_ && (rules_.pairs || (at_once && rules_.only_filters())));
  count(node_, Counter::kRowsRemovedByJoinFilter, conditions_.take_removed());
}

Matcher::Pairs Matcher::next_matches() {
  uint32_t end = candidates_.probe.size;
  const bool takes_one_probe_row = conditions_.is_stepping() && rules_.tracks_probe_rows();
  if (takes_one_probe_row) {
    const uint32_t first = conditions_.next_row();
    const auto later = std::views::iota(first, end);
    end = first + (std::ranges::upper_bound(later, candidates_.probe[first], {},
                                            [this](uint32_t i) { return candidates_.probe[i]; }) -
                   later.begin());
  }
  if (conditions_.is_stepping() && rules_.only_marks_build_rows()) {
    end = conditions_.next_row() + 1;
    if (build_matched_[candidates_.build[end - 1]] != 0) conditions_.skip_to(end);
  }
  const Rows passed = conditions_.next(end);
  count(node_, Counter::kRowsRemovedByJoinFilter, conditions_.take_removed());
  if (takes_one_probe_row && rules_.only_filters() && passed.size > 0) conditions_.skip_to(end);
  if (passed.size == 0) return {};
  if (passed.is_all()) return candidates_;
  return {compose(candidates_.probe, passed, arena_), pick(candidates_.build, passed.positions, passed.size, arena_)};
}

void Matcher::mark(Pairs pairs) {
  for (uint32_t i = 0; rules_.tracks_probe_rows() && i < pairs.probe.size; ++i) probe_matched_[pairs.probe[i]] = 1;
  for (uint32_t i = 0; rules_.tracks_build_rows() && i < pairs.probe.size; ++i) build_matched_[pairs.build[i]] = 1;
}

Matcher::Pairs Matcher::only_candidates() {
  const uint32_t* candidates = first_candidates_;
  probe_row_ = probe_->size();
  const Rows rows = rows_with(candidates, probe_row_, JoinTable::kNoRow, false, candidate_arena_);
  return {rows, rows.is_all() ? candidates : pick(candidates, rows.positions, rows.size, candidate_arena_)};
}

// False if the candidates so far must be tested first.
inline bool Matcher::leave_probe_row(bool is_finished) {
  constexpr uint64_t kGrowth = 4;
  taken_ = 0;
  if (!has_wide_rounds_) {
    quota_ = is_finished ? first_quota_ : kGrowth * quota_;
    return is_finished && ++probe_row_ < probe_->size();
  }
  needs_another_round_ |= !is_finished;
  if (++probe_row_ < probe_->size()) return true;
  if (std::exchange(needs_another_round_, false)) {
    probe_row_ = 0;
    quota_ *= kGrowth;
  }
  return false;
}

template <class Take>
Matcher::Pairs Matcher::next_candidates(Take take) {
  constexpr uint32_t kMaxSkipped = 1 << 16;
  auto* __restrict probe_rows = candidate_arena_.array<uint16_t>(max_pairs_);
  auto* __restrict build_rows = candidate_arena_.array<uint32_t>(max_pairs_);
  const uint32_t max_pairs = max_pairs_;
  uint32_t count = 0;
  uint32_t skipped = 0;
  // Where no pairs are returned, one match says all there is to know about a row. And without other conditions, the
  // rows with one key all match together.
  const bool skips_probe_rows = rules_.only_filters();
  const bool skips_build_rows = rules_.only_marks_build_rows();
  const bool keys_decide = conditions_.empty();
  for (;;) {
    const uint32_t row = probe_row_;
    uint32_t cursor = skips_probe_rows && probe_matched_[row] != 0 ? JoinTable::kNoRow : cursors_[row];
    const uint32_t first = count;
    const uint32_t end = count + std::min<uint64_t>(max_pairs - count, quota_ - taken_);
    while (cursor != JoinTable::kNoRow && count < end && skipped < kMaxSkipped) {
      const uint32_t build_row = take(row, cursor);
      if (skips_build_rows && build_matched_[build_row] != 0) {
        if (keys_decide) cursor = JoinTable::kNoRow;
        ++skipped;
        continue;
      }
      probe_rows[count] = row;
      build_rows[count++] = build_row;
    }
    cursors_[row] = cursor;
    taken_ += count - first;
    const bool is_finished = cursor == JoinTable::kNoRow;
    if ((!is_finished && taken_ < quota_) || !leave_probe_row(is_finished)) return {{probe_rows, count}, build_rows};
  }
}

// Those before `end` that have not been returned yet.
Batch* Matcher::lone_probe_rows(uint32_t end) {
  const uint32_t first = std::exchange(next_lone_probe_row_, end);
  if (!returns_lone_probe_rows_ || first == end) return nullptr;
  const uint8_t wanted = rules_.matched_probe_rows ? 1 : 0;
  Rows rows;
  if (keys_decide_) {
    rows = rows_with(first_candidates_, end, JoinTable::kNoRow, wanted == 0, arena_);
  } else {
    auto* positions = arena_.array<uint16_t>(end - first);
    for (uint32_t row = first; row < end; ++row) {
      positions[rows.size] = row;
      rows.size += probe_matched_[row] == wanted ? 1 : 0;
    }
    if (rows.size < probe_->size()) rows.positions = positions;
  }
  return rows.size == 0 ? nullptr : &joined_.of(probe_, rows, nullptr, arena_);
}

Batch* Matcher::next_for_table() {
  arena_.reset();
  const uint8_t wanted = rules_.matched_build_rows ? 1 : 0;
  auto* rows = arena_.array<uint32_t>(kBatchRows);
  uint32_t count = 0;
  const uint32_t most = table_.rows().batch_rows();
  const std::span<const uint8_t> matched(build_matched_);
  uint32_t row = next_lone_build_row_;
  for (; row < matched.size() && count < most; ++row) {
    rows[count] = row;
    count += matched[row] == wanted ? 1 : 0;
  }
  next_lone_build_row_ = row;
  return count == 0 ? nullptr : &joined_.of(nullptr, Rows::all(count), rows, arena_);
}

}  // namespace colonnade::exec
