// A bulk writer's row numbers. Its directory entry carries the writer's header from the start, so that a unique check
// finds a row whose values are still in the writer's memory, and waits.
#pragma once

#include <cstdint>
#include <span>

#include "storage/directory.h"

namespace colonnade::storage {

// Reserves at least one row, and usually `count`.
RowRange reserve_rows(Relation table, uint64_t count, const RowHeader& header);

// Adds up to `count` rows, unless someone has taken the next number. Returns the new range.
RowRange extend_reservation(Relation table, RowRange reserved, uint64_t count);

// Writes `bytes` and turns the first rows of the reservation into that row group. Can be repeated after an error.
void fill_reservation(Relation table, RowRange reserved, const RowHeader& header, GroupShape shape,
                      std::span<const uint8_t> bytes);

// Ends a reservation whose rows before `used_end` are in the delta tree.
void drop_reservation(Relation table, RowRange reserved, RowNumber used_end);

}  // namespace colonnade::storage
