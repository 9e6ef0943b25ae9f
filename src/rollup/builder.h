#pragma once

#include "codec/value.h"
#include "rollup/definition.h"
#include "rollup/store.h"
#include "storage/directory.h"

namespace colonnade::rollup {

// Adds the partial for some rows of a group, given as a mask for each vector. If that is not worth having, or an
// expression fails, it adds an entry with no cells. `entry` says which group it is. Server-style.
void build_partial(Relation table, Relation index, const Definition& definition, const storage::GroupShape& group,
                   std::span<const codec::RowMask> rows, Entry entry);

}  // namespace colonnade::rollup
