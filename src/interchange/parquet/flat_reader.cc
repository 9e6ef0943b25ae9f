#include "interchange/parquet/flat_reader.h"

#include <algorithm>

#include "interchange/parquet/chunk_reader.h"

namespace colonnade::interchange {
namespace {

constexpr int64_t kMostRows = int64_t{16} * kBatchRows;
constexpr double kBatchBytes = 16 << 20;

class FlatReader final : public Reader {
 public:
  FlatReader(Input& input, std::unique_ptr<ParquetMetadata> metadata) : input_(input), metadata_(std::move(metadata)) {
    batch_.columns.resize(metadata_->fields().size());
  }

  double estimated_rows() override { return static_cast<double>(metadata_->rows()); }

  void select(const std::vector<int>& fields) override {
    for (const int index : fields)
      columns_.push_back({index, {input_, metadata_->column(index), metadata_->fields()[index], held_bytes_}});
  }

  const FileBatch* next() override {
    for (first_row_ += batch_.rows; group_ < 0 || first_row_ == metadata_->rows_in(group_); open_group()) {
      batch_.rows = 0;
      if (group_ + 1 == metadata_->group_count()) return nullptr;
    }
    batch_.rows = std::min(most_rows_, metadata_->rows_in(group_) - first_row_);
    for (auto& [index, reader] : columns_) batch_.columns[index] = reader.read_array(first_row_, batch_.rows);
    return &batch_;
  }

 private:
  struct Column {
    int index;
    ChunkReader reader;
  };

  void open_group() {
    const auto rows = static_cast<double>(metadata_->rows_in(++group_));
    first_row_ = 0;
    double bytes = 1;
    std::vector<ByteRange> ranges;
    for (auto& [index, reader] : columns_) {
      const ColumnChunk chunk = metadata_->chunk(group_, index);
      reader.open(chunk);
      ranges.push_back(chunk.pages);
      const int width = std::max<int>(metadata_->column(index).stored_width, sizeof(std::string_view));
      bytes += std::max(static_cast<double>(chunk.decoded_bytes), rows * width);
    }
    input_.expect(ranges);
    most_rows_ = static_cast<int64_t>(std::clamp<double>(kBatchBytes / bytes * rows, 1, kMostRows));
  }

  Input& input_;
  std::unique_ptr<ParquetMetadata> metadata_;
  int64_t held_bytes_ = 0;
  std::vector<Column> columns_;
  int group_ = -1;
  int64_t first_row_ = 0;  // Of the batch, in its group.
  int64_t most_rows_ = 0;
  FileBatch batch_;
};

// A stored Arrow schema can make libparquet give other values than the pages hold.
bool has_same_values(const Field& ours, const Field& theirs) {
  return ours.kind == theirs.kind && ours.width == theirs.width && ours.scale == theirs.scale &&
         ours.ticks_per_second == theirs.ticks_per_second;
}

}  // namespace

std::unique_ptr<Reader> open_flat_reader(Input& input, std::span<const Field> fields,
                                         const std::vector<int>& selected) {
  std::unique_ptr<ParquetMetadata> metadata = ParquetMetadata::read(input);
  if (metadata == nullptr || metadata->fields().size() != fields.size() || selected.empty()) return nullptr;
  for (const int index : selected) {
    if (!metadata->is_plain(index) || !has_same_values(metadata->fields()[index], fields[index])) return nullptr;
  }
  auto reader = std::make_unique<FlatReader>(input, std::move(metadata));
  reader->select(selected);
  return reader;
}

}  // namespace colonnade::interchange
