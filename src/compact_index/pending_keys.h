// The entries that a large statement has given an index, which go into its tree together, in order. README.md says when
// that must be. Server-style.
#pragma once

#include "compact_index/entry.h"

extern "C" {
#include "access/genam.h"
}

namespace colonnade::compact_index {

// False if it must be inserted now.
bool try_postpone(const Shape& shape, Relation table, const Entry& entry, IndexUniqueCheck check);

bool has_pending_keys(Relation index);
void flush_pending_keys(Relation index);

void install_pending_keys();

}  // namespace colonnade::compact_index
