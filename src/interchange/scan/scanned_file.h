#pragma once

#include "interchange/scan/file_list.h"
#include "interchange/scan/flat_column.h"
#include "interchange/scan/reshaping.h"

namespace colonnade::interchange {

// One file of a scan. It stands for one of its row groups, and then for each batch of that. Ordinary C++.
class ScannedFile final : public DescribedBatch {
 public:
  // `wanted` has each column's field in an Iceberg table. It, the next three and the current memory context must last.
  ScannedFile(std::unique_ptr<Input> input, const FileList& list, const ListedFile& file, const ScanColumns& columns,
              std::span<const Field> wanted);

  Input& input() const { return *input_; }
  bool lacks_columns() const {
    return std::ranges::any_of(scan_.used, [this](int index) { return columns_[index].index == kNoField; });
  }
  // A file without a sound Parquet footer has one, of an unknown size: -1.
  int group_count() const { return metadata_ != nullptr ? metadata_->group_count() : 1; }
  int64_t rows_in(int group) const { return metadata_ != nullptr ? metadata_->rows_in(group) : -1; }

  void open_group(int group);
  // Announces the reads for the open group.
  void expect_group();
  // False at the group's end.
  bool next_batch();
  int64_t first_row_in_file() const { return (metadata_ != nullptr ? metadata_->rows_before(group_) : 0) + first_row_; }

  bool may_contain(int column, int64_t word) override;
  bool may_contain(int column, std::string_view bytes) override;

 private:
  struct Column {
    ValueType type;
    int index = kNoField;
    std::optional<Vector> constant{};
    std::optional<ColumnFacts> constant_facts{};
    std::optional<Vector> folder_value{};  // Files are skipped by it, so the file's own values must agree.
    SourceColumn source{};
    std::unique_ptr<FlatColumn> flat{};

    // From the library.
    Field field{};
    std::optional<Reshaping> reshaping{};
    Array array{};
    int64_t converted_slice = -1;
    std::optional<Vector> converted{};
  };

  std::vector<int> match_by_id(std::span<const Field> fields) const;
  void match(std::span<const Field> fields);
  Vector absent_value(int column);
  void bind_to_library();
  bool next_library_batch();
  Vector fetch_from_library(int index, Rows rows, Arena& arena);
  const ColumnFacts* facts_of(int column) override;
  Vector fetch(int index, Rows rows, Arena& arena) override;

  std::unique_ptr<Input> input_;
  const FileList& list_;
  const ListedFile& file_;
  const ScanColumns& scan_;
  std::span<const Field> wanted_;
  VectorMaker maker_;
  std::unique_ptr<ParquetMetadata> metadata_;
  std::unique_ptr<Reader> library_;  // Null if we decode all columns ourselves.
  int64_t held_bytes_ = 0;
  Arena constants_;
  std::vector<Column> columns_;

  int group_ = 0;
  int64_t first_row_ = 0;  // In the group.
  uint32_t rows_ = 0;
  uint32_t most_rows_ = 0;

  // The library's batch is converted a slice at a time, which shares one dictionary.
  int64_t library_rows_ = 0;
  int64_t row_in_library_ = 0;
  int64_t slice_number_ = 0;
  Arena slice_arena_;
};

}  // namespace colonnade::interchange
