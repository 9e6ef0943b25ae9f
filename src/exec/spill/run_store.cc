#include "exec/spill/run_store.h"

#include "pg/boundary.h"
#include "vector/row_selection.h"
#include "vector/simd.h"
#include "vector/sort/radix_sort.h"

extern "C" {
#include "catalog/pg_operator_d.h"
}

namespace colonnade::exec {
namespace {

bool overlap(Bounds a, Bounds b) { return a.min <= b.max && b.min <= a.max; }

// A parallel scan leaps over the other processes' rows, and a chunk that spanned the leap would reach into all of them.
std::span<const uint32_t> up_to_leap(std::span<const uint32_t> ascending, const int64_t* keys) {
  const auto distance = [=](uint32_t from, uint32_t to) { return static_cast<uint64_t>(keys[to] - keys[from]); };
  const uint64_t half = distance(ascending.front(), ascending.back()) / 2;
  const auto beyond =
      std::ranges::partition_point(ascending, [&](uint32_t entry) { return distance(ascending[0], entry) <= half; });
  if (beyond == ascending.end() || distance(beyond[-1], *beyond) <= half) return ascending;
  return {ascending.begin(), beyond};
}

}  // namespace

RunStore::RunStore(std::unique_ptr<PartitionStore> store, RowStore rows, int width, int key_column, size_t memory_limit,
                   bool sorts)
    : store_(std::move(store)),
      rows_(std::move(rows)),
      width_(width),
      key_column_(key_column),
      memory_limit_(memory_limit),
      sorts_(sorts) {}

void RunStore::add(Batch& batch, const int64_t* keys) {
  constexpr uint32_t kCachedRows = 4 * kBatchRows;
  if (sorts_) {
    const auto [min, max] = bounds_of(Vector::of_words(keys, batch.size()));
    // The input has moved on, so that a longer run would have no narrower chunks.
    if (rows_.size() >= kBatchRows && !overlap({min, max}, bounds_)) write_out();
    bounds_ = keys_.empty() ? Bounds{min, max} : Bounds{std::min(bounds_.min, min), std::max(bounds_.max, max)};
  }
  is_ascending_ =
      is_ascending_ && (keys_.empty() || keys_.end()[-1] <= keys[0]) && std::is_sorted(keys, keys + batch.size());
  rows_.append(batch);
  keys_.append(keys, batch.size());
  const uint32_t enough = sorts_ && !is_ascending_ ? kMaxStoredRows : kCachedRows;
  if (rows_.size() >= enough || rows_.bytes() + keys_.bytes() + keys_.size() * kSortBytesPerRow > memory_limit_)
    write_out();
}

void RunStore::write_out() {
  Arena order;
  std::span<const uint32_t> entries;
  if (sorts_ && !is_ascending_) {
    Ordering ascending(Int8LessOperator, InvalidOid, kBigintType);
    entries = radix_sort({{{Vector::of_words(keys_.data(), keys_.size()), &ascending, false}}}, order);
  } else {
    entries = consecutive(0, rows_.size(), order);
  }
  for (Arena arena; !entries.empty(); arena.reset()) {
    check_interrupts();
    std::span<const uint32_t> some = rows_.first_batch(entries);
    if (sorts_ || is_ascending_) some = up_to_leap(some, keys_.data());
    write(some, arena);
    entries = entries.subspan(some.size());
  }
  store_->add_weight(rows_.bytes());
  rows_.clear();
  keys_.clear();
  is_ascending_ = true;
}

void RunStore::write(std::span<const uint32_t> entries, Arena& arena) {
  const std::span columns(arena.filled<Vector>(width_ + 1, {}), width_ + 1);
  std::ranges::copy(rows_.gather(entries, arena), columns.begin());
  // Sorted rows lie within far narrower bounds than their store knows.
  for (Vector& column : columns) column.bounded = false;
  Vector keys = Vector::of_words(pick(keys_.data(), entries.data(), entries.size(), arena), entries.size());
  keys.within(bounds_of(keys));
  columns[key_column_] = with_nulls(keys, columns[key_column_].nulls, arena);
  chunks_.push_back({store_->append_unlisted(columns, keys.size), keys.size, keys.bounds});
}

void RunStore::finish_writing() {
  write_out();
  store_->finish_writing(std::as_bytes(std::span(chunks_)));
  rows_ = rows_.without_rows();
  keys_ = {};
}

void RunStore::start_reading() {
  chunks_ = store_->notes<Chunk>();
  std::ranges::stable_sort(chunks_, {}, [](const Chunk& chunk) { return chunk.keys.min; });
  int64_t greatest = INT64_MIN;
  uint64_t rows = 0;
  for (Chunk& chunk : chunks_) {
    chunk.greatest_so_far = greatest = std::max(greatest, chunk.keys.max);
    chunk.first_row = std::exchange(rows, rows + chunk.rows);
  }
}

Vector RunStore::all_keys(Arena& arena) {
  const auto rows = static_cast<uint32_t>(store_->rows());
  auto* words = arena.array<int64_t>(rows);
  ChunkBatch batch;
  for (const Chunk& chunk : chunks_) {
    store_->read(chunk.place, batch);
    std::copy_n(batch.column(key_column_).words, chunk.rows, words + chunk.first_row);
  }
  Vector keys = Vector::of_words(words, rows);
  return keys.within(bounds_of(keys));
}

std::span<const RunStore::Chunk> RunStore::chunks_around(Bounds keys) const {
  const auto first = std::ranges::lower_bound(chunks_, keys.min, {}, &Chunk::greatest_so_far);
  return {first,
          std::partition_point(first, chunks_.end(), [=](const Chunk& one) { return one.keys.min <= keys.max; })};
}

RunStore::Extent RunStore::extent_of(Bounds keys) const {
  Extent extent;
  for (const Chunk& chunk : chunks_around(keys)) {
    ++extent.chunks_tested;
    if (!overlap(chunk.keys, keys)) continue;
    ++extent.chunks;
    extent.rows += chunk.rows;
    extent.bytes += chunk.place.link.size;
  }
  return extent;
}

int64_t RunStore::reach_from(int64_t key, size_t chunks) const {
  const std::span later(std::ranges::partition_point(chunks_, [=](const Chunk& one) { return one.keys.min <= key; }),
                        chunks_.end());
  return chunks < later.size() ? later[chunks].keys.min - 1 : INT64_MAX;
}

RunStore::Extent RunStore::usual_extent() const {
  std::array<Extent, 31> sample{};
  for (size_t i = 0; i < sample.size() && !chunks_.empty(); ++i)
    sample[i] = extent_of(chunks_[i * chunks_.size() / sample.size()].keys);
  std::ranges::sort(sample, {}, &Extent::rows);
  return sample[sample.size() / 2];
}

void RunStore::Reader::open(RunStore& runs, Bounds keys, Filter filter) {
  runs_ = &runs;
  chunks_ = runs.chunks_around(keys);
  keys_ = keys;
  filter_ = std::move(filter);
  claims_ = false;
}

void RunStore::Reader::open_share(RunStore& runs, Filter filter) {
  open(runs, kAllKeys, std::move(filter));
  chunks_ = {};
  claims_ = true;
}

// The store's numbers for partitions stand for parts of the list.
bool RunStore::Reader::claim_chunks() {
  const auto share = claims_ ? runs_->store_->claim() : std::nullopt;
  if (!share) return false;
  const auto start_of = [&all = runs_->chunks_](uint64_t part) {
    return all.data() + part * all.size() / PartitionStore::kPartitions;
  };
  chunks_ = {start_of(*share), start_of(*share + 1)};
  return true;
}

Batch* RunStore::Reader::next() {
  while (!chunks_.empty() || claim_chunks()) {
    if (chunks_.empty()) continue;
    const Chunk& chunk = std::exchange(chunks_, chunks_.subspan(1)).front();
    if (!overlap(chunk.keys, keys_)) continue;
    runs_->store_->read(chunk.place, chunk_);
    rows_ = wanted_rows(chunk);
    if (rows_.size == 0) continue;
    first_row_ = chunk.first_row;
    start(rows_.size, chunk_.arena(), chunk_.is_heavy());
    return this;
  }
  return nullptr;
}

Rows RunStore::Reader::wanted_rows(const Chunk& chunk) {
  if (!filter_ && keys_.min <= chunk.keys.min && chunk.keys.max <= keys_.max) return Rows::all(chunk.rows);
  const Vector& keys = chunk_.column(runs_->key_column_);
  Arena& arena = chunk_.arena();
  if (filter_) return filter_(keys, chunk.first_row, arena);
  codec::RowMask wanted;
  simd::between_bits(keys.words, keys.size, keys_.min, keys_.max, wanted.words.data());
  return rows_in(wanted, keys.size, arena);
}

Vector RunStore::Reader::fetch(int index, Rows rows, Arena& arena) {
  const Rows stored = compose(rows_, rows, arena);
  if (index != runs_->number_column()) return chunk_.column(index, stored, arena);
  auto* numbers = arena.array<int64_t>(stored.size);
  const auto first = static_cast<int64_t>(first_row_);
  for (uint32_t i = 0; i < stored.size; ++i) numbers[i] = first + stored[i];
  return Vector::of_words(numbers, stored.size).within({first, first + chunk_.size()});
}

}  // namespace colonnade::exec
