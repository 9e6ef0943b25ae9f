// Gives space back. The caller holds VACUUM's lock on the table.
#pragma once

#include "access/vacuum/other_users.h"

namespace colonnade::access {

// Frees the pages that nothing links to: those of replaced groups and merged nodes, and any that a crash has lost.
void sweep_pages(Relation table);

// Makes all free pages usable, and takes back those at the end. False if others went on using the table.
bool try_release_free_pages(Relation table, std::chrono::milliseconds patience = kMoment);

// If much of the file is free, moves what is at its end into the holes, so that the end can be cut off. Blocks no one.
void shrink_file(Relation table);

}  // namespace colonnade::access
