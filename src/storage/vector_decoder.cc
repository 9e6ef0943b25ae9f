#include "storage/vector_decoder.h"

#include "vector/row_selection.h"

namespace colonnade::storage {
namespace {

Vector decode_words(codec::ColumnReader& reader, uint32_t vector, const codec::VectorInfo& info, Rows rows,
                    Arena& arena) {
  const bool bounded =
      info.has_bounds && reader.kind() != codec::ValueKind::kFloat32 && reader.kind() != codec::ValueKind::kFloat64;
  auto* words = arena.array<int64_t>(kBatchRows);
  if (bounded && info.min == info.max) {
    std::fill_n(words, rows.size, info.min);
  } else if (rows.is_all()) {
    reader.decode_words(vector, words);
  } else {
    reader.decode_words(vector, {rows.positions, rows.size}, words);
    words = pick(words, rows.positions, rows.size, arena);
  }
  Vector result = Vector::of_words(words, rows.size);
  return bounded ? result.within({info.min, info.max}) : result;
}

Vector decode_bytes(codec::ColumnReader& reader, uint32_t vector, Rows rows, Arena& arena) {
  auto* bytes = arena.array<std::string_view>(kBatchRows);
  if (rows.is_all()) {
    reader.decode_bytes(vector, bytes);
  } else {
    reader.decode_bytes(vector, {rows.positions, rows.size}, bytes);
    bytes = pick(bytes, rows.positions, rows.size, arena);
    // The reader takes these back if the whole vector is decoded later.
    for (uint32_t i = 0; i < rows.size; ++i) bytes[i] = arena.copy(bytes[i]);
  }
  return Vector::of_bytes(bytes, rows.size);
}

}  // namespace

Vector decode_vector(codec::ColumnReader& reader, uint32_t vector, Rows rows, bool as_words, Arena& arena) {
  const codec::VectorInfo info = reader.info(vector);
  Vector result =
      as_words ? decode_words(reader, vector, info, rows, arena) : decode_bytes(reader, vector, rows, arena);
  return info.null_count > 0 || info.has_opaque ? with_flags(result, reader, vector, rows, arena) : result;
}

Vector with_flags(Vector result, codec::ColumnReader& reader, uint32_t vector, Rows rows, Arena& arena) {
  const codec::VectorInfo info = reader.info(vector);
  const auto flags = [&](auto decode_mask) -> const uint8_t* {
    codec::RowMask mask;
    (reader.*decode_mask)(vector, mask);
    if (rows.is_all()) return flags_of(mask, info.rows, arena);
    auto* picked = arena.array<uint8_t>(rows.size);
    for (uint32_t i = 0; i < rows.size; ++i) picked[i] = mask.test(rows.positions[i]) ? 1 : 0;
    return picked;
  };
  if (info.null_count > 0) result.nulls = flags(&codec::ColumnReader::decode_nulls);
  if (info.has_opaque) result.opaque = flags(&codec::ColumnReader::decode_opaque);
  return result;
}

}  // namespace colonnade::storage
