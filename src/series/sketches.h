// Small summaries of many values, which can be merged. Rollups store them, so neither their bytes nor the hashes may
// change without a new version of that format. Ordinary C++.
//
// Each takes words, and gives a result for a parameter. Its bytes are empty if it has had no value.
#pragma once

#include <memory_resource>
#include <string>
#include <vector>

#include "series/moments.h"
#include "vector/datums.h"
#include "vector/keys/comparison.h"

namespace colonnade::series {

// 64 bits for each value, the same for equal ones.
class ValueHasher {
 public:
  // The operator that tells the values of a type apart. Raises an error unless it has a hash function. Server-style.
  static Oid equality_of(Oid type);

  ValueHasher(Oid equality, Oid collation, const ValueType& type);
  // None is NULL or opaque.
  const int64_t* hash(const Vector& values, Arena& arena);

 private:
  ValueType type_;
  Oid collation_;
  std::optional<Domain> domain_;
  FmgrInfo function_{};
  Oid compared_type_ = InvalidOid;
  ScratchContext scratch_;
};

// HyperLogLog with 2^14 registers, and Ertl's estimator. The words are hashes. The result depends only on their set.
class DistinctSketch {
 public:
  explicit DistinctSketch(std::pmr::memory_resource* memory = std::pmr::new_delete_resource())
      : entries_(memory), registers_(memory) {}

  void add(int64_t hash) {
    const auto bits = uint64_t(hash);
    note(bits >> kRankBits, uint8_t(std::countl_zero(bits << kIndexBits | uint64_t{1} << (kIndexBits - 1)) + 1));
  }
  void merge(std::string_view bytes);
  std::string bytes() const;
  std::optional<double> result(double /*parameter*/) const;
  size_t memory_bytes() const { return entries_.capacity() * sizeof(uint32_t) + registers_.capacity(); }

 private:
  static constexpr int kIndexBits = 14;
  static constexpr int kRankBits = 64 - kIndexBits;
  static constexpr size_t kRegisters = size_t{1} << kIndexBits;

  void note(uint32_t index, uint8_t rank) {
    if (registers_.empty()) return list(index, rank);
    registers_[index] = std::max(registers_[index], rank);
  }
  void list(uint32_t index, uint8_t rank);
  void make_registers();
  // One for each register that is not 0, in their order.
  std::vector<uint32_t> distinct_entries() const;

  std::pmr::vector<uint32_t> entries_;   // An index, and then a byte for the rank. They may repeat.
  std::pmr::vector<uint8_t> registers_;  // In their place, once those are many.
};

// How often each value occurs, once it is rounded to seven significant bits. The words are doubles, and the parameter
// is a fraction, as for percentile_disc().
class QuantileSketch {
 public:
  explicit QuantileSketch(std::pmr::memory_resource* memory = std::pmr::new_delete_resource()) : slots_(memory) {}

  static void check_fraction(double fraction);

  void add(int64_t bits);
  void merge(std::string_view bytes);
  std::string bytes() const;
  std::optional<double> result(double fraction) const;
  size_t memory_bytes() const { return slots_.capacity() * sizeof(int64_t); }

 private:
  static constexpr int kCountBits = 46;
  static constexpr int64_t kCountMask = (int64_t{1} << kCountBits) - 1;

  // An entry is the leading bits of a rounded value as it sorts, and then a count.
  void add_entry(int64_t entry);
  std::vector<int64_t> sorted_entries() const;

  int64_t least_ = INT64_MAX;
  int64_t greatest_ = INT64_MIN;
  size_t used_ = 0;
  std::pmr::vector<int64_t> slots_;  // A hash table of entries, with 0 for none.
};

// The words are doubles, and the parameter is a sum of these flags.
class SpreadSketch {
 public:
  enum Flag : uint8_t { kOfSample = 1, kSquareRoot = 2 };

  explicit SpreadSketch(std::pmr::memory_resource* /*memory*/ = nullptr) {}

  void add(int64_t bits) { moments_.add(std::bit_cast<double>(bits)); }
  void merge(std::string_view bytes) {
    const auto other = from_bytes<Moments>(bytes);
    if (other.count > 0) moments_ = moments_.count == 0 ? other : joined(moments_, other);
  }
  std::string bytes() const { return std::string(moments_.count > 0 ? bytes_of(moments_) : ""); }
  std::optional<double> result(double flags) const {
    return moments_.spread(std::fmod(flags, 2) != 0, flags >= double{kSquareRoot});
  }
  static size_t memory_bytes() { return 0; }

 private:
  Moments moments_;
};

}  // namespace colonnade::series
