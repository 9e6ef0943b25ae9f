#include "interchange/format/parquet_reader.h"

#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/size_statistics.h>

#include <algorithm>

#include "interchange/format/arrow_reader.h"
#include "interchange/format/parquet_fields.h"
#include "interchange_loader/interchange_library.h"

namespace colonnade::interchange {
namespace {

constexpr int64_t kMaxBatchRows = int64_t{64} * 1024;
constexpr int64_t kFooterEntryBytes = 1024;  // When decoded.
constexpr double kBatchBytes = 16 << 20;
constexpr int64_t kReadBufferBytes = int64_t{16} * 1024;  // For each column. Larger pages are read past it.

using parquet::arrow::SchemaField;

void collect_leaves(const SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const SchemaField& child : field.children) collect_leaves(child, leaves);
}

// A writer falls back to plain pages when its dictionary fills. Asking for a dictionary then would build one of the
// whole chunk, so where the writer didn't record its pages' encodings, only a small chunk is trusted.
bool is_all_dictionary(const parquet::ColumnChunkMetaData& chunk) {
  const auto is_coded = [](parquet::Encoding::type encoding) {
    return encoding == parquet::Encoding::RLE_DICTIONARY || encoding == parquet::Encoding::PLAIN_DICTIONARY;
  };
  const auto is_unsupported = [](parquet::Encoding::type encoding) {
    return encoding == parquet::Encoding::DELTA_BYTE_ARRAY || encoding == parquet::Encoding::DELTA_LENGTH_BYTE_ARRAY;
  };
  if (std::ranges::none_of(chunk.encodings(), is_coded) || std::ranges::any_of(chunk.encodings(), is_unsupported)) {
    return false;
  }
  if (chunk.encoding_stats().empty()) return chunk.total_uncompressed_size() <= 3 * chunk.num_values() + (1 << 20);
  return std::ranges::all_of(chunk.encoding_stats(), [&](const parquet::PageEncodingStats& pages) {
    return pages.page_type == parquet::PageType::DICTIONARY_PAGE || is_coded(pages.encoding);
  });
}

// These statistics are optional, so a writer's mistake in them need not stop us.
int64_t stated_string_bytes(const parquet::ColumnChunkMetaData& chunk) try {
  const auto sizes = chunk.size_statistics();
  return sizes != nullptr ? sizes->unencoded_byte_array_data_bytes.value_or(0) : 0;
} catch (const parquet::ParquetException&) {
  return 0;
}

// Keeping a dictionary takes two more copies of it, which pays only where values repeat.
bool is_worth_keeping(const parquet::ColumnChunkMetaData& chunk) {
  const int64_t decoded = stated_string_bytes(chunk);
  return is_all_dictionary(chunk) && (decoded == 0 || decoded > chunk.total_uncompressed_size());
}

class ParquetReader final : public ArrowReader {
 public:
  explicit ParquetReader(Input& input) : ArrowReader(input) {
    const std::shared_ptr<arrow::Buffer> bytes = read_footer(input.size());
    const auto most_entries = static_cast<size_t>(interchange_loader::file_memory_limit() / kFooterEntryBytes);
    const std::optional<Footer> footer = parse_footer(std::string_view(*bytes), most_entries);
    if (!footer) source_->throw_damaged("Its footer cannot be parsed.");
    if (footer->entries > most_entries) source_->throw_over_limit();
    source_->guard([&] {
      const ParquetSchema schema = read_parquet_schema(*footer, *source_);
      metadata_ = schema.metadata;
      const std::vector<Field> stored = take_stored_fields(*metadata_);
      open({});
      fields_ = parquet_fields(schema, file_->manifest(), stored);
    });
  }

  double estimated_rows() override { return static_cast<double>(metadata_->num_rows()); }

  void select(const std::vector<int>& fields) override {
    ArrowReader::select(fields);
    for (const int field : fields) collect_leaves(file_->manifest().schema_fields[field], leaves_);
  }

  void start_group(int group) override {
    next_group_ = group;
    end_group_ = group + 1;
    rows_left_ = 0;
  }

 private:
  std::shared_ptr<arrow::Buffer> read_footer(uint64_t size) {
    constexpr uint64_t kLeastSize = 12;  // The magic twice, and the footer's length.
    const std::string magic = size < kLeastSize ? "" : source_->read_range(size - 4, 4);
    if (magic == "PARE") source_->throw_encrypted();
    if (magic != "PAR1") source_->throw_truncated("It does not end with Parquet's magic bytes.");

    const auto length = load<uint32_t>(source_->read_range(size - 8, 4).data());
    if (length > size - kLeastSize) source_->throw_damaged("Its footer would be longer than the file.");
    return source_->check(source_->ReadAt(static_cast<int64_t>(size - 8 - length), length));
  }

  void open(const std::vector<int>& coded_leaves) {
    parquet::ReaderProperties bytes(source_->pool());
    bytes.enable_buffered_stream();
    bytes.set_buffer_size(kReadBufferBytes);
    bytes.set_page_checksum_verification(true);
    auto file = parquet::ParquetFileReader::Open(source_, bytes, metadata_);
    parquet::ArrowReaderProperties arrays = plain_array_properties();
    for (const int leaf : coded_leaves) arrays.set_read_dictionary(leaf, true);
    file_ = source_->check(parquet::arrow::FileReader::Make(source_->pool(), std::move(file), arrays));
    coded_leaves_ = coded_leaves;
  }

  std::shared_ptr<arrow::RecordBatch> read_batch() override {
    while (rows_left_ == 0) {
      if (next_group_ >= std::min(end_group_, metadata_->num_row_groups())) return nullptr;
      begin_group(next_group_++);
    }
    const auto batch = leaves_.empty() ? arrow::RecordBatch::Make(arrow::schema({}), rows_left_, arrow::ArrayVector())
                                       : source_->check(group_->Next());
    if (batch == nullptr || batch->num_rows() > rows_left_) throw_wrong_row_count();
    rows_left_ -= batch->num_rows();
    return batch;
  }

  void begin_group(int index) {
    const auto group = metadata_->RowGroup(index);
    group_.reset();
    rows_left_ = group->num_rows();
    if (rows_left_ < 0) throw_wrong_row_count();
    if (rows_left_ == 0 || leaves_.empty()) return;
    check_not_encrypted(*group);
    check_value_counts(*group);
    if (const std::vector<int> coded = coded_leaves_of(*group); coded != coded_leaves_) open(coded);
    file_->set_batch_size(batch_rows_for(*group));
    group_ = source_->check(file_->GetRecordBatchReader({index}, leaves_));
  }

  // A file with a plain footer may have only some columns encrypted. libparquet can't even describe those.
  void check_not_encrypted(const parquet::RowGroupMetaData& group) const {
    if (!metadata_->is_encryption_algorithm_set()) return;
    const auto is_plain = [&](int leaf) {
      try {
        return group.ColumnChunk(leaf)->crypto_metadata() == nullptr;
      } catch (const parquet::ParquetException&) {
        return false;
      }
    };
    if (!std::ranges::all_of(leaves_, is_plain)) source_->throw_encrypted();
  }

  void check_value_counts(const parquet::RowGroupMetaData& group) const {
    for (const int leaf : leaves_) {
      const bool is_repeated = metadata_->schema()->Column(leaf)->max_repetition_level() > 0;
      if (!is_repeated && group.ColumnChunk(leaf)->num_values() != group.num_rows()) throw_wrong_row_count();
    }
  }

  // The columns of text or bytes whose dictionaries are worth keeping.
  std::vector<int> coded_leaves_of(const parquet::RowGroupMetaData& group) const {
    std::vector<int> coded;
    for (const int index : selected_) {
      const int leaf = file_->manifest().schema_fields[index].column_index;
      const bool is_bytes = fields_[index].kind == Kind::kText || fields_[index].kind == Kind::kBinary;
      if (is_bytes && is_worth_keeping(*group.ColumnChunk(leaf))) coded.push_back(leaf);
    }
    return coded;
  }

  int64_t batch_rows_for(const parquet::RowGroupMetaData& group) const {
    double bytes = 1;
    for (const int leaf : leaves_) {
      const auto chunk = group.ColumnChunk(leaf);
      bytes +=
          static_cast<double>(std::max({chunk->total_uncompressed_size(), decoded_size(leaf, *chunk), int64_t{0}}));
    }
    const double rows = kBatchBytes / bytes * static_cast<double>(group.num_rows());
    return static_cast<int64_t>(std::clamp<double>(rows, 1, kMaxBatchRows));
  }

  int64_t decoded_size(int leaf, const parquet::ColumnChunkMetaData& chunk) const {
    int64_t size = chunk.num_values() * std::max(metadata_->schema()->Column(leaf)->type_length(), 8);
    if (std::ranges::find(coded_leaves_, leaf) != coded_leaves_.end()) return size;
    return size + stated_string_bytes(chunk);
  }

  [[noreturn]] void throw_wrong_row_count() const {
    source_->throw_damaged("A row group does not have the number of rows that the footer states.");
  }

  std::shared_ptr<parquet::FileMetaData> metadata_;
  std::unique_ptr<parquet::arrow::FileReader> file_;
  std::vector<int> leaves_;
  std::vector<int> coded_leaves_;
  int next_group_ = 0;
  int end_group_ = INT32_MAX;
  std::unique_ptr<arrow::RecordBatchReader> group_;
  int64_t rows_left_ = 0;
};

}  // namespace

std::unique_ptr<Reader> open_parquet_reader(Input& input) { return std::make_unique<ParquetReader>(input); }

}  // namespace colonnade::interchange
