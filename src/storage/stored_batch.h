#pragma once

#include <memory>
#include <vector>

#include "codec/document/document_reader.h"
#include "storage/group_reader.h"
#include "vector/scan_source.h"

namespace colonnade::storage {

// All rows of a stored vector, visible or not, as the table's present types. Ordinary C++.
class StoredBatch final : public EncodedBatch {
 public:
  // Only `columns` can be read.
  StoredBatch(TupleDesc descriptor, const std::vector<int>& columns);

  // The batch lasts while the reader stays on its group, and nobody asks it for a Datum of the same column.
  // With several vectors, it is a stretch as for ScanSource::StretchTest.
  void open(GroupReader& group, uint32_t vector, uint32_t vectors = 1);
  void release_memory();

  const ValueType& type(int index) const { return columns_[index]->type; }
  GroupReader& reader() const { return *group_; }
  uint32_t vector() const { return vector_; }
  Summary summary(int index) override;
  std::optional<StoredColumn> stored(int index, Rows rows, Arena& /*arena*/) override { return {{this, index, rows}}; }
  void conceal_entries() override { conceals_entries_ = true; }

  uint64_t group() const override { return visit_; }
  bool has_opaque(int index) override {
    return index < width_ && state(index).reader != nullptr && state(index).info.has_opaque;
  }
  const codec::VectorInfo* statistics(int index) override;
  std::optional<std::pair<uint64_t, uint64_t>> byte_bounds(int index) override;
  bool may_contain(int index, int64_t word) override { return state(index).reader->may_contain(word); }
  bool may_contain(int index, std::string_view bytes) override { return state(index).reader->may_contain(bytes); }
  std::optional<int64_t> code_of(int index, std::string_view bytes) override;
  void select_between(int index, Bounds range, codec::RowMask& out) override {
    read_ahead(index).select_between(vector_, range.min, range.max, out);
    prefetch_next(index);
  }
  void select_nulls(int index, codec::RowMask& out) override {
    group_->will_decode(index_in_group(index), vector_, {});
    state(index).reader->decode_nulls(vector_, out);
  }
  std::optional<CodedColumn> coded(int index, Rows rows, Arena& arena) override;
  bool search(int index, codec::fsst::Search& search, codec::RowMask& out) override;
  bool has_split_documents(int index) override {
    return statistics(index) != nullptr && state(index).reader->documents() != nullptr;
  }
  std::optional<Leaf> leaf(int index, const codec::Path& path) override;
  Vector pruned(int index, std::span<const codec::Path> paths, Rows rows, Arena& arena) override;

 private:
  struct Column {
    ValueType type;
    codec::ValueKind kind;
    Vector missing;  // One row: the value in row groups that are older than the column.

    uint64_t visit = 0;
    codec::ColumnReader* reader = nullptr;
    uint64_t dictionary = 0;
    uint64_t rows_fetched = 0;
    uint32_t first_vector = 0;  // That any were fetched from.
    bool uses_dictionary = false;
    std::optional<Vector> numeric_dictionary;
    Arena group_arena;

    uint64_t described_batch = 0;
    codec::VectorInfo info{};
    uint64_t summarized_batch = 0;
    Summary summary;
    uint64_t picked_batch = 0;
    uint32_t rows_picked = 0;  // From that batch.
    uint32_t last_vector_read = 0;
  };

  // Documents of this batch with only some leaves. All paths that have no leaf share one.
  struct Pruned {
    int index;
    codec::DocumentReader::NodeSet leaves;
    std::string_view* bytes;
    std::bitset<kBatchRows> rows{};  // That have theirs.
  };

  // After the table's columns come the parts of documents, which differ from group to group.
  int index_in_group(int index) const { return index < width_ ? index : index - width_ + GroupReader::kFirstPart; }
  int add_part(int index, codec::Part part);
  Column& state(int index);
  codec::ColumnReader& read_ahead(int index);
  void prefetch_next(int index);
  bool dictionary_pays(Column& column, uint32_t rows) const;
  bool picking_pays(Column& column, Rows rows) const;
  Vector fetch(int index, Rows rows, Arena& arena) override;
  Vector decode(Column& column, Rows rows, Arena& arena) const;
  static Vector look_up(Column& column, Vector codes, Arena& arena);

  int width_;
  std::vector<std::unique_ptr<Column>> columns_;
  GroupReader* group_ = nullptr;
  uint64_t visit_ = 0;
  uint32_t vector_ = 0;
  uint32_t vectors_ = 1;
  uint64_t batch_number_ = 0;
  bool conceals_entries_ = false;
  Arena arena_;
  Arena constants_;
  std::vector<Pruned> pruned_;
  codec::ByteBuffer assembled_;
};

}  // namespace colonnade::storage
