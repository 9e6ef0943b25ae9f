#pragma once

#include "exec/spill/partition_store.h"

namespace colonnade::exec {

// Which build rows have found a match, where a row meets its probe rows in several tables or processes.
class BuildMatches {
 public:
  explicit BuildMatches(uint64_t rows) { bits_.assign(bytes_for(rows) / sizeof(uint64_t), 0); }
  // With a word to spare, for reading across two.
  static size_t bytes_for(uint64_t rows) { return (rows / kWordBits + 2) * sizeof(uint64_t); }

  // Takes a flag for each row of a table, and the rows' numbers. Those are null if it has all rows in their order.
  void note(std::span<const uint8_t> flags, const int64_t* numbers);
  // For all rows.
  void recall(std::span<uint8_t> flags) const;
  // Of a batch of rows with consecutive numbers, those that have matched or those that have not.
  Rows rows_among(uint64_t first_number, uint32_t count, bool matched, Arena& arena) const;

  void send(PartitionStore& store) const;
  // Adds what all processes have sent.
  void receive(PartitionStore& store);

 private:
  static constexpr uint64_t kWordBits = 64;

  GrowingArray<uint64_t> bits_;
};

}  // namespace colonnade::exec
