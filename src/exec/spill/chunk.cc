#include "exec/spill/chunk.h"

#include <array>

#include "vector/datums.h"

namespace colonnade::exec {
namespace {

struct ChunkHeader {
  uint32_t rows;
  uint32_t columns;
};

constexpr auto kFlagArrays = std::to_array({&Vector::nulls, &Vector::opaque, &Vector::display_scales});

struct ColumnHeader {
  Bounds bounds;
  bool present;
  Form form;
  uint8_t scale;
  std::array<bool, kFlagArrays.size()> has_flags;
  uint16_t unused;
};

template <class T>
void put(const T& value, GrowingArray<char>& out) {
  std::memcpy(out.extend(sizeof value), &value, sizeof value);
}

template <class T>
T take(const char*& in) {
  T value;
  std::memcpy(&value, std::exchange(in, in + sizeof value), sizeof value);
  return value;
}

// Calls `use` with a value of the narrowest type that holds each offset within the bounds.
template <class Use>
void with_offset_type(Bounds bounds, Use use) {
  const auto width = static_cast<uint64_t>(bounds.max - bounds.min);
  if (width <= UINT8_MAX) return use(uint8_t{});
  if (width <= UINT16_MAX) return use(uint16_t{});
  return width <= UINT32_MAX ? use(uint32_t{}) : use(uint64_t{});
}

void write_words(const int64_t* words, uint32_t rows, Bounds bounds, GrowingArray<char>& out) {
  with_offset_type(bounds, [=, &out]<class Offset>(Offset) {
    char* __restrict offsets = out.extend(rows * sizeof(Offset));
    for (size_t row = 0; row < rows; ++row) {
      const auto offset = static_cast<Offset>(words[row] - bounds.min);
      std::memcpy(offsets + row * sizeof offset, &offset, sizeof offset);
    }
  });
}

const int64_t* read_words(const char*& in, uint32_t rows, Bounds bounds, Arena& arena) {
  auto* __restrict words = arena.array<int64_t>(rows);
  with_offset_type(bounds, [=, &in]<class Offset>(Offset) {
    const char* offsets = in;
    for (uint32_t row = 0; row < rows; ++row) words[row] = bounds.min + static_cast<int64_t>(take<Offset>(offsets));
    in = offsets;
  });
  return words;
}

void write_column(const Vector& column, GrowingArray<char>& out, Arena& scratch) {
  Vector words = column;
  if (!column.has_words()) {
    auto* lengths = scratch.array<int64_t>(column.size);
    for (uint32_t row = 0; row < column.size; ++row) lengths[row] = static_cast<int64_t>(column.bytes[row].size());
    words = Vector::of_words(lengths, column.size);
  }
  ColumnHeader header{bounds_of(words), column.size > 0, column.form, column.scale};
  for (size_t i = 0; i < kFlagArrays.size(); ++i) header.has_flags[i] = column.*kFlagArrays[i] != nullptr;
  put(header, out);
  if (!header.present) return;
  for (const auto flags : kFlagArrays) {
    if (column.*flags != nullptr) out.append(reinterpret_cast<const char*>(column.*flags), column.size);
  }
  write_words(words.words, column.size, header.bounds, out);
  if (column.has_words()) return;
  for (uint32_t row = 0; row < column.size; ++row) __builtin_prefetch(column.bytes[row].data());
  for (uint32_t row = 0; row < column.size; ++row) out.append(column.bytes[row].data(), column.bytes[row].size());
}

Vector read_column(const char*& in, uint32_t rows, Arena& arena) {
  const auto header = take<ColumnHeader>(in);
  if (!header.present) return {};
  Vector column{.size = rows, .form = header.form, .scale = header.scale};
  for (size_t i = 0; i < kFlagArrays.size(); ++i) {
    if (header.has_flags[i]) column.*kFlagArrays[i] = reinterpret_cast<const uint8_t*>(std::exchange(in, in + rows));
  }
  const int64_t* words = read_words(in, rows, header.bounds, arena);
  if (column.has_words()) {
    column.words = words;
    return column.within(header.bounds);
  }
  auto* bytes = arena.array<std::string_view>(rows);
  for (uint32_t row = 0; row < rows; ++row)
    bytes[row] = {std::exchange(in, in + words[row]), static_cast<size_t>(words[row])};
  column.bytes = bytes;
  return column;
}

}  // namespace

void write_chunk(std::span<const Vector> columns, uint32_t rows, GrowingArray<char>& out, Arena& scratch) {
  put(ChunkHeader{rows, static_cast<uint32_t>(columns.size())}, out);
  for (const Vector& column : columns) write_column(without_codes(column, scratch), out, scratch);
}

Batch& read_chunk(std::string_view chunk, ReadyBatch& batch, Arena& arena) {
  const char* in = &chunk.front();
  const auto header = take<ChunkHeader>(in);
  auto* columns = arena.array<Vector>(header.columns);
  bool heavy = false;
  for (uint32_t i = 0; i < header.columns; ++i) {
    columns[i] = read_column(in, header.rows, arena);
    heavy = heavy || is_heavy(columns[i]);
  }
  return batch.of({columns, header.columns}, header.rows, arena, heavy);
}

}  // namespace colonnade::exec
