#pragma once

#include <memory>
#include <vector>

#include "access/batch_scan.h"
#include "vector/batch.h"

namespace colonnade::exec {

// All rows of a stored vector, visible or not.
class StoredBatch final : public Batch {
 public:
  // Only `columns` can be read.
  StoredBatch(TupleDesc descriptor, const std::vector<int>& columns);

  void open(access::BatchScan& scan, const access::Batch& stored);
  void set_heavy() { start(size(), arena_, true); }
  // Forgets the scan, whose row groups another one may number alike.
  void close();

  uint64_t group() const { return group_; }
  uint32_t vector() const { return vector_; }
  const ValueType& type(int index) const { return columns_[index]->type; }
  // Null unless the row group has the column, stored as its present type would be.
  codec::ColumnReader* native_reader(int index);
  // For a column that the row group has.
  const codec::VectorInfo& info(int index);
  bool has_opaque(int index);
  // To be called before decoding.
  void will_decode(int index) { scan_->will_decode(index); }

  Summary summary(int index) override;

 private:
  struct Column {
    ValueType type;
    codec::ValueKind kind;
    Vector missing;  // One row: the value in row groups that are older than the column.

    uint64_t group = UINT64_MAX;
    codec::ColumnReader* reader = nullptr;
    uint64_t dictionary = 0;
    uint64_t rows_fetched = 0;
    bool uses_dictionary = false;
    std::optional<Vector> numeric_dictionary;
    Arena group_arena;

    uint64_t described_batch = 0;
    codec::VectorInfo info{};
    uint64_t picked_batch = 0;
  };

  Column& state(int index);
  Vector fetch(int index, Rows rows, Arena& arena) override;
  Vector decode(Column& column, Rows rows, Arena& arena) const;
  Vector decode_words(Column& column, Rows rows, Arena& arena) const;
  Vector decode_codes(Column& column, Rows rows, Arena& arena) const;
  Vector decode_bytes(Column& column, Rows rows, Arena& arena) const;
  const uint8_t* flags(const codec::RowMask& mask, Rows rows, Arena& arena) const;

  std::vector<std::unique_ptr<Column>> columns_;
  access::BatchScan* scan_ = nullptr;
  uint64_t group_ = 0;
  uint32_t vector_ = 0;
  uint64_t batch_number_ = 0;
  Arena arena_;
  Arena constants_;
};

}  // namespace colonnade::exec
