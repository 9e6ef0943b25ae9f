// Adds entries to the tree, and guards uniqueness. Server-style, and allocates in the current context.
#pragma once

#include "compact_index/entry.h"
#include "pg/memory.h"

extern "C" {
#include "access/genam.h"
}

namespace colonnade::compact_index {

// As a B-tree does, with its waits and its error. False if a partial check finds that the key may be taken.
bool insert_entry(const Shape& shape, Relation table, const Entry& entry, IndexUniqueCheck check);

// For entries in order. With `doubtful`, those that may break uniqueness are left out, and their places listed there.
// It begins at `done`, and keeps that up to date, so that it can go on after an error.
void insert_sorted(const Shape& shape, std::span<const Entry> entries, pg::Array<size_t>* doubtful, size_t& done);

inline constexpr size_t kMostDeadEntries = 8192;
// Takes from the leaf at a place the entries of rows that nobody can see any more.
void remove_dead_entries(const Shape& shape, Relation table, const Place& place, std::span<RowNumber> rows);

}  // namespace colonnade::compact_index
