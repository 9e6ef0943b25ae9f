// A Parquet footer, as a scan needs it. Ordinary C++.
//
// Loading libparquet takes each process longer than most queries run. So the common kinds of column are read without
// it, and it gets the files that have anything else, or that don't look right.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "interchange/data/field.h"
#include "interchange/io/channel.h"
#include "interchange/parquet/writer_notes.h"

namespace colonnade::interchange {

// These three have Parquet's numbers.
enum class Physical : int32_t { kBoolean, kInt32, kInt64, kInt96, kFloat, kDouble, kByteArray, kFixedBytes };
enum class PageCodec : int32_t { kNone, kSnappy, kGzip, kZstd = 6, kRawLz4 };
enum class PageEncoding : int32_t { kPlain, kPlainDictionary = 2, kRuns, kBitPacked, kDictionary = 8 };

// A column of the top level.
struct ParquetColumn {
  bool is_flat = false;  // Its field is known in full, and it has one leaf. Otherwise only its name and id are known.
  Physical physical{};
  int stored_width = 0;  // 0 for booleans and byte arrays.
  int first_leaf = 0;
  int leaves = 0;

  bool is_big_endian(const Field& field) const {
    return field.kind == Kind::kDecimal && physical == Physical::kFixedBytes;
  }
};

enum class NullShare : uint8_t { kNone, kUnknown, kAll };

// Of some values, each in its plain encoding. They need not be tight.
struct RawBounds {
  std::optional<std::string_view> lower{};
  std::optional<std::string_view> upper{};
  NullShare nulls = NullShare::kUnknown;
};

struct ColumnChunk {
  bool is_plain = true;  // It has no encoding or compression that we leave to libparquet.
  PageCodec codec{};
  int64_t values = 0;
  ByteRange pages{};
  int64_t decoded_bytes = 0;
  RawBounds bounds{};
  ByteRange page_places{};
  ByteRange page_bounds{};
  uint64_t bloom_filter = 0;
};

class ParquetMetadata {
 public:
  // Null unless the footer is sound.
  static std::unique_ptr<ParquetMetadata> read(Input& input);

  const std::vector<Field>& fields() const { return fields_; }
  const ParquetColumn& column(int index) const { return columns_[index]; }
  // libarrow has stored its own idea of the types.
  bool has_arrow_schema() const { return notes_.find(kArrowSchemaNote).has_value(); }

  int group_count() const { return static_cast<int>(groups_.size()); }
  int64_t rows_in(int group) const { return groups_[group].rows; }
  int64_t rows_before(int group) const { return groups_[group].rows_before; }
  int64_t rows() const { return groups_.empty() ? 0 : groups_.back().rows_before + groups_.back().rows; }
  ColumnChunk chunk(int group, int column, int leaf_in_column = 0) const;
  // Whether the column is flat, and we can decode it in every group.
  bool is_plain(int column) const;

 private:
  struct Group {
    int64_t rows = 0;
    int64_t rows_before = 0;
    std::vector<std::string_view> chunks;
  };

  void parse();

  std::string footer_;
  WriterNotes notes_;
  std::vector<Field> fields_;
  std::vector<ParquetColumn> columns_;
  std::vector<Group> groups_;
  std::vector<bool> has_typed_order_;  // For each leaf.
};

}  // namespace colonnade::interchange
