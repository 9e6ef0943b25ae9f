#include "exec/window/window.h"

#include "exec/aggregate/aggregate_function.h"
#include "exec/spill/partitioner.h"

namespace colonnade::exec {
namespace {

std::unique_ptr<WindowFunction> make_function(const Aggref* call, std::span<Expr* const> inputs, Compiler& compiler) {
  pg_call([call] { check_permission(call); });
  for (MakeWindowFunction* make : {make_ranking, make_value_function, make_gap_filler, make_frame_aggregate}) {
    if (auto function = make(call, inputs, compiler)) return function;
  }
  throw Error{ERRCODE_INTERNAL_ERROR, "a planned window function has no vector form"};
}

}  // namespace

Window::Window(Driver& driver, PlanState* child, const WindowPlan& plan)
    : node_(driver.node().ps),
      plan_(plan),
      child_width_(width_of(child)),
      input_(driver, child, first_columns(child_width_)),
      sorter_(node_, driver.store_for(first_columns(child_width_)), plan.keys,
              work_mem_bytes() / 4 * (plan.splits_by_hash || plan.wanted_rows > 0 ? 3 : 4)),
      rows_(node_, sorter_),
      partition_starts_(rows_.starts_of(plan.partition_key_count)) {
  if (plan.splits_by_hash) partition_keys_ = equalities_of(plan.keys.first(plan.partition_key_count), sorter_.rows());
  if (plan.wanted_rows > 0)
    first_rows_.emplace(sorter_, plan.keys.first(plan.partition_key_count), plan.wanted_rows, work_mem_bytes() / 2);
  add_clauses(driver);
}

void Window::add_clauses(Driver& driver) {
  auto calls = items<TargetEntry>(driver.plan().custom_scan_tlist).subspan(child_width_);
  auto inputs = items<Expr>(driver.plan().custom_exprs);
  const auto take = [](auto& list, size_t count) { return std::exchange(list, list.subspan(count)).first(count); };
  for (const FramePlan& frame : plan_.frames) {
    Clause& clause = clauses_.emplace_back(frame, take(inputs, 2), sorter_, driver.compiler());
    bool needs_peers = false;
    for (const TargetEntry* entry : take(calls, frame.function_count)) {
      const Aggref* call = castNode(Aggref, entry->expr);
      const auto needs =
          clause.functions
              .emplace_back(make_function(call, take(inputs, AggregateFunction::input_count(call)), driver.compiler()))
              ->needs();
      clause.needs_frames = clause.needs_frames || needs == WindowFunction::Needs::kFrames;
      needs_peers = needs_peers || needs == WindowFunction::Needs::kPeers;
    }
    if (needs_peers || (clause.needs_frames && clause.frame.needs_peers()))
      clause.peer_starts = &rows_.starts_of(frame.key_count);
  }
}

Batch* Window::next() {
  check_interrupts();
  while (next_block_ << rows_.block_bits() >= rows_.size()) {
    if (!load_share()) return nullptr;
  }
  evaluate_block();
  return this;
}

void Window::read_input(const FirstRows::Sink& sink) {
  if (first_rows_) return first_rows_->filter(input_, sink);
  while (Batch* batch = input_.next()) sink(*batch);
}

void Window::split_input() {
  Exchange* shared = exchange();
  shares_ = shared != nullptr ? shared->open_store(0, node_)
                              : std::make_unique<PartitionStore>(node_, 0, work_mem_bytes() / 4);
  if (shared == nullptr || shared->join() == 0) {
    Partitioner shares(std::move(shares_), sorter_.rows().without_rows(), work_mem_bytes() / (first_rows_ ? 4 : 2));
    read_input([&](Batch& batch) {
      Arena& arena = batch.arena();
      auto* hashes = arena.filled<uint32_t>(batch.size(), 0);
      for (size_t i = 0; i < partition_keys_.size(); ++i)
        partition_keys_[i].hash(expand(batch.column(plan_.keys[i].column), partition_keys_[i].type(), arena), hashes,
                                arena);
      shares.add(batch, Rows::all(batch.size()), hashes);
    });
    shares.finish();
    shares_ = shares.take_store();
    if (shared != nullptr) shared->finish_phase();
  }
  if (shared != nullptr) shared->leave();
}

bool Window::load_share() {
  constexpr uint64_t kLeastRows = 4 * kBatchRows;
  const bool is_first = !std::exchange(has_started_, true);
  if (!is_first && !shares_) return false;
  if (is_first) {
    for (Clause& clause : clauses_) clause.frame.check_offsets();
    plan_.splits_by_hash ? split_input() : read_input(std::bind_front(&Sorter::add, &sorter_));
  }
  if (shares_) {
    sorter_.clear();
    PartitionStore::Reader reader;
    std::optional<uint32_t> share;
    for (uint64_t rows = 0; rows < kLeastRows && (share = shares_->claim()); rows += shares_->rows_in(*share)) {
      reader.open(*shares_, *share);
      sorter_.add_all(reader);
    }
    if (!share) std::exchange(shares_, nullptr)->close();
  }
  sorter_.sort();
  rows_.load();
  next_block_ = 0;
  for (Clause& clause : clauses_) {
    clause.frame.restart();
    for (const auto& function : clause.functions) function->restart();
  }
  return true;
}

void Window::evaluate_block() {
  arena_.reset();
  results_.clear();
  block_rows_ = &picked_.block(rows_, next_block_, arena_);
  const int64_t first = next_block_++ << rows_.block_bits();
  const Stretches partitions = partition_starts_.around(first, block_rows_->size(), arena_);
  // Clauses with the same keys share their starts, which give each block only once.
  std::vector<std::pair<const TieStarts*, Stretches>> known{{&partition_starts_, partitions}};
  for (Clause& clause : clauses_) {
    WindowBlock block{rows_, *block_rows_, first, partitions};
    if (TieStarts* starts = clause.peer_starts) {
      const auto same = std::ranges::find(known, starts, &std::pair<const TieStarts*, Stretches>::first);
      block.peers = same != known.end()
                        ? same->second
                        : known.emplace_back(starts, starts->around(first, block.size(), arena_)).second;
    }
    if (clause.needs_frames) block.frames = clause.frame.of(block, clause.peer_starts);
    for (const auto& function : clause.functions) results_.push_back(function->evaluate(block));
  }
  start(block_rows_->size(), arena_, block_rows_->is_heavy());
}

Vector Window::fetch(int index, Rows rows, Arena& arena) {
  return index < child_width_ ? block_rows_->column(index, rows, arena)
                              : gather(results_[index - child_width_], rows, arena);
}

void Window::rescan() {
  end();
  has_started_ = false;
  input_.rescan();
}

void Window::end() {
  if (shares_) std::exchange(shares_, nullptr)->close();
  sorter_.clear();
  rows_.clear();
  has_started_ = true;
  next_block_ = 0;
}

}  // namespace colonnade::exec
