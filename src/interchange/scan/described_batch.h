#pragma once

#include <vector>

#include "interchange/convert/source_column.h"
#include "interchange/parquet/metadata.h"
#include "vector/scan_source.h"

namespace colonnade::interchange {

// What is known of a column's values in some rows, as a scan's tests want it. The bounds need not be tight.
struct ColumnFacts {
  codec::VectorInfo info;
  std::optional<std::pair<uint64_t, uint64_t>> byte_bounds{};
  std::optional<std::string> only_string{};

  // From a file's statistics. Empty unless converting its values keeps their order and their NULLs.
  static std::optional<ColumnFacts> of_bounds(const Field& field, bool is_big_endian, const RawBounds& bounds,
                                              const FormData_pg_attribute& attribute);
  // For a vector of one row.
  static ColumnFacts of_constant(const Vector& value, const ValueType& type);
  // Makes them hold for the other rows too.
  void widen(const ColumnFacts& other, const ValueType& type);
};

// Rows of files, which answer a scan's tests from facts, or else from their values. Ordinary C++.
class DescribedBatch : public EncodedBatch {
 public:
  uint64_t group() const final { return group_; }
  bool has_opaque(int /*column*/) final { return false; }
  void conceal_entries() final {}
  Summary summary(int column) final;

  const codec::VectorInfo* statistics(int column) final;
  std::optional<std::pair<uint64_t, uint64_t>> byte_bounds(int column) final { return facts_of(column)->byte_bounds; }
  bool may_contain(int /*column*/, int64_t /*word*/) override { return true; }
  bool may_contain(int column, std::string_view bytes) override;
  std::optional<int64_t> code_of(int /*column*/, std::string_view /*bytes*/) final { return std::nullopt; }
  void select_between(int column, Bounds range, codec::RowMask& out) final;
  void select_nulls(int column, codec::RowMask& out) final;

 protected:
  ~DescribedBatch() = default;

  // Begins with rows that share nothing with the last.
  void start_group() { group_ = new_dictionary(); }
  // With no rows, it is a stretch that can't be read.
  void start_rows(uint32_t count, bool is_heavy = false);
  // The result lasts until the next rows.
  virtual const ColumnFacts* facts_of(int column) = 0;

 private:
  uint64_t group_ = 0;
  bool is_stretch_ = true;
  Arena arena_;
};

}  // namespace colonnade::interchange
