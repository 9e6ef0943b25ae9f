#pragma once

#include <memory>
#include <span>
#include <vector>

#include "vector/column_store.h"
#include "vector/keys/dense_cache.h"
#include "vector/keys/equality.h"
#include "vector/keys/word_set.h"

namespace colonnade {

// Numbers the distinct combinations of some keys from 0 up. It is the hash table of grouping, of joins and of IN.
// Keys may come in any form, but with nothing opaque.
class KeyIndex {
 public:
  static constexpr uint32_t kAbsent = DenseCache::kPending - 1;

  KeyIndex(std::vector<Equality> keys, size_t memory_limit);

  uint32_t size() const { return hashes_.size(); }
  // Counts a large table as doubled if the next batch may double it, so that its owner can spill first.
  size_t bytes() const;
  void clear();
  void release_memory();
  // Says whether the next keys are those of one partition by hash, which are few for their range.
  void expect_partition(bool is_partition);
  bool has_one_word() const { return equalities_.size() == 1 && equalities_[0].compares_words(); }
  // For an empty index of one word: just these will be inserted. They may repeat.
  void expect_only(const Vector& keys);

  // The number of each row's keys, given to those that have none yet.
  const uint32_t* insert(std::span<const Vector> keys, Arena& arena);
  // The same for keys whose hashes are known, and that are not one word.
  const uint32_t* insert_hashed(std::span<const Vector> keys, const uint32_t* hashes, Arena& arena) {
    return search(keys, hashes, true, arena);
  }
  // Gives each row a new number, whatever its keys. There must be no other look-up before the next clear().
  const uint32_t* append(std::span<const Vector> keys, Arena& arena);
  // The same as insert(), with kAbsent for keys that have none. There must be no insert() after it.
  const uint32_t* find(std::span<const Vector> keys, Arena& arena);

  const uint32_t* hash(std::span<const Vector> keys, Arena& arena);
  // By number.
  std::span<const uint32_t> hashes() const { return {hashes_.data(), hashes_.size()}; }
  size_t key_count() const { return columns_.size(); }
  const ColumnStore& key(size_t index) const { return columns_[index]; }

 private:
  // Open addressing. The top bits of the hash give the first slot to try, so growing walks both tables in order.
  struct Slot {
    uint32_t hash;
    uint32_t number;
  };

  // Rows on their way through the table.
  struct Probe {
    const uint32_t* hashes;
    uint32_t* places;
    uint32_t* numbers;
  };

  bool has_ranks(uint32_t rows, Arena& arena);
  const uint32_t* insert_by_ranks(const Vector& key, Arena& arena);
  const uint32_t* look_up(std::span<const Vector> keys, bool inserting, Arena& arena);
  std::span<const Vector> compact(std::span<const Vector> keys, Arena& arena);
  const uint32_t* search_by_runs(std::span<const Vector> keys, bool inserting, Arena& arena);
  const uint32_t* append_ascending(const Vector& key, Arena& arena);
  const uint32_t* search(std::span<const Vector> keys, bool inserting, Arena& arena);
  const uint32_t* search(std::span<const Vector> keys, const uint32_t* hashes, bool inserting, Arena& arena);
  Rows rows_that_may_be_present(const Probe& probe, uint32_t count, Arena& arena);
  Rows advance(const Probe& probe, Rows rows, std::span<const Vector> keys, bool inserting, Arena& arena);
  Rows mismatches(const Probe& probe, Rows candidates, std::span<const Vector> keys, Arena& arena);
  void reserve(size_t count);
  void place(std::span<const Slot> entries);

  std::vector<Equality> equalities_;
  size_t roomy_slots_;  // So many are a small part of the memory allowed.
  std::vector<ColumnStore> columns_;
  GrowingArray<uint32_t> hashes_;
  GrowingArray<Slot, 0> slots_;  // A power of two, so slack would take another huge page.
  int shift_ = 0;
  size_t expected_slots_ = 0;  // What fills the table after clear() is likely to be as much again.
  size_t cache_bytes_;
  DenseCache cache_{cache_bytes_};
  // For each key that has had few values so far: numbers for those, which the cache can take in the key's place.
  std::vector<std::unique_ptr<KeyIndex>> compactors_;
  bool too_many_values_ = false;
  int futile_compactions_ = 0;  // In a row.
  // As long as one integer key has only ever gone up, each new value is known to be new, and there are no slots.
  bool ascending_;
  bool expects_order_ = false;  // And in a wide range, so that filling the cache would be in vain.
  int batches_until_runs_ = 0;

  // Once all values of one integer key are known, its rank can stand in for the slots.
  uint64_t rows_sought_ = 0;
  WordSet ranks_;
  GrowingArray<uint32_t> by_rank_;  // The numbers, and then kAbsent. Empty if they are the ranks.

  // While most searches fail, a bit for each of many ranges of hashes spares them the table and its branches.
  GrowingArray<uint64_t> hashes_present_;
  bool mostly_absent_ = false;
};

}  // namespace colonnade
