#pragma once

#include "interchange/parquet/chunk_reader.h"
#include "interchange/parquet/side_indexes.h"
#include "interchange/scan/described_batch.h"
#include "interchange/scan/vector_maker.h"

namespace colonnade::interchange {

// A flat column of a Parquet file, one row group at a time: its values, and what the file says of them. Ordinary C++.
class FlatColumn {
 public:
  FlatColumn(Input& input, const ParquetMetadata& metadata, int index, const FormData_pg_attribute& attribute,
             int64_t& held_bytes);

  // Whether it can read all groups, and gives what libparquet would.
  bool can_be_read() const;
  void open_group(int group);
  const ColumnChunk& chunk() const { return chunk_; }

  // Of the whole group if the count is 0.
  const ColumnFacts* facts_of(int64_t first, uint32_t count);
  bool may_contain(int64_t word);
  bool may_contain(std::string_view bytes);

  // Some of the rows [first, first + count) of the group.
  Vector fetch(SourceColumn source, VectorMaker& maker, int64_t first, uint32_t count, Rows rows, Arena& arena);

 private:
  const Field& field() const { return metadata_->fields()[index_]; }
  std::optional<ColumnFacts> facts_from(const RawBounds& bounds) const;
  std::optional<Vector> look_up(SourceColumn source, const RawRows& coded, Arena& arena);

  Input* input_;
  const ParquetMetadata* metadata_;
  int index_;
  Form_pg_attribute attribute_;
  ChunkReader reader_;

  int group_ = 0;
  ColumnChunk chunk_;
  bool has_described_group_ = false;
  std::optional<ColumnFacts> group_facts_;
  std::optional<PageIndex> pages_;
  std::pair<size_t, size_t> described_pages_;
  std::optional<ColumnFacts> page_facts_;
  std::optional<BloomFilter> bloom_filter_;

  bool has_tried_entries_ = false;
  std::optional<Vector> entries_;  // The dictionary, if all of it converts at once.
  Arena entry_arena_;
};

}  // namespace colonnade::interchange
