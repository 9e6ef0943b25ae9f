// The invariants of the stored structure. Each check raises an error for the first that is broken, and allocates in
// the current context. Server-style.
#pragma once

#include "storage/directory.h"

namespace colonnade::admin {

// The buffers are locked.
void check_node(Relation table, const storage::Tree& tree, Buffer node);
void check_delta_leaf(Relation table, Buffer leaf);
void check_directory_leaf(Relation table, Buffer leaf);

// Decodes all of it.
void check_group(Relation table, const storage::GroupEntry& entry);

// No page has two uses.
void check_space(Relation table);

}  // namespace colonnade::admin
