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

// The same for a unique key, but false in the place of the error.
bool try_insert_unique(const Shape& shape, Relation table, const Entry& entry);

// For entries in order. With a `checked_table`, it stops at one that may break uniqueness.
// It begins at `done`, and keeps that up to date, so that it can go on after an error.
void insert_sorted(const Shape& shape, std::span<const Entry> entries, Relation checked_table, size_t& done);

inline constexpr size_t kMostDeadEntries = 8192;
// Takes from the leaf at a place the entries of rows that nobody can see any more.
void remove_dead_entries(const Shape& shape, Relation table, const Place& place, std::span<RowNumber> rows);

}  // namespace colonnade::compact_index
