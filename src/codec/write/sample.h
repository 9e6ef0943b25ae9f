// The rows from which a segment's encodings are chosen. The same column always gives the same sample.
#pragma once

#include <cstdint>
#include <vector>

#include "codec/encode_options.h"
#include "codec/write/column.h"
#include "codec/write/vector_values.h"

namespace colonnade::codec {

// Ranges of neighbouring rows, spread over the column, which keep its runs and its order.
std::vector<RowRange> sample_ranges(const Column& column, const EncodeOptions& options);

// Up to `count` ascending numbers below `end`, scattered so that no period in the data shows.
std::vector<uint32_t> scatter(uint64_t count, uint64_t end);
// Those of so many scattered rows that are neither NULL nor opaque.
std::vector<uint32_t> scattered_rows(const Column& column, uint32_t count);

// How many distinct values `rows` rows have, if a scattered sample of them has `sampled` with `distinct` values.
// It takes all values to be equally common, so for skewed data it is too low.
double estimate_distinct(double rows, double sampled, double distinct);

}  // namespace colonnade::codec
