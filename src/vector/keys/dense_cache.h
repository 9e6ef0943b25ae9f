#pragma once

#include <span>
#include <vector>

#include "vector/vector.h"

namespace colonnade {

// Remembers a number for each combination of keys, in an array that the keys index directly. It serves keys that are
// dictionary codes or lie in a narrow range, so that hashing or computing happens once for each combination, when a
// row first has it. The array moves along with the keys' ranges and forgets what it knew when it does.
class DenseCache {
 public:
  enum class Fit : uint8_t {
    kNone,   // The keys are too far apart, or are bytes.
    kKept,   // What was remembered still holds.
    kFresh,  // Everything was forgotten.
  };

  explicit DenseCache(size_t max_bytes) : max_slots_(max_bytes / sizeof(uint32_t)) {}

  size_t max_bytes() const { return max_slots_ * sizeof(uint32_t); }
  void set_max_bytes(size_t bytes) { max_slots_ = bytes / sizeof(uint32_t); }
  // Makes the array cover the keys, if that is worth it.
  Fit cover(std::span<const Vector> keys);
  // Rows that were looked up without it pay for a larger array too.
  void earn(uint32_t rows) { affordable_slots_ += kSlotsPerRow * rows; }
  void forget() { axes_.clear(); }
  void release_memory() {
    forget();
    numbers_ = {};
  }

  // For keys that are covered. `resolve(rows)` returns the numbers of the rows that it is given, which are the first
  // of each unknown combination. Any number but kUnknown and kPending will do.
  template <class Resolve>
  const uint32_t* look_up(std::span<const Vector> keys, Arena& arena, Resolve resolve) {
    const uint32_t size = keys[0].size;
    auto* numbers = arena.array<uint32_t>(size);
    if (all_known_ && keys.size() == 1 && keys[0].nulls == nullptr && read_directly(keys[0], numbers)) return numbers;
    const uint32_t* slots = slots_of(keys, arena);
    const Rows unknown = read(slots, size, numbers, arena);
    all_known_ = unknown.size == 0;
    if (all_known_) return numbers;
    const Rows firsts = claim(slots, unknown, arena);
    const uint32_t* resolved = resolve(firsts);
    uint32_t* known = numbers_.data();
    for (uint32_t i = 0; i < firsts.size; ++i) known[slots[firsts[i]]] = resolved[i];
    for (uint32_t i = 0; i < unknown.size; ++i) numbers[unknown[i]] = known[slots[unknown[i]]];
    return numbers;
  }

  static constexpr uint32_t kUnknown = UINT32_MAX;
  static constexpr uint32_t kPending = UINT32_MAX - 1;

 private:
  // The part of the array's index that one key gives.
  struct Axis {
    Form form;
    uint8_t scale;
    uint64_t dictionary;
    Bounds range;
    bool nullable;  // NULL then comes after the range.

    bool means_the_same(const Axis& other) const {
      return form == other.form && scale == other.scale && dictionary == other.dictionary;
    }
    bool includes(const Axis& other) const;
    // Saturates far below overflow.
    uint64_t extent() const;
    Axis joined_if_near(const Axis& old) const;
    Axis padded() const;
  };

  static uint64_t slots_for(std::span<const Axis> axes);
  Fit rebuild();
  const uint32_t* slots_of(std::span<const Vector> keys, Arena& arena) const;
  // False if a number is unknown.
  bool read_directly(const Vector& key, uint32_t* numbers) const;
  // Returns the rows whose numbers are unknown.
  Rows read(const uint32_t* slots, uint32_t size, uint32_t* numbers, Arena& arena) const;
  // Returns the first of the rows with each slot.
  Rows claim(const uint32_t* slots, Rows rows, Arena& arena);

  // Clearing a slot costs far less than looking up a row, so each row pays for this many.
  static constexpr uint64_t kSlotsPerRow = 16;

  uint64_t max_slots_;
  uint64_t affordable_slots_ = 4096;
  bool all_known_ = false;  // In the last look-up.
  std::vector<Axis> axes_;
  std::vector<Axis> wanted_;
  GrowingArray<uint32_t> numbers_;
};

}  // namespace colonnade
