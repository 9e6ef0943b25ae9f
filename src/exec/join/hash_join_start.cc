// How a hash join gets its build rows: straight into a table, or by way of a store from which it takes a copy, bands
// or partitions.
#include "exec/join/hash_join.h"
#include "vector/row_selection.h"

namespace colonnade::exec {
namespace {

// Where the processes don't join by partitions, the probe side's store takes their matches.
enum SharedStore : uint8_t { kBuildPartitions, kProbePartitions, kBuildRuns };

// An index holds keys as they are once computed and detoasted, which can be far more than their rows take in a store.
// Half of it counts, since a table is taken to need twice its rows' weight.
void add_weight_of_keys(std::span<const Vector> keys, PartitionStore& store) {
  size_t bytes = 0;
  for (const Vector& key : keys) {
    for (uint32_t row = 0; key.bytes != nullptr && row < key.size; ++row) bytes += key.bytes_at(row).size();
  }
  store.add_weight(bytes / 2);
}

}  // namespace

std::vector<size_t> HashJoin::shared_log_bytes() const {
  const size_t of_partitions = plan_.expected == JoinPlan::Expected::kPartitions ? kSharedLogBytes : 0;
  return {of_partitions, kSharedLogBytes, kSharedLogBytes - of_partitions};
}

// PostgreSQL's joins leave the inner side alone if the outer one is empty. That shows only if the inner one can fail.
// Otherwise it is better to have its keys before the first probe batch is read.
void HashJoin::start() {
  build_.open(build_.input());
  probe_.open(probe_.input());
  const bool looks_first = !rules_.unmatched_build_rows && build_.input().hazard() >= Hazard::kErrors &&
                           (rules_.unmatched_probe_rows || probe_.input().hazard() < Hazard::kErrors);
  state_ = State::kBetweenTables;
  if (exchange() != nullptr) return start_together(*exchange());
  if (!looks_first || !probe_.is_at_end()) start_pass(0);
}

// The first phase is for the build rows, and the last for the probe rows. One between them may ask about bands.
void HashJoin::start_together(Exchange& shared) {
  unclaimed_ = make_spill(shared.open_store(kBuildPartitions, node_), shared.open_store(kProbePartitions, node_));
  if (plan_.expected != JoinPlan::Expected::kPartitions)
    open_runs(shared.open_store(kBuildRuns, node_), plan_.expected == JoinPlan::Expected::kBands);
  int phases_missed = shared.join();
  const auto is_in_time = [&phases_missed] { return phases_missed-- <= 0; };
  if (is_in_time()) {
    if (plan_.has_partial_build || shared.volunteer()) runs_ ? finish_runs() : deal_out(build_, unclaimed_->build);
    shared.finish_phase();
  }
  if (runs_) runs_->start_reading();
  PartitionStore& build_rows = runs_ ? runs_->store() : unclaimed_->build.store();
  const bool copies = takes_copies(build_rows);
  if (!copies && runs_ && std::cmp_less_equal(build_rows.rows(), plan_.most_copied_rows)) take_keys_from_runs();
  const bool asks = !copies && runs_ && plan_.may_use_bands();
  if (asks && is_in_time()) {
    if (!prepare_bands()) shared.object();
    shared.finish_phase();
  }

  const bool may_probe = is_in_time();
  if (!copies && (!asks || shared.has_objection())) {
    bands_.reset();
    if (may_probe) deal_out_the_rest(shared);
    spills_.push_back(std::move(unclaimed_));
  } else if (may_probe) {
    copies ? start_copy(build_rows) : start_bands();
  }
  if (!matches_) shared.leave();
}

void HashJoin::deal_out_the_rest(Exchange& shared) {
  if (runs_) {
    run_reader_.open_share(*runs_);
    build_.open(run_reader_);
    deal_out(build_, unclaimed_->build);
    runs_->store().close();
  }
  deal_out(probe_, unclaimed_->probe);
  shared.finish_phase();
}

void HashJoin::deal_out(JoinSide& side, Partitioner& partitions) {
  while (Batch* batch = side.next()) {
    if (&side == &build_) add_weight_of_keys(side.last_keys(), partitions.store());
    partitions.add(*batch, Rows::all(batch->size()), table_.index().hash(side.last_keys(), batch->arena()));
  }
  partitions.finish();
}

// Without bands it is the first integer, since a table of ascending ones is the quickest to make.
std::optional<size_t> HashJoin::key_of_runs() const {
  if (plan_.may_use_bands()) return plan_.band_key;
  for (int i = 0; i < plan_.key_count; ++i) {
    if (build_.key(i).type().physical == PhysicalType::kWord) return i;
  }
  return std::nullopt;
}

void HashJoin::open_runs(std::unique_ptr<PartitionStore> store, bool sorts) {
  const auto key = key_of_runs();
  const int key_column = (key ? build_.key(*key).column() : std::nullopt).value_or(build_.width());
  runs_.emplace(std::move(store), build_.empty_store(), build_.width(), key_column, memory_limit_ / 2, sorts);
}

void HashJoin::add_to_runs(Batch& batch, std::span<const Vector> keys) {
  Arena& arena = batch.arena();
  const Rows rows = rows_not_null(rules_.unmatched_build_rows ? nullptr : any_null(keys, arena), batch.size(), arena);
  if (rows.size == 0) return;
  add_weight_of_keys(keys, runs_->store());
  const auto key = key_of_runs();
  Selection selection;
  runs_->add(selection.of(batch, rows),
             key ? gather(keys[*key], rows, arena).words : arena.filled<int64_t>(rows.size, 0));
}

void HashJoin::finish_runs() {
  while (Batch* batch = build_.next()) add_to_runs(*batch, build_.last_keys());
  runs_->finish_writing();
}

// When this process's own table has become too large.
void HashJoin::move_table_to_runs() {
  open_runs(std::make_unique<PartitionStore>(node_, 0), true);
  drain_table(std::bind_front(&HashJoin::add_to_runs, this));
  finish_runs();
  runs_->start_reading();
  take_keys_from_runs();
  if (prepare_bands()) return start_bands();
  bands_.reset();
  run_reader_.open(*runs_);
  build_.open(run_reader_);
  fill_table();
  runs_->store().close();
}

// Where the rows have no room, one of their keys still may, and then spares the join most probe rows that match
// nothing.
void HashJoin::take_keys_from_runs() {
  const auto key = key_of_runs();
  const uint64_t rows = runs_->store().rows();
  if (!key || rules_.unmatched_probe_rows ||
      rows > std::min<uint64_t>(memory_limit_ / 4 / sizeof(int64_t), kMaxStoredRows))
    return;
  known_keys_.resize(plan_.key_count);
  known_keys_[*key] = runs_->all_keys(key_arena_);
}

uint64_t HashJoin::bytes_per_row(const PartitionStore& build_rows) const {
  constexpr uint64_t kIndexBytes = 56;
  return 2 * build_rows.weight() / std::max<uint64_t>(build_rows.rows(), 1) + kIndexBytes + ranges_.bytes_per_row();
}

// All processes come to the same answer. No hash would split a table that has no keys.
bool HashJoin::takes_copies(const PartitionStore& build_rows) const {
  const uint64_t rows = build_rows.rows();
  const bool fits = rows * bytes_per_row(build_rows) <= memory_limit_ && rows < kMaxStoredRows;
  if (has_no_keys_) return fits || !rules_.tracks_build_rows();
  return fits && (rows <= kBatchRows || std::cmp_less_equal(rows, plan_.most_copied_rows));
}

void HashJoin::start_copy(PartitionStore& build_rows) {
  if (runs_) {
    run_reader_.open(*runs_);
    build_.open(run_reader_);
  } else {
    build_reader_.open(build_rows, 0, PartitionStore::kPartitions);
    build_.open(build_reader_);
  }
  may_spill_ = !rules_.tracks_build_rows();
  start_pass(0);
  if (rules_.tracks_build_rows() && table_.rows().size() > 0) matches_.emplace(table_.rows().size());
}

// False if they don't suit.
bool HashJoin::prepare_bands() {
  const PartitionStore& build_rows = runs_->store();
  bands_.emplace(node_, *runs_, probe_.empty_store(), memory_limit_, bytes_per_row(build_rows));
  if (rules_.tracks_build_rows() && BuildMatches::bytes_for(build_rows.rows()) > memory_limit_ / 4) return false;
  Batch* first = probe_.peek(!driver_.demand_on(*probe_child_).all_rows);
  return first == nullptr || bands_->suit(probe_.last_keys()[plan_.band_key], first->arena());
}

// With an empty table, until the first probe batch asks for its band.
void HashJoin::start_bands() {
  if (!bands_) prepare_bands();  // This process came too late to be asked.
  if (rules_.tracks_build_rows()) matches_.emplace(runs_->store().rows());
  table_.clear();
  table_.rows() = empty_table_rows();
  table_.index().expect_partition(false);
  ranges_.build(table_);
  start_probing();
}

}  // namespace colonnade::exec
