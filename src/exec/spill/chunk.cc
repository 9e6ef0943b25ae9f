#include "exec/spill/chunk.h"

#include <array>

#include "codec/bytes.h"
#include "exec/spill/common_step.h"
#include "pg/injection_point.h"
#include "vector/datums.h"

namespace colonnade::exec {
namespace {

struct ChunkHeader {
  uint16_t rows;
  uint16_t is_heavy;
  uint32_t columns;
};

constexpr auto kFlagArrays = std::to_array({&Vector::nulls, &Vector::opaque, &Vector::display_scales});

struct ColumnHeader {
  Bounds bounds;
  uint64_t step;  // What an offset counts.
  uint64_t size;  // Of what follows. 0 for a column that is left out.
  Form form;
  uint8_t scale;
  std::array<bool, kFlagArrays.size()> has_flags;
  std::array<char, 3> unused;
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

// Calls `use(Offset{}, bytes)` with the bytes that hold each offset up to the greatest, and the narrowest type that has
// so many. They are a constant where they fill the type, so that its loop is vectorized.
template <class Use>
void with_offset_type(uint64_t greatest, Use use) {
  const size_t bytes = bytes_to_hold(greatest);
  const auto fill = [&]<class Offset>(Offset offset) { use(offset, std::integral_constant<size_t, sizeof offset>()); };
  switch (bytes) {
    case 0:
    case 1: return fill(uint8_t{});
    case 2: return fill(uint16_t{});
    case 4: return fill(uint32_t{});
    case 8: return fill(uint64_t{});
    default: return use(uint64_t{}, bytes);
  }
}

// Here and in reading, an offset's spare high bytes overlap the next offset, or the slack.
void write_words(const int64_t* words, uint32_t rows, Bounds bounds, GrowingArray<char>& out) {
  with_offset_type(bounds.max - bounds.min, [=, &out]<class Offset>(Offset, auto bytes) {
    char* __restrict offsets = out.extend(rows * bytes);
    for (size_t row = 0; row < rows; ++row) {
      const auto offset = static_cast<Offset>(words[row] - bounds.min);
      std::memcpy(offsets + row * bytes, &offset, sizeof offset);
    }
  });
}

const int64_t* read_words(const char*& in, uint32_t rows, Bounds bounds, uint64_t step, Arena& arena) {
  auto* __restrict words = arena.array<int64_t>(rows);
  with_offset_type(static_cast<uint64_t>(bounds.max - bounds.min) / step, [=, &in]<class Offset>(Offset, auto bytes) {
    const char* offsets = std::exchange(in, in + rows * bytes);
    const uint64_t mask = UINT64_MAX >> (64 - 8 * bytes);
    const auto read_all = [=](auto factor) {
      for (size_t row = 0; row < rows; ++row) {
        const char* place = offsets + row * bytes;
        words[row] = bounds.min + static_cast<int64_t>((take<Offset>(place) & mask) * factor);
      }
    };
    step == 1 ? read_all(std::integral_constant<uint64_t, 1>()) : read_all(step);
  });
  return words;
}

void write_bytes(const Vector& column, const int64_t* lengths, GrowingArray<char>& out) {
  size_t total = 0;
  for (uint32_t row = 0; row < column.size; ++row) {
    __builtin_prefetch(column.bytes[row].data());
    total += lengths[row];
  }
  char* place = out.extend(total);
  for (uint32_t row = 0; row < column.size; place += lengths[row++]) {
    const std::string_view value(column.bytes[row].begin(), lengths[row]);
    if (value.size() <= codec::kShortBytes) {
      codec::copy_short(value, place);
    } else {
      value.copy(place, value.size());
    }
  }
}

void write_column(const Vector& column, GrowingArray<char>& out, Arena& scratch) {
  Vector words = column;
  if (!column.has_words()) {
    auto* lengths = scratch.array<int64_t>(column.size);
    for (uint32_t row = 0; row < column.size; ++row)
      lengths[row] = column.is_null(row) ? 0 : static_cast<int64_t>(column.bytes[row].size());
    words = Vector::of_words(lengths, column.size);
  }
  ColumnHeader header{bounds_of(words), 1, 0, column.form, column.scale};
  for (size_t i = 0; i < kFlagArrays.size(); ++i) header.has_flags[i] = column.*kFlagArrays[i] != nullptr;
  const size_t start = out.size();
  out.extend(sizeof header);
  for (const auto flags : kFlagArrays) {
    if (column.*flags != nullptr) out.append(reinterpret_cast<const char*>(column.*flags), column.size);
  }
  if (const auto steps = in_common_steps(words, header.bounds, scratch)) {
    pg::fast_path("words in steps");
    header.bounds.min = steps->first;
    header.step = steps->step;
    write_words(steps->counts.words, column.size, steps->counts.bounds, out);
  } else {
    write_words(words.words, column.size, header.bounds, out);
  }
  if (!column.has_words()) write_bytes(column, words.words, out);
  header.size = out.size() - start - sizeof header;
  std::memcpy(&out[start], &header, sizeof header);
}

Vector read_column(const char* in, uint32_t rows, Arena& arena) {
  const auto header = take<ColumnHeader>(in);
  Vector column{.size = rows, .form = header.form, .scale = header.scale};
  for (size_t i = 0; i < kFlagArrays.size(); ++i) {
    if (header.has_flags[i]) column.*kFlagArrays[i] = reinterpret_cast<const uint8_t*>(std::exchange(in, in + rows));
  }
  const int64_t* words = read_words(in, rows, header.bounds, header.step, arena);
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
  put(ChunkHeader{static_cast<uint16_t>(rows), std::ranges::any_of(columns, is_heavy),
                  static_cast<uint32_t>(columns.size())},
      out);
  for (const Vector& column : columns) {
    column.size == 0 ? put(ColumnHeader{}, out) : write_column(without_codes(column, scratch), out, scratch);
  }
}

uint32_t rows_for_chunk(std::span<const Vector> columns, uint32_t first, uint32_t rows) {
  for (uint32_t count = rows - first;; count /= 4) {
    size_t bytes = 0;
    for (const Vector& column : columns) {
      for (uint32_t row = first; column.bytes != nullptr && row < first + count; ++row)
        bytes += column.bytes_at(row).size();
    }
    if (bytes <= kExpansionBudget || count < 4) return bytes <= kExpansionBudget ? count : 1;
  }
}

char* ChunkBatch::prepare(size_t bytes) {
  bytes_.clear();
  return bytes_.extend(bytes);
}

Batch& ChunkBatch::read() {
  arena_.reset();
  const char* in = bytes_.data();
  const auto header = take<ChunkHeader>(in);
  columns_ = {arena_.array<const char*>(header.columns), header.columns};
  for (const char*& column : columns_) {
    column = in;
    const uint64_t size = take<ColumnHeader>(in).size;
    in += size;
  }
  start(header.rows, arena_, header.is_heavy != 0);
  return *this;
}

bool ChunkBatch::has_column(int index) const {
  const char* in = columns_[index];
  return take<ColumnHeader>(in).size > 0;
}

Vector ChunkBatch::fetch(int index, Rows rows, Arena& arena) {
  return rows.is_all() ? read_column(columns_[index], size(), arena) : gather(column(index), rows, arena);
}

}  // namespace colonnade::exec
