#include "exec/aggregate/grouping.h"

namespace colonnade::exec {
namespace {

bool has_one_value(const Vector& key) {
  return key.constant || (key.bounded && key.bounds.min == key.bounds.max && key.nulls == nullptr);
}

}  // namespace

Grouping::Grouping(PlanState& node, std::vector<Equality> keys, size_t memory_limit)
    : node_(node), memory_limit_(memory_limit), index_(std::move(keys), memory_limit) {}

Accumulator& Grouping::add_accumulator(std::unique_ptr<Accumulator> accumulator) {
  return *accumulators_.emplace_back(std::move(accumulator));
}

void Grouping::share(PartitionStore::Shared& shared, SharedFileSet& files) {
  overflow_ = std::make_unique<PartitionStore>(node_, shared, files);
}

Groups Grouping::locate(std::span<const Vector> keys, uint32_t rows, Arena& arena) {
  if (is_full()) make_room();
  const uint32_t* numbers = look_up(keys, rows, arena);
  grow(keys.empty() ? 1 : index_.size());
  const auto differs = [first = numbers[0]](uint32_t number) { return number != first; };
  const bool single = keys.empty() || (!differs(numbers[rows - 1]) && std::none_of(numbers, numbers + rows, differs));
  return {numbers, rows, single};
}

const uint32_t* Grouping::look_up(std::span<const Vector> keys, uint32_t rows, Arena& arena) {
  static constexpr std::array<uint32_t, kBatchRows> kFirstGroup{};
  if (keys.empty()) return kFirstGroup.data();
  if (!std::ranges::all_of(keys, has_one_value)) return index_.insert(keys, arena);
  auto* first_row = arena.array<Vector>(keys.size());
  for (size_t i = 0; i < keys.size(); ++i) (first_row[i] = keys[i]).size = 1;
  return arena.filled(rows, *index_.insert({first_row, keys.size()}, arena));
}

void Grouping::grow(uint32_t groups) {
  if (groups == size_) return;
  size_ = groups;
  for (const auto& accumulator : accumulators_) accumulator->grow(groups);
}

size_t Grouping::accumulator_bytes() const {
  size_t bytes = 0;
  for (const auto& accumulator : accumulators_) bytes += accumulator->bytes();
  return bytes;
}

// A third of the limit is left for the moments at which an array doubles. Entries are numbered in 32 bits.
bool Grouping::is_full() const {
  constexpr size_t kMaxBytes = size_t{16} << 30;
  constexpr uint32_t kMaxGroups = 1U << 29;
  const size_t bytes = accumulator_bytes() + (size_ > 1 ? index_.bytes() : 0);
  return bytes > std::min(memory_limit_ / 3 * 2, kMaxBytes) || size_ > kMaxGroups;
}

void Grouping::make_room() {
  if (level_ < PartitionStore::kLevels && (key_count() > 0 || overflow_)) return evict();
  for (const auto& accumulator : accumulators_) accumulator->spill();
}

void Grouping::clear() {
  index_.clear();
  for (const auto& accumulator : accumulators_) accumulator->clear();
  size_ = 0;
}

void Grouping::evict() {
  static constexpr std::array<uint32_t, 1> kOnlyGroup{};
  if (!overflow_) overflow_ = std::make_unique<PartitionStore>(node_, level_);
  const std::span<const uint32_t> hashes = key_count() == 0 ? std::span(kOnlyGroup).first(size_) : index_.hashes();
  overflow_->write(hashes, [this](std::span<const uint32_t> groups, Arena& arena) {
    const std::span columns(arena.array<Vector>(key_count() + accumulators_.size()),
                            key_count() + accumulators_.size());
    for (size_t i = 0; i < key_count(); ++i) columns[i] = key(i).gather(groups, arena);
    for (size_t i = 0; i < accumulators_.size(); ++i)
      columns[key_count() + i] = accumulators_[i]->states(groups, arena);
    return columns;
  });
  clear();
}

void Grouping::finish_input() {
  if (key_count() == 0 && level_ == 0) grow(1);
  complete_ = !overflow_;
  if (complete_) return;
  evict();
  overflow_->finish_writing();
  unmerged_.push_back(std::move(overflow_));
}

bool Grouping::load_finished_groups() {
  if (overflow_) unmerged_.push_back(std::move(overflow_));  // This process came too late for any input.
  if (std::exchange(complete_, false)) return size_ > 0;
  clear();
  while (!unmerged_.empty()) {
    PartitionStore& store = *unmerged_.back();
    level_ = store.level() + 1;
    std::optional<uint32_t> partition;
    // Small partitions go together, for batches of a good size.
    while (size_ < kBatchRows / 2 && !overflow_ && (partition = store.claim())) merge_partition(store, *partition);
    if (overflow_) {
      finish_input();
    } else if (size_ > 0) {
      return true;
    } else {
      store.close();
      unmerged_.pop_back();
    }
  }
  return false;
}

void Grouping::merge_partition(PartitionStore& store, uint32_t partition) {
  reader_.open(store, partition);
  while (Batch* chunk = reader_.next()) {
    Arena& arena = chunk->arena();
    auto* keys = arena.array<Vector>(key_count());
    for (size_t i = 0; i < key_count(); ++i) keys[i] = chunk->column(static_cast<int>(i));
    const Groups groups = locate({keys, key_count()}, chunk->size(), arena);
    for (size_t i = 0; i < accumulators_.size(); ++i) {
      accumulators_[i]->merge_present(chunk->column(static_cast<int>(key_count() + i)), groups, arena);
    }
  }
}

void Grouping::release_memory() { index_.release_memory(); }

void Grouping::reset() {
  if (overflow_) unmerged_.push_back(std::move(overflow_));
  for (const auto& store : unmerged_) store->close();
  unmerged_.clear();
  complete_ = false;
  level_ = 0;
  clear();
}

}  // namespace colonnade::exec
