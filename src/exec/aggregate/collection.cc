#include <numeric>

#include "exec/aggregate/accumulator.h"
#include "exec/spill/chunk.h"
#include "pg/boundary.h"
#include "vector/column_store.h"

namespace colonnade::exec {
namespace {

// Values are kept in the order of their arrival, and brought together by group only when the states are wanted.
class Collection final : public Accumulator {
 public:
  explicit Collection(const ValueType& type) : values_(type) {}

  void grow(uint32_t groups) override { group_count_ = groups; }

  void clear() override {
    values_.clear();
    groups_.clear();
    entries_.clear();
  }

  // Making states and sorting them takes twice as much again.
  size_t bytes() const override { return 3 * (values_.bytes() + groups_.bytes()); }

  void add(const Vector& values, Groups groups, Arena& arena) override {
    check_room(values.size);
    values_.append(values, arena);
    groups_.append(groups.numbers, groups.size);
  }

  void merge(const Vector& states, Groups groups, Arena& /*arena*/) override {
    for (uint32_t row = 0; row < groups.size; ++row) {
      scratch_.reset();
      ReadyBatch batch;
      const Vector& values = read_chunk(states.bytes[row], batch, scratch_).column(0);
      check_room(values.size);
      values_.append(values, scratch_);
      groups_.pad(values_.size(), groups[row]);
    }
  }

  Vector states(std::span<const uint32_t> groups, Arena& arena) override {
    if (entries_.size() != groups_.size() || ends_.size() != group_count_ || entries_.empty()) arrange_by_group();
    auto* bytes = arena.array<std::string_view>(groups.size());
    auto* nulls = arena.array<uint8_t>(groups.size());
    for (size_t i = 0; i < groups.size(); ++i) {
      check_interrupts();
      const uint32_t begin = groups[i] == 0 ? 0 : ends_[groups[i] - 1];
      const std::span entries(entries_.data() + begin, ends_[groups[i]] - begin);
      nulls[i] = entries.empty() ? 1 : 0;
      bytes[i] = arena.copy(entries.empty() ? std::string_view() : chunk_of(entries));
    }
    Vector chunks = Vector::of_bytes(bytes, groups.size());
    chunks.nulls = nulls;
    return chunks;
  }

 private:
  void check_room(uint32_t added) const {
    if (added < UINT32_MAX - values_.size()) return;
    throw Error{.code = ERRCODE_PROGRAM_LIMIT_EXCEEDED,
                .message = "too many values for an ordered-set aggregate",
                .hint = "Set colonnade.vectorize to off."};
  }

  void arrange_by_group() {
    ends_.assign(group_count_, 0);
    for (const uint32_t group : groups_) ++ends_[group];
    std::exclusive_scan(ends_.begin(), ends_.end(), ends_.begin(), 0U);
    entries_.clear();
    entries_.extend(groups_.size());
    for (uint32_t entry = 0; entry < groups_.size(); ++entry) entries_[ends_[groups_[entry]]++] = entry;
  }

  std::string_view chunk_of(std::span<const uint32_t> entries) {
    scratch_.reset();
    chunk_.clear();
    const Vector values = values_.gather(entries, scratch_);
    write_chunk({&values, 1}, values.size, chunk_, scratch_);
    return {chunk_.data(), chunk_.size()};
  }

  ColumnStore values_;
  Buffer<uint32_t> groups_;  // Of each value.
  uint32_t group_count_ = 0;
  Buffer<uint32_t> entries_;  // The values' numbers, group after group.
  Buffer<uint32_t> ends_;
  Buffer<char> chunk_;
  Arena scratch_;
};

}  // namespace

std::unique_ptr<Accumulator> make_collection(const ValueType& type) { return std::make_unique<Collection>(type); }

}  // namespace colonnade::exec
