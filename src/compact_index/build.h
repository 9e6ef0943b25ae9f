// The access method's callbacks that build.
#pragma once

#include "pg/server.h"

extern "C" {
#include "access/genam.h"
#include "access/itup.h"
#include "nodes/execnodes.h"
}

namespace colonnade::compact_index {

IndexBuildResult* build(Relation table, Relation index, IndexInfo* info);
void build_empty(Relation index);

// Raises a B-tree's error for one that is too long.
void check_entry_size(Relation index, IndexTuple tuple);

}  // namespace colonnade::compact_index
