// Statements of our own on a partition's node. Server-style.
//
// They go through postgres_fdw's connection, so they commit and roll back with the transaction's writes, and never wait
// for its locks.
#pragma once

#include "pg/server.h"

namespace colonnade::nodes {

// Whose user mapping changes the table on the node: the current user if that owns it and has one, or else the owner.
Oid keeper_of(Relation partition);

// One statement that returns no rows.
void run_on_node(Relation partition, Oid user, const char* statement);

// PL/pgSQL statements, by default as the keeper.
void run_block_on_node(Relation partition, Oid user, const char* statements);
void run_block_on_node(Relation partition, const char* statements);

bool node_finds_row(Relation partition, Oid user, const char* query);

// Whether a move made the node's table. One that somebody linked by hand is not ours to alter.
bool is_our_copy(Relation partition);

// Runs `work` in a subtransaction, and returns its error or null. A cancel is raised.
ErrorData* try_node(void (*work)(void*), void* state);

template <class Work>
ErrorData* try_node(Work work) {
  return try_node([](void* state) { (*static_cast<Work*>(state))(); }, &work);
}

}  // namespace colonnade::nodes
