#include "exec/spill/partition_store.h"

#include <numeric>

#include "exec/node/counters.h"
#include "pg/boundary.h"

extern "C" {
#include "access/parallel.h"
}

namespace colonnade::exec {
namespace {

using PerPartition = std::array<uint32_t, PartitionStore::kPartitions>;

// Lists the hashes' numbers, from `first` on, and returns where each partition's end. Several parts of the hashes take
// turns, each with counters of its own, since an increment has to wait for the last one to the same counters.
PerPartition sort_by_partition(std::span<const uint32_t> hashes, int shift, uint32_t first, uint32_t* __restrict out) {
  constexpr size_t kParts = 4;
  std::array<PerPartition, kParts> places{};
  const auto for_each_hash = [&, length = hashes.size() / kParts](auto visit) {
    const auto take = [&](size_t part, size_t i) {
      visit(places[part][hashes[i] >> shift & (PartitionStore::kPartitions - 1)], i);
    };
    for (size_t i = 0; i < length; ++i) {
      for (size_t part = 0; part < kParts; ++part) take(part, part * length + i);
    }
    for (size_t i = kParts * length; i < hashes.size(); ++i) take(kParts - 1, i);
  };
  for_each_hash([](uint32_t& count, size_t /*i*/) { ++count; });
  uint32_t before = 0;
  for (uint32_t partition = 0; partition < PartitionStore::kPartitions; ++partition) {
    for (PerPartition& part : places) before += std::exchange(part[partition], before);
  }
  for_each_hash([=](uint32_t& place, size_t i) { out[place++] = first + i; });
  return places.back();
}

}  // namespace

PartitionStore::Shared::Shared(int id, int writers, size_t log_bytes)
    : id_(id), writers_(writers), log_bytes_(log_bytes) {
  reset();
}

void PartitionStore::Shared::reset() {
  pg_atomic_init_u32(&next_partition_, 0);
  for (int writer = 0; writer < writers_; ++writer) contents(writer) = {};
}

PartitionStore::PartitionStore(PlanState& node, int level, size_t memory_limit) : node_(node), level_(level) {
  logs_.emplace_back(node, memory_limit);
}

PartitionStore::PartitionStore(PlanState& node, Shared& shared, FileSet& files)
    : node_(node), shared_(&shared), writer_(ParallelWorkerNumber + 1) {
  for (int writer = 0; writer < shared.writers_; ++writer)
    logs_.emplace_back(node, shared.log(writer), files, std::to_string(shared.id_) + "." + std::to_string(writer));
}

void PartitionStore::write(std::span<const uint32_t> hashes, const Columns& columns) {
  // A stretch of entries at a time, so that their columns stay in the processor's cache while they are dealt out.
  constexpr size_t kStretch = size_t{kPartitions} * kBatchRows * 7 / 8;
  GrowingArray<uint32_t> entries;
  Arena arena;
  entries.extend(std::min(kStretch, hashes.size()));
  for (size_t first = 0; first < hashes.size(); first += kStretch) {
    const auto ends = sort_by_partition(hashes.subspan(first, std::min(kStretch, hashes.size() - first)),
                                        level_ * kPartitionBits, first, entries.data());
    uint32_t next = 0;
    for (uint32_t partition = 0; partition < kPartitions; ++partition) {
      while (next < ends[partition]) {
        check_interrupts();
        arena.reset();
        std::span<const uint32_t> some(&entries[next], std::min(kBatchRows, ends[partition] - next));
        const std::span<const Vector> values = columns(some, arena);
        append(partition, values, some.size());
        next += some.size();
      }
    }
  }
}

void PartitionStore::append(uint32_t partition, std::span<const Vector> columns, uint32_t rows) {
  chunks_[partition].push_back(append_chunk(partition, columns, rows));
}

PartitionStore::Place PartitionStore::append_unlisted(std::span<const Vector> columns, uint32_t rows) {
  return {append_chunk(0, columns, rows), static_cast<uint32_t>(writer_)};
}

Log::Link PartitionStore::append_chunk(uint32_t partition, std::span<const Vector> columns, uint32_t rows) {
  arena_.reset();
  own_.rows[partition] += rows;
  return logs_[writer_].append([&](GrowingArray<char>& out) { write_chunk(columns, rows, out, arena_); });
}

Log::Link PartitionStore::append_record(std::span<const std::byte> bytes) {
  return logs_[writer_].append(
      [=](GrowingArray<char>& out) { out.append(reinterpret_cast<const char*>(bytes.data()), bytes.size()); });
}

void PartitionStore::finish_writing(std::span<const std::byte> note) {
  for (uint32_t partition = 0; partition < kPartitions; ++partition) {
    const std::vector<Log::Link> chunks = std::exchange(chunks_[partition], {});
    own_.directories[partition] = append_record(std::as_bytes(std::span(chunks)));
  }
  own_.note = append_record(note);
  logs_[writer_].finish_writing();
  arena_ = {};
  if (shared_ == nullptr) return;
  shared_->contents(writer_) = own_;
  count(node_, Counter::kExchangedRows, std::reduce(own_.rows.begin(), own_.rows.end()));
}

const PartitionStore::Contents& PartitionStore::contents_of(size_t writer) const {
  return shared_ == nullptr ? own_ : shared_->contents(static_cast<int>(writer));
}

void PartitionStore::read(const Place& place, ChunkBatch& batch) {
  check_interrupts();
  logs_[place.writer].read(place.link, batch.prepare(place.link.size));
  batch.read();
}

uint64_t PartitionStore::rows_in(uint32_t partition) const {
  uint64_t count = 0;
  for (size_t writer = 0; writer < logs_.size(); ++writer) count += contents_of(writer).rows[partition];
  return count;
}

uint64_t PartitionStore::rows() const {
  uint64_t count = 0;
  for (uint32_t partition = 0; partition < kPartitions; ++partition) count += rows_in(partition);
  return count;
}

uint64_t PartitionStore::weight() const {
  uint64_t bytes = 0;
  for (size_t writer = 0; writer < logs_.size(); ++writer) bytes += contents_of(writer).weight;
  return bytes;
}

std::optional<uint32_t> PartitionStore::claim() {
  const uint32_t partition =
      shared_ == nullptr ? next_partition_++ : pg_atomic_fetch_add_u32(&shared_->next_partition_, 1);
  return partition < kPartitions ? std::optional(partition) : std::nullopt;
}

void PartitionStore::close() {
  for (Log& log : logs_) log.close();
}

void PartitionStore::Reader::open(PartitionStore& store, uint32_t partition, uint32_t count) {
  store_ = &store;
  next_directory_ = partition * store.logs_.size();
  end_directory_ = (partition + count) * store.logs_.size();
  next_chunk_ = chunks_.size();
}

ChunkBatch* PartitionStore::Reader::next() {
  for (; next_chunk_ == chunks_.size(); ++next_directory_) {
    if (next_directory_ == end_directory_) return nullptr;
    writer_ = next_directory_ % store_->logs_.size();
    const Log::Link directory = store_->contents_of(writer_).directories[next_directory_ / store_->logs_.size()];
    chunks_.clear();
    next_chunk_ = 0;
    store_->read_list(writer_, directory, chunks_);
  }
  store_->read({chunks_[next_chunk_++], writer_}, batch_);
  return &batch_;
}

}  // namespace colonnade::exec
