#include "codec/write/bloom_writer.h"

#include <algorithm>

#include "codec/bloom_filter.h"
#include "codec/hash.h"
#include "codec/row_masks.h"

namespace colonnade::codec {
namespace {

// An automatic filter adds at most this share to its segment, and only to one of at least so many vectors.
constexpr double kMostShare = 1.0 / 6;
constexpr size_t kLeastVectors = 4;

// The bounds of a whole segment, and how much of them an average vector spans.
struct Spread {
  double width;
  double vector_share;

  Spread(ValueKind kind, std::span<const kernels::Range> bounds) {
    const uint64_t to_unsigned = kind == ValueKind::kInteger ? uint64_t{1} << 63 : 0;
    uint64_t least = UINT64_MAX;
    uint64_t greatest = 0;
    double widths = 0;
    for (const kernels::Range& range : bounds) {
      least = std::min(least, range.min ^ to_unsigned);
      greatest = std::max(greatest, range.max ^ to_unsigned);
      widths += static_cast<double>(uint64_t(range.max) - range.min) + 1;
    }
    width = static_cast<double>(greatest - least) + 1;
    vector_share = widths / width / static_cast<double>(bounds.size());
  }
};

// Never too few.
size_t count_distinct(const Column& column, const Dictionary* dictionary, const Spread& spread) {
  if (dictionary != nullptr) return dictionary->size;
  if (column.holds_strings()) return column.strings.size();
  const auto most = static_cast<size_t>(std::min<double>(column.ordinary_rows(), spread.width));
  size_t runs = column.rows() % kVectorRows;
  for (size_t vector = 0; vector < column.rows() / kVectorRows && runs < most; ++vector) {
    RowMask starts;
    kernels::mark_runs(column.words.at(vector * kVectorRows), kVectorRows, starts);
    runs += count_rows(starts);
  }
  return std::min(runs, most);
}

void add_values(const Column& column, const Dictionary* dictionary, uint8_t* filter, size_t bytes) {
  if (dictionary != nullptr) {
    for (const uint64_t hash : dictionary->hashes) bloom_add(filter, bytes, hash);
  } else if (column.holds_strings()) {
    for (uint32_t number = 0; number < column.strings.size(); ++number) {
      bloom_add(filter, bytes, hash_bytes(column.strings[number]));
    }
  } else {
    for (uint32_t row = 0; row < column.words.size(); ++row) {
      if (!column.nulls.contains(row)) bloom_add(filter, bytes, hash_word(column.words[row]));
    }
  }
}

}  // namespace

void write_bloom_filter(const Column& column, const Dictionary* dictionary, std::span<const kernels::Range> bounds,
                        const EncodeOptions& options, ByteBuffer& out) {
  // Equal floats and numerics may differ in their bits, and an opaque value could be anything.
  const bool comparable = column.kind == ValueKind::kInteger || column.kind == ValueKind::kBytes;
  if (options.bloom == BloomMode::kOff || !comparable || column.opaque.size() != 0 || bounds.empty()) return;

  const bool automatic = options.bloom == BloomMode::kAuto;
  const Spread spread(column.kind, bounds);
  const bool bounds_skip = spread.vector_share < 0.25;
  if (automatic && (options.effort == Effort::kFast || bounds.size() < kLeastVectors || bounds_skip)) return;

  const size_t distinct = count_distinct(column, dictionary, spread);
  const size_t bytes = bloom_bytes(distinct);
  const bool dense = column.kind == ValueKind::kInteger && spread.width < 4.0 * distinct;
  if (automatic && (dense || bytes > kMostShare * out.size())) return;

  uint8_t* filter = out.extend(bytes);
  std::fill_n(filter, bytes, 0);
  add_values(column, dictionary, filter, bytes);
}

}  // namespace colonnade::codec
