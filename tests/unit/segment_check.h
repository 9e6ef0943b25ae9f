#pragma once

#include <cstdint>
#include <span>

#include "codec/value.h"
#include "shapes.h"

namespace colonnade::codec {

// Fails the running test unless every way of reading the segment gives these cells.
void expect_segment_holds(std::span<const uint8_t> segment, ValueKind kind, std::span<const Cell> cells);

}  // namespace colonnade::codec
