#include "interchange/parquet/metadata.h"

#include "interchange/data/array.h"
#include "interchange/parquet/flat_types.h"
#include "interchange_loader/interchange_library.h"

namespace colonnade::interchange {
namespace {

struct Statistics {
  RawBounds typed;
  RawBounds legacy;  // Compared as signed numbers, whatever the type.
  std::optional<int64_t> nulls;
};

bool read_statistics(thrift::Reader& in, uint8_t type, Statistics& out) {
  in.read_fields(type, [&](int16_t id, uint8_t member) {
    switch (id) {
      case 1: return in.read(member, out.legacy.upper);
      case 2: return in.read(member, out.legacy.lower);
      case 3: return in.read(member, out.nulls);
      case 5: return in.read(member, out.typed.upper);
      case 6: return in.read(member, out.typed.lower);
      default: return false;
    }
  });
  return true;
}

bool is_known(PageEncoding encoding) {
  return (encoding >= PageEncoding::kPlain && encoding <= PageEncoding::kBitPacked) ||
         encoding == PageEncoding::kDictionary;
}

bool is_known(PageCodec codec) {
  return (codec >= PageCodec::kNone && codec <= PageCodec::kGzip) || codec == PageCodec::kZstd ||
         codec == PageCodec::kRawLz4;
}

void read_chunk_details(thrift::Reader& in, uint8_t type, ColumnChunk& chunk, Statistics& statistics) {
  uint64_t dictionary_page = 0;
  int64_t string_bytes = 0;
  const auto read_encoding = [&](uint8_t member) {
    PageEncoding encoding{};
    in.read(member, encoding);
    chunk.is_plain = chunk.is_plain && is_known(encoding);
  };
  in.read_fields(type, [&](int16_t id, uint8_t member) {
    switch (id) {
      case 2: in.read_list(member, read_encoding); return true;
      case 4: return in.read(member, chunk.codec);
      case 5: return in.read(member, chunk.values);
      case 6: return in.read(member, chunk.decoded_bytes);
      case 7: return in.read(member, chunk.pages.length);
      case 9: return in.read(member, chunk.pages.offset);
      case 11: return in.read(member, dictionary_page);
      case 12: return read_statistics(in, member, statistics);
      case 14: return in.read(member, chunk.bloom_filter);
      case 16:
        in.read_fields(member, [&](int16_t size, uint8_t of) { return size == 1 && in.read(of, string_bytes); });
        return true;
      default: return false;
    }
  });
  if (dictionary_page > 0 && (dictionary_page < chunk.pages.offset || chunk.pages.offset == 0))
    chunk.pages.offset = dictionary_page;
  chunk.decoded_bytes = std::max(chunk.decoded_bytes, string_bytes);
  chunk.is_plain = chunk.is_plain && is_known(chunk.codec);
}

}  // namespace

std::unique_ptr<ParquetMetadata> ParquetMetadata::read(Input& input) try {
  constexpr int64_t kTimesItsSize = 16;  // In memory, at worst.
  std::array<char, 8> end{};
  if (input.size() < 12 || input.read(input.size() - end.size(), end) != end.size()) return nullptr;
  const auto length = load<uint32_t>(end.data());
  if (std::string_view(&end[4], 4) != "PAR1" || length > input.size() - 12 ||
      length > interchange_loader::file_memory_limit() / kTimesItsSize)
    return nullptr;
  auto metadata = std::make_unique<ParquetMetadata>();
  metadata->footer_.resize(length);
  if (input.read(input.size() - end.size() - length, metadata->footer_) != length) return nullptr;
  metadata->parse();
  return metadata;
} catch (const thrift::Malformed&) {
  return nullptr;
}

void ParquetMetadata::parse() {
  constexpr int64_t kMostRows = int64_t{1} << 40;
  constexpr size_t kMostColumns = 1 << 16;
  thrift::Reader in(footer_);
  int leaves = 0;
  int64_t columns_left = -1;
  int64_t descendants_left = 0;
  const auto read_node = [&](uint8_t /*type*/) {
    SchemaNode node = read_schema_node(in);
    if (columns_left < 0) return void(columns_left = node.children);
    if (descendants_left == 0) {
      thrift::Reader::require(columns_left-- > 0 && columns_.size() < kMostColumns);
      node.column.first_leaf = leaves;
      fields_.push_back(std::move(node.field));
      columns_.push_back(node.column);
      descendants_left = 1;
    }
    descendants_left += node.children - 1;
    columns_.back().leaves += node.is_leaf ? 1 : 0;
    leaves += node.is_leaf ? 1 : 0;
  };
  const auto read_group = [&](uint8_t type) {
    Group group{.rows_before = rows()};
    const auto skip_chunk = [&](uint8_t member) {
      const std::string_view start = in.rest();
      in.skip_value(member);
      group.chunks.push_back(in.read_since(start));
    };
    in.read_fields(type, [&](int16_t id, uint8_t member) {
      if (id == 1) in.read_list(member, skip_chunk);
      return id == 1 || (id == 3 && in.read(member, group.rows));
    });
    thrift::Reader::require(group.rows >= 0 && group.rows < kMostRows && std::ssize(group.chunks) == leaves &&
                            leaves > 0);
    groups_.push_back(std::move(group));
  };
  const auto read_note = [&](uint8_t type) {
    std::array<std::string_view, 2> pair;
    in.read_fields(type,
                   [&](int16_t id, uint8_t member) { return (id == 1 || id == 2) && in.read(member, pair[id - 1]); });
    notes_.add(pair[0], pair[1]);
  };
  const auto read_order = [&](uint8_t type) {
    has_typed_order_.push_back(false);
    in.read_fields(type, [&](int16_t id, uint8_t /*type*/) {
      has_typed_order_.back() = id == 1;
      return false;
    });
  };
  std::string_view writer;
  in.read_fields(thrift::kStruct, [&](int16_t id, uint8_t type) {
    constexpr int16_t kEncryption = 8;
    thrift::Reader::require(id != kEncryption && (id != 2 || columns_left < 0));
    if (id == 2) in.read_list(type, read_node);
    if (id == 4) in.read_list(type, read_group);
    if (id == 5) in.read_list(type, read_note);
    if (id == 6) in.read(type, writer);
    if (id == 7) in.read_list(type, read_order);
    return id == 2 || (id >= 4 && id <= 7);
  });
  thrift::Reader::require(columns_left == 0 && descendants_left == 0);
  notes_.set_writer(writer);
  has_typed_order_.resize(leaves);
  for (size_t i = 0; i < fields_.size(); ++i) {
    Field& field = fields_[i];
    const bool is_int96 = columns_[i].physical == Physical::kInt96;
    if (is_int96) notes_.describe_int96(field);
    if (field.kind == Kind::kDate || is_int96 || field.zoned) field.calendar = notes_.calendar_of(field.kind, is_int96);
  }
}

bool ParquetMetadata::is_plain(int column) const {
  for (int group = 0; group < group_count(); ++group) {
    if (rows_in(group) > 0 && !chunk(group, column).is_plain) return false;
  }
  return columns_[column].is_flat;
}

ColumnChunk ParquetMetadata::chunk(int group, int column, int leaf_in_column) const try {
  const ParquetColumn& described = columns_[column];
  const int leaf = described.first_leaf + leaf_in_column;
  ColumnChunk chunk;
  Statistics statistics;
  thrift::Reader in(groups_[group].chunks[leaf]);
  in.read_fields(thrift::kStruct, [&](int16_t id, uint8_t type) {
    switch (id) {
      case 1: chunk.is_plain = false; return false;  // It is in another file.
      case 3: read_chunk_details(in, type, chunk, statistics); return true;
      case 4: return in.read(type, chunk.page_places.offset);
      case 5: return in.read(type, chunk.page_places.length);
      case 6: return in.read(type, chunk.page_bounds.offset);
      case 7: return in.read(type, chunk.page_bounds.length);
      default: return false;
    }
  });
  if (!described.is_flat || chunk.values != rows_in(group)) return {.is_plain = false, .pages = chunk.pages};
  const bool is_signed = described.physical < Physical::kByteArray && fields_[column].kind != Kind::kUnsigned;
  if (described.physical != Physical::kInt96 && (is_signed || has_typed_order_[leaf])) {
    chunk.bounds = statistics.typed.lower || !is_signed ? statistics.typed : statistics.legacy;
  } else {
    chunk.page_bounds = {};
  }
  if (statistics.nulls == chunk.values) chunk.bounds.nulls = NullShare::kAll;
  if (statistics.nulls == 0 || !fields_[column].nullable) chunk.bounds.nulls = NullShare::kNone;
  return chunk;
} catch (const thrift::Malformed&) {
  return {.is_plain = false};
}

}  // namespace colonnade::interchange
