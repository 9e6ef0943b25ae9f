// Seeded columns of every kind, in the shapes that the encodings look for and those that defeat them.
#pragma once

#include <cstdint>
#include <functional>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "codec/encode_options.h"
#include "codec/value.h"

namespace colonnade::codec {

using Random = std::mt19937_64;

struct Cell {
  ValueState state = ValueState::kPresent;
  int64_t word = 0;
  std::string bytes;
};

struct Shape {
  std::string_view name;
  ValueKind kind;
  std::function<Cell(int64_t row, Random& random)> cell;
};

std::span<const Shape> shapes();
const Shape& shape_named(std::string_view name);

enum class Gaps : uint8_t { kNone, kSomeNulls, kMostlyNulls, kNullVectors, kAllNulls, kNullsAndOpaque };

std::vector<Cell> make_cells(const Shape& shape, uint32_t rows, Gaps gaps = Gaps::kNone, uint64_t seed = 1);
std::vector<uint8_t> encode_cells(ValueKind kind, std::span<const Cell> cells, const EncodeOptions& options = {});

std::string numeric_bytes(int64_t unscaled, int scale);

}  // namespace colonnade::codec
