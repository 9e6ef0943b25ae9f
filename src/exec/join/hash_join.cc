#include "exec/join/hash_join.h"

#include "pg/boundary.h"
#include "pg/injection_point.h"

extern "C" {
#include "catalog/pg_operator_d.h"
#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
}

namespace colonnade::exec {
namespace {

// With more, too few rows would be resident to matter.
constexpr int kMaxResidentBits = 12;

// Server-style.
List* comparisons_of(const JoinPlan& plan, const CustomScan& node) {
  if (plan.key_count > 0) return plan.keys_in(node);
  auto* always = reinterpret_cast<Expr*>(makeBoolConst(true, false));
  return lappend(NIL, make_opclause(BooleanEqualOperator, BOOLOID, false, always, always, InvalidOid, InvalidOid));
}

std::vector<Equality> key_equalities(const List* comparisons) {
  std::vector<Equality> equalities;
  for (const OpExpr* key : items<OpExpr>(comparisons))
    equalities.emplace_back(key->opno, key->inputcollid, ValueType::of(type_of(items<Expr>(key->args)[1])));
  return equalities;
}

// Server-style.
Bitmapset* parameters_of_table(const List* comparisons, std::span<Expr* const> operands, const Plan& join,
                               const Plan& build) {
  const auto varies = [](void* expression) {
    return any_node(expression, [](Node* node) { return IsA(node, Param) || IsA(node, SubPlan); });
  };
  const auto key_varies = [&](const OpExpr* key) { return varies(lsecond(key->args)); };
  return std::ranges::any_of(items<OpExpr>(comparisons), key_varies) || std::ranges::any_of(operands, varies)
             ? join.allParam
             : build.allParam;
}

std::vector<ValueType> column_types(const Driver& driver, int count) {
  std::vector<ValueType> types;
  types.reserve(count);
  for (int column = 0; column < count; ++column) types.push_back(driver.column_type(column));
  return types;
}

}  // namespace

HashJoin::HashJoin(Driver& driver, PlanState* probe, PlanState* build, const JoinPlan& plan)
    : driver_(driver),
      node_(driver.node().ps),
      probe_child_(probe),
      plan_(plan),
      rules_(JoinRules::of(plan.type).value_or(JoinRules{})),
      has_no_keys_(plan.key_count == 0),
      comparisons_(pg_call([&] { return comparisons_of(plan, driver.plan()); })),
      memory_limit_(pg_call(get_hash_memory_limit) / 3 * 2),  // The rest is for the spare room of arrays.
      probe_(driver, probe, 0, comparisons_, 0),
      build_(driver, build, width_of(probe), comparisons_, 1),
      conditions_(pg_call([&] { return plan.conditions_in(driver.plan()); }), driver.compiler()),
      table_(key_equalities(comparisons_), memory_limit_,
             {.one_row_per_key = rules_.only_filters() && conditions_.empty(),
              .keeps_null_keys = rules_.unmatched_build_rows}),
      ranges_(driver.compiler(), plan.bounds, plan.operands_in(driver.plan()), width_of(probe)),
      matcher_(node_, rules_, table_, ranges_, conditions_,
               JoinedBatch(table_, column_types(driver, width_of(probe) + width_of(build)), width_of(probe),
                           plan.equal_columns)),
      table_parameters_(pg_call([&] {
        return parameters_of_table(comparisons_, plan.operands_in(driver.plan()), *node_.plan, *build->plan);
      })) {
  driver.set_memory_limit(memory_limit_);
  table_.rows() = build_.empty_store();
  if (!rules_.unmatched_probe_rows) push_down_keys();
}

void HashJoin::push_down_keys() {
  ranges_.push_down(probe_.input(), [this] { return has_all_build_rows_; });
  for (size_t i = 0; i < items<OpExpr>(comparisons_).size(); ++i) {
    const OpExpr& key = *items<OpExpr>(comparisons_)[i];
    std::optional<Comparison> comparison = Comparison::of_operator(key.opno);
    if (comparison) comparison = comparison->without_collation(key.inputcollid);
    const auto column = probe_.key(i).column();
    if (!comparison || !column) continue;
    const auto keys = [this, i] { return i < known_keys_.size() && known_keys_[i] ? &*known_keys_[i] : nullptr; };
    probe_.input().add_runtime_filter(*column, {.domain = comparison->domain, .operand = keys});
  }
}

// A join that returns only build rows knows them only at the end.
bool HashJoin::reads_first(const PlanState& child) const {
  return &child != probe_child_ || rules_.only_marks_build_rows();
}

// Dropping a probe row could leave a build row unmatched.
void HashJoin::add_runtime_filter(int column, const RuntimeFilter& filter) {
  if (column < build_.first_column() && !rules_.tracks_build_rows()) probe_.input().add_runtime_filter(column, filter);
}

Batch* HashJoin::next() {
  for (;;) {
    switch (state_) {
      case State::kUnstarted: start(); break;
      case State::kProbing:
        if (Batch* batch = matcher_.next_for_probe()) return batch;
        if (start_next_probe()) break;
        note_matches();
        state_ = matches_ ? State::kBetweenTables : State::kFinishingTable;
        break;
      case State::kFinishingTable:
        if (Batch* batch = matcher_.next_for_table()) return batch;
        state_ = State::kBetweenTables;
        break;
      case State::kBetweenTables:
        if (!start_next_table() && !start_strays() && !start_put_off_rows()) {
          close_stores();  // An Append keeps each of its children to the end.
          return nullptr;
        }
        break;
    }
  }
}

// The rows of a band carry their numbers, by which their matches are noted.
RowStore HashJoin::empty_table_rows() const {
  RowStore rows = build_.empty_store();
  if (bands_ && matches_) rows.add_column(runs_->number_column(), kBigintType);
  return rows;
}

std::unique_ptr<HashJoin::Spill> HashJoin::make_spill(std::unique_ptr<PartitionStore> build,
                                                      std::unique_ptr<PartitionStore> probe) const {
  return std::make_unique<Spill>(Partitioner(std::move(build), empty_table_rows(), memory_limit_ / 2),
                                 Partitioner(std::move(probe), probe_.empty_store(), memory_limit_ / 2));
}

void HashJoin::start_pass(int level) {
  level_ = level;
  table_.index().expect_partition(level > 0);
  has_many_tables_ = false;
  probe_matched_.clear();
  fill_table();
  has_all_build_rows_ = level == 0 && own_spill_ == nullptr && !bands_;
  if (has_all_build_rows_ && known_keys_.empty()) {
    for (size_t i = 0; i < table_.index().key_count(); ++i)
      known_keys_.emplace_back(table_.index().key(i).all(key_arena_));
  }
  start_probing();
}

bool HashJoin::is_full(size_t memory_limit) {
  const size_t range_bytes = table_.rows().size() * ranges_.bytes_per_row();
  return may_spill_ && (table_.bytes() + range_bytes > memory_limit || table_.rows().size() > kMaxStoredRows);
}

void HashJoin::fill_table() {
  table_.clear();
  has_more_tables_ = false;
  while (Batch* batch = build_.next()) {
    std::span<const Vector> keys = build_.last_keys();
    Selection selection;
    if (own_spill_ != nullptr) batch = resident_part(*batch, keys, own_spill_->build, selection);
    if (batch != nullptr) table_.append(*batch, keys);
    if (own_spill_ == nullptr && is_full(memory_limit_)) {
      if (is_in_bands()) {
        pg::fast_path("dropped band");
        bands_->drop_band();
        table_.clear();
        break;
      }
      if (plan_.may_use_bands() && !runs_ && !unclaimed_ && level_ == 0) return move_table_to_runs();
      // No hash tells the rows of one key apart. But only a partition's probe rows can be read again.
      if (has_many_tables_ || level_ == PartitionStore::kLevels || (level_ > 0 && table_.has_one_key())) {
        has_many_tables_ = has_more_tables_ = true;
        break;
      }
      spills_.push_back(
          make_spill(std::make_unique<PartitionStore>(node_, level_), std::make_unique<PartitionStore>(node_, level_)));
      own_spill_ = spills_.back().get();
    }
    while (own_spill_ != nullptr && table_.rows().size() > 0 && is_full(memory_limit_ / 2)) shrink_table();
  }
  table_.finish();
  if (own_spill_ != nullptr) own_spill_->build.finish();
  if (has_no_keys_) table_.reverse_chains();  // As a nested loop takes them.
  ranges_.build(table_);
}

// Null if there is none. The other rows go to `others`.
Batch* HashJoin::resident_part(Batch& batch, std::span<const Vector>& keys, Partitioner& others, Selection& selection) {
  Arena& arena = batch.arena();
  const uint32_t* hashes = table_.index().hash(keys, arena);
  const int bits = own_spill_->resident_bits;
  const uint32_t mask = ((1U << bits) - 1) << (level_ * PartitionStore::kPartitionBits);
  const Rows resident = bits > kMaxResidentBits
                            ? Rows{}
                            : rows_where(batch.size(), arena, [=](uint32_t row) { return (hashes[row] & mask) == 0; });
  others.add(batch, resident.size == 0 ? Rows::all(batch.size()) : other_rows(resident, batch.size(), arena), hashes);
  if (resident.size == 0) return nullptr;
  keys = gather_all(keys, resident, arena);
  return &selection.of(batch, resident);
}

// The table is empty, and may be filled again, while its rows are handed over.
void HashJoin::drain_table(const std::function<void(Batch& batch, std::span<const Vector> keys)>& take) {
  const RowStore rows = std::exchange(table_.rows(), empty_table_rows());
  table_.release_memory();
  RowStore::Reader reader;
  for (reader.open(rows); Batch* batch = reader.next();) take(*batch, build_.evaluate_keys(*batch));
}

void HashJoin::shrink_table() {
  own_spill_->resident_bits += table_.has_one_key() ? kMaxResidentBits + 1 : 1;
  drain_table([this](Batch& batch, std::span<const Vector> keys) {
    Selection selection;
    if (Batch* resident = resident_part(batch, keys, own_spill_->build, selection)) table_.append(*resident, keys);
    own_spill_->build.hold_at_most(memory_limit_ / 16);
  });
}

void HashJoin::start_probing() {
  const bool needs_probe_rows = is_in_bands() || rules_.unmatched_probe_rows || own_spill_ != nullptr ||
                                (has_many_tables_ && rules_.tracks_probe_rows());
  state_ = table_.rows().size() > 0 || needs_probe_rows ? State::kProbing : State::kBetweenTables;
  probe_rows_seen_ = 0;
  matcher_.start_table();
}

bool HashJoin::start_next_probe() {
  Matcher::Probe probe{.reaches_all = driver_.demand_on(*probe_child_).all_rows};
  do {
    probe.batch = probe_.next(!probe.reaches_all);
    if (probe.batch == nullptr) return false;
    probe.keys = probe_.last_keys();
    if (own_spill_ != nullptr)
      probe.batch = resident_part(*probe.batch, probe.keys, own_spill_->probe, resident_probe_rows_);
    if (is_in_bands()) probe.batch = part_in_band(*probe.batch, probe.keys);
  } while (probe.batch == nullptr);
  if (has_many_tables_ && rules_.tracks_probe_rows()) {
    probe_matched_.pad(probe_rows_seen_ + probe.batch->size(), 0);
    probe.matched = &probe_matched_[std::exchange(probe_rows_seen_, probe_rows_seen_ + probe.batch->size())];
    probe.meets_more_tables = has_more_tables_;
  }
  matcher_.start_probe(probe);
  return true;
}

// Null if there is none. It may load another band first.
Batch* HashJoin::part_in_band(Batch& batch, std::span<const Vector>& keys) {
  if (BatchSource* band = bands_->follow(keys[plan_.band_key], batch.arena())) {
    note_matches();
    build_.open(*band);
    fill_table();
    matcher_.start_table();
  }
  const Rows rows = bands_->admit(batch, keys[plan_.band_key]);
  if (rows.size == 0) return nullptr;
  if (!rows.is_all()) keys = gather_all(keys, rows, batch.arena());
  return &resident_probe_rows_.of(batch, rows);
}

// Once a table has met its probe rows, if others may yet match the same build rows.
void HashJoin::note_matches() {
  if (!matches_) return;
  Arena arena;
  matches_->note(matcher_.build_matched(),
                 bands_ ? table_.rows().column(runs_->number_column()).all(arena).words : nullptr);
}

bool HashJoin::start_next_table() {
  if (own_spill_ != nullptr) std::exchange(own_spill_, nullptr)->probe.finish();
  while (!spills_.empty()) {
    Spill& spill = *spills_.back();
    const auto partition = has_more_tables_ ? spill.partition : spill.build.store().claim();
    if (!partition) {
      spill.build.store().close();
      spill.probe.store().close();
      spills_.pop_back();
      continue;
    }
    probe_reader_.open(spill.probe.store(), spill.partition = *partition);
    probe_.open(probe_reader_);
    if (has_more_tables_) {
      fill_table();
      start_probing();
    } else {
      build_reader_.open(spill.build.store(), *partition);
      build_.open(build_reader_);
      start_pass(spill.build.store().level() + 1);
    }
    return true;
  }
  return false;
}

bool HashJoin::start_strays() {
  const auto strays = bands_ ? bands_->take_strays() : std::nullopt;
  if (!strays) return false;
  is_past_bands_ = true;
  build_.open(strays->build);
  probe_.open(strays->probe);
  start_pass(0);
  return true;
}

// The build rows that are returned on their own. A copy has them at hand, and after bands they are read again.
bool HashJoin::start_put_off_rows() {
  if (!matches_) return false;
  if (std::exchange(has_all_matches_, true)) return bands_ && start_next_lone_rows();
  if (!learns_all_matches()) return false;
  if (bands_) {
    table_.rows() = build_.empty_store();
    run_reader_.open_share(*runs_, [this](const Vector& keys, uint64_t first_number, Arena& arena) {
      return matches_->rows_among(first_number, keys.size, rules_.matched_build_rows, arena);
    });
    return start_next_lone_rows();
  }
  matcher_.start_table();
  matches_->recall(matcher_.build_matched());
  state_ = State::kFinishingTable;
  return true;
}

// Each batch of them is a table that nothing probes.
bool HashJoin::start_next_lone_rows() {
  Batch* rows = run_reader_.next();
  if (rows == nullptr) return false;
  table_.clear();
  table_.rows().append(*rows);
  matcher_.start_table();
  std::ranges::fill(matcher_.build_matched(), rules_.matched_build_rows ? 1 : 0);
  state_ = State::kFinishingTable;
  return true;
}

// False if other processes will return the build rows. One that may have returned rows must not wait for the others.
bool HashJoin::learns_all_matches() {
  if (!unclaimed_) return true;
  PartitionStore& store = unclaimed_->probe.store();
  matches_->send(store);
  if (bands_ && rules_.only_marks_build_rows()) {
    exchange()->finish_phase();
    exchange()->leave();
  } else if (!exchange()->leave_as_last()) {
    return false;
  }
  matches_->receive(store);
  return true;
}

void HashJoin::rescan() {
  matcher_.forget_probe();
  if (has_all_build_rows_ && !node_.plan->parallel_aware && !bms_overlap(node_.chgParam, table_parameters_)) {
    probe_.open(probe_.input());
    start_probing();
  } else {
    end();
    state_ = State::kUnstarted;
    build_.input().rescan();
  }
  probe_.input().rescan();
}

void HashJoin::close_stores() {
  matches_.reset();
  if (bands_) {
    bands_->close();
    bands_.reset();
    table_.clear();
    table_.rows() = empty_table_rows();
  }
  if (runs_) runs_->store().close();
  runs_.reset();
  has_all_matches_ = is_past_bands_ = false;
  may_spill_ = true;
  if (unclaimed_) spills_.push_back(std::move(unclaimed_));
  for (const auto& spill : spills_) {
    spill->build.store().close();
    spill->probe.store().close();
  }
  spills_.clear();
  own_spill_ = nullptr;
}

void HashJoin::end() {
  state_ = State::kBetweenTables;
  close_stores();
  has_more_tables_ = false;
  has_all_build_rows_ = false;
  known_keys_.clear();
  key_arena_.reset();
}

}  // namespace colonnade::exec
