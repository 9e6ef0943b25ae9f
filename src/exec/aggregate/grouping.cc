#include "exec/aggregate/grouping.h"

#include "pg/boundary.h"
#include "pg/injection_point.h"

namespace colonnade::exec {
namespace {

constexpr uint32_t kCachedGroups = 48 * kBatchRows;
constexpr size_t kMaxStandInBytes = size_t{4} << 20;
constexpr double kFewTables = 64;
constexpr int kTablesBetweenSearches = 15;

bool has_one_value(const Vector& key) {
  return key.constant || (key.bounded && key.bounds.min == key.bounds.max && key.nulls == nullptr);
}

// Unlike std::min_element, this is vectorized.
uint32_t least_of(std::span<const uint32_t> numbers) {
  uint32_t least = UINT32_MAX;
  for (const uint32_t number : numbers) least = std::min(least, number);
  return least;
}

}  // namespace

Grouping::Grouping(PlanState& node, std::vector<Equality> keys, size_t memory_limit)
    : node_(node),
      memory_limit_(memory_limit),
      index_(std::move(keys), memory_limit),
      by_stand_ins_(std::min(memory_limit / 8, kMaxStandInBytes)) {}

Accumulator& Grouping::add_accumulator(std::unique_ptr<Accumulator> accumulator) {
  return *accumulators_.emplace_back(std::move(accumulator));
}

Collection& Grouping::add_collection(std::span<const ValueType> types) {
  return *collections_.emplace_back(std::make_unique<Collection>(node_, types, memory_limit_));
}

bool Grouping::merges_exactly() const {
  return collections_.empty() &&
         std::ranges::all_of(accumulators_, [](const auto& one) { return one->merges_exactly(); });
}

Groups Grouping::locate(std::span<const Vector> keys, uint32_t rows, Arena& arena) {
  prepare_for(rows);
  by_stand_ins_.earn(rows);
  return groups_of(look_up(keys, rows, arena), rows);
}

std::optional<Groups> Grouping::locate_by(std::span<const Vector> stand_ins, const KeysOf& keys_of, Arena& arena) {
  const uint32_t rows = stand_ins[0].size;
  if (by_stand_ins_.cover(stand_ins) == DenseCache::Fit::kNone) return std::nullopt;
  prepare_for(rows);
  if (size_ == 0 && by_stand_ins_.cover(stand_ins) == DenseCache::Fit::kNone) return std::nullopt;
  const auto resolve = [&](Rows unknown) { return look_up(keys_of(unknown), unknown.size, arena); };
  return groups_of(by_stand_ins_.look_up(stand_ins, arena, resolve), rows);
}

void Grouping::prepare_for(uint32_t rows) {
  // A larger table may yet pay for an input that is far longer than this.
  const bool is_futile =
      size_ >= kCachedGroups && overflow_ && level_ == 0 &&
      (tables_without_search_ > 0 || ((has_found_little() || has_moved_on_) && expected_rows_ < kFewTables * size_));
  if (is_futile || is_full()) make_room();
  rows_located_ += rows;
}

Groups Grouping::groups_of(const uint32_t* numbers, uint32_t rows) {
  const uint32_t first_new = size_;
  grow(key_count() == 0 ? 1 : index_.size());
  has_moved_on_ = size_ >= kCachedGroups && overflow_ && least_of({numbers, rows}) > size_ / 2;
  const auto differs = [first = numbers[0]](uint32_t number) { return number != first; };
  const bool single =
      key_count() == 0 || (!differs(numbers[rows - 1]) && std::none_of(numbers, numbers + rows, differs));
  return {numbers, rows, single, first_new};
}

const uint32_t* Grouping::look_up(std::span<const Vector> keys, uint32_t rows, Arena& arena) {
  static constexpr std::array<uint32_t, kBatchRows> kFirstGroup{};
  if (keys.empty()) return kFirstGroup.data();
  if (tables_without_search_ > 0 && level_ == 0) return index_.append(keys, arena);
  if (!std::ranges::all_of(keys, has_one_value)) return index_.insert(keys, arena);
  auto* first_row = arena.array<Vector>(keys.size());
  for (size_t i = 0; i < keys.size(); ++i) (first_row[i] = keys[i]).size = 1;
  return arena.filled(rows, *index_.insert({first_row, keys.size()}, arena));
}

void Grouping::grow(uint32_t groups) {
  if (groups == size_) return;
  size_ = groups;
  for (const auto& accumulator : accumulators_) accumulator->grow(groups);
  for (const auto& collection : collections_) collection->grow(groups);
}

size_t Grouping::accumulator_bytes() const {
  size_t bytes = 0;
  for (const auto& accumulator : accumulators_) bytes += accumulator->bytes();
  for (const auto& collection : collections_) bytes += collection->bytes();
  return bytes;
}

// A third is for the spare room of arrays.
size_t Grouping::memory_needed() const { return (accumulator_bytes() + (size_ > 1 ? index_.bytes() : 0)) / 2 * 3; }

bool Grouping::is_full() const {
  constexpr size_t kMaxBytes = size_t{24} << 30;
  return memory_needed() > std::min(memory_limit_, kMaxBytes) || size_ > kMaxStoredRows;
}

bool Grouping::has_found_little() const { return rows_located_ < size_ + size_ / 4; }

// No hash would split one group.
void Grouping::make_room() {
  if (level_ == 0 && key_count() > 0)
    tables_without_search_ = tables_without_search_ > 0 ? tables_without_search_ - 1
                             : has_found_little()       ? kTablesBetweenSearches
                                                        : 0;
  const bool can_split = level_ < PartitionStore::kLevels && key_count() > 0 && (level_ == 0 || size_ > 1);
  if (can_split || overflow_) return evict();
  for (const auto& collection : collections_) collection->spill();
}

void Grouping::clear() {
  index_.clear();
  by_stand_ins_.forget();
  for (const auto& accumulator : accumulators_) accumulator->clear();
  for (const auto& collection : collections_) collection->clear();
  size_ = 0;
  rows_located_ = 0;
}

// A collection's columns begin with one of zeros, by which even one with no arguments knows its own chunks. The
// hashes are last.
size_t Grouping::chunk_width() const {
  size_t width = key_count() + accumulators_.size() + 1;
  for (const auto& collection : collections_) width += 1 + collection->width();
  return width;
}

// A partition that is still too large is split by real hashes.
std::span<const uint32_t> Grouping::partition_hashes(Arena& arena) const {
  if (key_count() == 0) return {arena.filled<uint32_t>(size_, 0), size_};
  if (stretches_.key < 0 || level_ > 0) return index_.hashes();
  // A prime, since sparse keys often leap by powers of two.
  constexpr uint32_t kTurn = 61;
  static_assert(kTurn <= PartitionStore::kPartitions);
  const Vector keys = key(stretches_.key).all(arena);
  auto* stretches = arena.array<uint32_t>(size_);
  for (uint32_t group = 0; group < size_; ++group)
    stretches[group] = keys.is_null(group) ? 0 : static_cast<uint64_t>(keys.words[group] >> stretches_.bits) % kTurn;
  return {stretches, size_};
}

void Grouping::evict() {
  has_evicted_ = true;
  if (level_ == 0) feed_coarser_tables();
  if (!overflow_) overflow_ = std::make_unique<PartitionStore>(node_, level_);
  Arena scratch;
  const std::span<const uint32_t> hashes = partition_hashes(scratch);
  overflow_->write(hashes, [this](std::span<const uint32_t> groups, Arena& arena) {
    const std::span columns(arena.filled<Vector>(chunk_width(), {}), chunk_width());
    for (size_t i = 0; i < key_count(); ++i) columns[i] = key(i).gather(groups, arena);
    for (size_t i = 0; i < accumulators_.size(); ++i)
      columns[key_count() + i] = accumulators_[i]->states(groups, arena);
    if (std::ranges::all_of(columns.first(key_count()), &Vector::has_words)) return columns;
    auto* words = arena.array<int64_t>(groups.size());
    for (size_t i = 0; i < groups.size(); ++i) words[i] = index_.hashes()[groups[i]];
    columns.back() = Vector::of_words(words, groups.size()).within({0, UINT32_MAX});
    return columns;
  });
  size_t first_column = key_count() + accumulators_.size();
  for (const auto& collection : collections_) {
    collection->for_each_part(
        [&](const RowStore& rows) { evict_rows(rows, collection->width(), first_column, hashes); });
    first_column += 1 + collection->width();
  }
  clear();
}

void Grouping::evict_rows(const RowStore& rows, int width, size_t first_column,
                          std::span<const uint32_t> group_hashes) {
  if (rows.size() == 0) return;
  Arena scratch;
  const int64_t* row_groups = rows.column(width).all(scratch).words;
  size_t key_bytes = 1;
  for (size_t i = 0; i < key_count(); ++i) key_bytes += key(i).longest();
  const auto columns_of = [&](std::span<const uint32_t>& entries, Arena& arena) {
    entries = rows.first_batch(entries.first(std::clamp<size_t>(kExpansionBudget / key_bytes, 1, entries.size())));
    const std::span columns(arena.filled<Vector>(chunk_width(), {}), chunk_width());
    const std::span groups(arena.array<uint32_t>(entries.size()), entries.size());
    for (size_t i = 0; i < groups.size(); ++i) groups[i] = row_groups[entries[i]];
    for (size_t i = 0; i < key_count(); ++i) columns[i] = key(i).gather(groups, arena);
    columns[first_column] = Vector::of_words(arena.filled<int64_t>(groups.size(), 0), groups.size()).within({0, 0});
    for (int i = 0; i < width; ++i) columns[first_column + 1 + i] = rows.column(i).gather(entries, arena);
    return columns;
  };
  overflow_->write({pick(group_hashes.data(), row_groups, rows.size(), scratch), rows.size()}, columns_of);
}

void Grouping::feed_coarser_tables() {
  Arena arena;
  for (uint32_t first = 0; first < size_ && !coarser_.empty(); first += kBatchRows, arena.reset()) {
    check_interrupts();
    const auto own = consecutive(first, std::min(kBatchRows, size_ - first), arena);
    auto* states = arena.array<Vector>(accumulators_.size());
    for (size_t i = 0; i < accumulators_.size(); ++i) states[i] = accumulators_[i]->states(own, arena);
    for (const auto& [table, key_places] : coarser_) {
      const std::span keys(arena.array<Vector>(key_places.size()), key_places.size());
      for (size_t i = 0; i < keys.size(); ++i) keys[i] = key(key_places[i]).gather(own, arena);
      const Groups groups = table->locate(keys, own.size(), arena);
      for (size_t i = 0; i < accumulators_.size(); ++i)
        table->accumulators_[i]->merge_present(states[i], groups, arena);
    }
  }
}

void Grouping::finish_input() {
  if (key_count() == 0 && level_ == 0) grow(1);
  if (!overflow_) {
    feed_coarser_tables();
    is_whole_ = has_unseen_groups_ = true;
    return;
  }
  evict();
  if (level_ == 0) release_memory();  // A partition needs far less, and the nodes above can take the rest.
  overflow_->finish_writing();
  unmerged_.push_back(std::move(overflow_));
}

bool Grouping::load_finished_groups() {
  if (overflow_) unmerged_.push_back(std::move(overflow_));  // This process came too late for any input.
  if (is_whole_) return std::exchange(has_unseen_groups_, false) && size_ > 0;
  clear();
  while (!unmerged_.empty()) {
    PartitionStore& store = *unmerged_.back();
    level_ = store.level() + 1;
    index_.expect_partition(true);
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

uint32_t Grouping::groups_for_batch(uint32_t first) {
  uint32_t count = std::min(kBatchRows, size_ - first);
  for (const auto& collection : collections_) count = std::min(count, collection->groups_for_batch(first));
  return count;
}

void Grouping::merge_partition(PartitionStore& store, uint32_t partition) {
  reader_.open(store, partition);
  while (ChunkBatch* chunk = reader_.next()) merge(*chunk);
}

Groups Grouping::locate_merged(ChunkBatch& chunk) {
  Arena& arena = chunk.arena();
  const std::span<const Vector> keys = all_columns(chunk, static_cast<int>(key_count()));
  const int last = static_cast<int>(chunk_width()) - 1;
  if (!chunk.has_column(last)) return locate(keys, chunk.size(), arena);
  pg::fast_path("spilled hashes");
  auto* hashes = arena.array<uint32_t>(chunk.size());
  std::copy_n(chunk.column(last).words, chunk.size(), hashes);
  prepare_for(chunk.size());
  return groups_of(index_.insert_hashed(keys, hashes, arena), chunk.size());
}

void Grouping::merge(ChunkBatch& chunk) {
  Arena& arena = chunk.arena();
  const Groups groups = locate_merged(chunk);
  auto column = static_cast<int>(key_count());
  for (const auto& accumulator : accumulators_) {
    if (chunk.has_column(column++)) accumulator->merge_present(chunk.column(column - 1), groups, arena);
  }
  for (const auto& collection : collections_) {
    const std::span arguments(arena.array<Vector>(collection->width()), collection->width());
    const int first = std::exchange(column, column + 1 + collection->width());
    if (!chunk.has_column(first)) continue;
    for (int i = 0; i < collection->width(); ++i) arguments[i] = chunk.column(first + 1 + i);
    collection->add(arguments, groups, arena);
  }
}

void Grouping::release_memory() {
  index_.release_memory();
  by_stand_ins_.release_memory();
}

void Grouping::reset() {
  if (overflow_) unmerged_.push_back(std::move(overflow_));
  for (const auto& store : unmerged_) store->close();
  unmerged_.clear();
  has_evicted_ = is_whole_ = has_unseen_groups_ = false;
  level_ = tables_without_search_ = 0;
  index_.expect_partition(false);
  clear();
}

}  // namespace colonnade::exec
