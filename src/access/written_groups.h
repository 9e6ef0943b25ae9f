// The row groups that a statement's loads have written, for whoever sums them up when it ends. Server-style.
#pragma once

#include <span>

#include "storage/row_number.h"

extern "C" {
#include "utils/relcache.h"
}

namespace colonnade::access {

// It gets the number of each group's first row, and may run any code of the user's.
inline void (*take_written_groups)(Relation table, std::span<const storage::RowNumber> groups) = nullptr;

void note_written_group(Relation table, storage::RowNumber first_row);
void hand_over_written_groups();

void install_written_groups();

}  // namespace colonnade::access
